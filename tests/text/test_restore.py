import random
from pathlib import Path

import numpy as np
import pytest
from helpers import PUBLIC_DATA, needs_public_data
from hypothesis import given
from hypothesis import strategies as st

from shijin.data.labelled import read_labelled
from shijin.text.forms import Disguiser
from shijin.text.restore.language import BITS, learn_language
from shijin.text.restore.restorer import learn_restorer, load_restorer
from shijin.text.uncloak import readable

WORDS = ["我们", "今天", "喜欢", "香蕉", "苹果", "朋友", "公园", "校园", "森林", "散步", "明白", "。", "，"]


@pytest.fixture(scope="module")
def restorer():
    draw = random.Random(0)
    return learn_restorer(["".join(draw.choices(WORDS, k=30)) for _ in range(10_000)])


@pytest.mark.parametrize(
    "disguised",
    [
        "喜欢xiang jiao。",
        "喜欢 XiangJiao 。",
        "喜欢xj。",
        "喜欢相交。",
        "喜欢蕉香。",
        "喜欢禾日蕉。",
        "洗欢香\u200b礁。",
    ],
)
def test_disguises_are_undone(restorer, disguised):
    assert restorer.restore([f"我们{disguised}朋友"]) == ["我们喜欢香蕉。朋友"]


def test_context_decides(restorer):
    assert restorer.restore(["今天x园散步", "今天x蕉"]) == ["今天校园散步", "今天香蕉"]


def test_plain_texts_come_back_as_they_are(restorer):
    texts = ["", "我們今天喜欢 Python。", "xiang jiao, and no Chinese", "我们喜欢香蕉。" * 500]
    assert restorer.restore(texts) == texts
    assert restorer.restore([]) == []


@given(
    st.lists(
        st.text(st.sampled_from("香蕉礁禾日木我们 xjiao1。\0\n\ud800\ue000🍌𠔉"), max_size=12), max_size=4
    )
)
def test_no_text_affects_another(restorer, texts):
    assert restorer.restore(texts) == [restorer.restore([text])[0] for text in texts]


def test_it_is_the_same_once_saved(restorer):
    restorer.save(Path("saved.npz"))
    assert load_restorer(Path("saved.npz")).restore(["喜欢xj"]) == ["喜欢香蕉"]


def test_little_text_gives_none():
    assert learn_restorer(["我们喜欢香蕉"] * 100_000 + ["no Chinese " * 60_000]) is None


@pytest.mark.parametrize("context", [(1, 2), (2, 9), (9, 3), (9, 9)])
def test_chances_add_up_to_one(context):
    language = learn_language(np.append(np.random.default_rng(0).integers(1, 6, 60), [1, 2, 3]))
    symbols, contexts = np.arange(1, 6), np.array([context[0] << BITS | context[1]])
    chances = np.exp(language.log_chances(contexts, symbols * 0, symbols, language.alone(symbols)))
    assert chances.sum() == pytest.approx(1, abs=1e-5)


@needs_public_data
def test_on_real_texts_it_mends_much_and_breaks_little():
    texts = read_labelled([PUBLIC_DATA / "toxicity" / "cold"], "train", {}).frame["text"].to_list()
    restorer, unseen = learn_restorer(texts[300:]), texts[:300]

    def share_as_plain(found):
        return np.mean(np.equal(readable(restorer.restore(found)), readable(unseen)))

    assert share_as_plain(unseen) > 0.9
    for form in ("pinyin", "homophone", "split"):
        assert share_as_plain(Disguiser(0, 0.05).apply(form, unseen)) > 0.4
