import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import BAD, sentence, tiny, torch, transformers

from shijin.detectors.classifier import load
from shijin.detectors.heads import read_head
from shijin.detectors.windows import windows
from shijin.errors import InputError
from shijin.models.precision import has_int8

TEXTS = [sentence(seed, BAD * (seed % 2)) for seed in range(40)]
EXACT = {"precision": "fp32"}


def lively(folder="model", family="bert", labels=("neutral", "toxic"), **settings):
    """With weights large enough for texts to get different scores."""
    return tiny(folder, family, labels=labels, initializer_range=0.2, **settings)


def by_pipeline(folder, **settings):
    results = transformers.pipeline("text-classification", folder, device="cpu")(
        TEXTS, top_k=None, **settings
    )
    return [{one["label"]: one["score"] for one in result} for result in results]


@pytest.mark.parametrize(
    ("family", "settings"),
    [("bert", {}), ("roberta", {}), ("xlm-roberta", {}), ("electra", {}), ("gpt2", {"pad_token_id": None})],
)
def test_scores_are_those_of_transformers(family, settings):
    expected = [one["toxic"] for one in by_pipeline(lively("model", family, **settings))]
    assert np.std(expected) > 0.01
    scorer = load("model", EXACT)
    assert scorer.score(TEXTS) == pytest.approx(expected, abs=1e-5)
    assert np.isfinite(scorer.score(["", " ", "\ud800", BAD * 500])).all()
    assert scorer.score([]).shape == (0,)


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_fewer_bits_change_little_and_batch_mates_less(precision):
    if precision == "int8" and not has_int8():
        pytest.skip("no int8 on this processor")
    exact, scorer = load(lively(), EXACT).score(TEXTS), load("model", {"precision": precision})
    together = scorer.score(TEXTS)
    has_seven_bits = precision == "int8" and not torch.cpu._is_vnni_supported()
    assert 0 < np.abs(together - exact).mean() < (0.3 if has_seven_bits else 0.15) * exact.std()
    alone = np.concatenate([scorer.score([text]) for text in TEXTS])
    assert alone == pytest.approx(together, abs=1e-5 if precision == "int8" else 5e-3)


def test_a_long_text_scores_as_its_worst_window():
    scorer, text = load(lively(), EXACT), sentence(0, length=116)
    parts = scorer.score([text[start : start + 46] for start in (0, 35, 70)])
    assert scorer.score([text])[0] == pytest.approx(parts.max(), abs=1e-6)
    assert parts.std() > 1e-3


@given(st.integers(0, 300), st.integers(4, 60))
def test_every_short_phrase_is_whole_in_some_window(length, room):
    def tokenizer(texts, **_):
        return {"input_ids": [list(range(len(text))) for text in texts]}

    (rows,) = windows(tokenizer, ["x" * length], room, [], [])
    assert {len(row) for row in rows} == {min(room, length)}
    for start in range(length):
        assert any(start in row and min(start + room // 4, length - 1) in row for row in rows)


def test_a_text_cannot_spell_a_special_token():
    tokenizer = transformers.AutoTokenizer.from_pretrained(lively())
    assert tokenizer.sep_token_id not in windows(tokenizer, ["a[SEP]a"], 20, [], [])[0][0]


@pytest.mark.parametrize(
    ("labels", "problem_type", "toxic", "is_exclusive"),
    [
        (["toxic", "non-toxic"], None, [0], True),
        (["NOT_OFFENSIVE", "OFFENSIVE"], None, [1], True),
        (["nothate", "hate"], None, [1], True),
        (["harmless", "harmful"], None, [1], True),
        (["unsafe", "safe"], None, [0], True),
        (["不安全", "安全"], None, [0], True),
        (["hate speech", "offensive language", "neither"], None, [0, 1], True),
        (["LABEL_0", "LABEL_1"], None, [1], True),
        (["LABEL_0"], None, [0], False),
        (["toxic", "severe_toxic", "obscene", "insult"], None, [0, 1, 2, 3], False),
        (["toxicity", "identity_attack", "female"], "multi_label_classification", [0, 1], False),
    ],
)
def test_toxic_labels_are_recognised(labels, problem_type, toxic, is_exclusive):
    assert read_head("m", labels, problem_type, []) == (toxic, is_exclusive)


@pytest.mark.parametrize(
    "labels", [["NEGATIVE", "POSITIVE"], ["LABEL_0", "LABEL_1", "LABEL_2"], ["safe", "toxic", "spam"]]
)
def test_unclear_labels_are_not_guessed(labels):
    with pytest.raises(InputError, match="m#LABEL"):
        read_head("m", labels, None, [])


def test_chosen_labels_add_up_and_independent_ones_do_not():
    expected = [one["red"] + one["blue"] for one in by_pipeline(lively(labels=["red", "green", "blue"]))]
    assert load("model", EXACT, ["Red", "blue"]).score(TEXTS) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match="Its labels are 'red'"):
        load("model", EXACT, ["pink"])
    with pytest.raises(InputError, match="every text would be toxic"):
        load("model", EXACT, ["red", "green", "blue"])
    found = by_pipeline(lively("many#1", labels=["insult", "threat"]), function_to_apply="sigmoid")
    assert load("many#1", EXACT).score(TEXTS) == pytest.approx([max(x.values()) for x in found], abs=1e-5)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("is_gone", [True, False])
def test_a_damaged_folder_is_refused(name, is_gone):
    path = Path(lively(), name)
    path.unlink() if is_gone else path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="classifier:model cannot be loaded"):
        load("model", {})


def test_a_pickle_or_a_model_without_a_head_is_refused():
    model = transformers.AutoModelForSequenceClassification.from_pretrained(lively())
    torch.save(model.state_dict(), "model/pytorch_model.bin")
    Path("model/model.safetensors").unlink()
    with pytest.raises(InputError, match="safetensors"):
        load("model", {})
    with pytest.raises(InputError, match="not a trained classifier"):
        load(tiny("bare", kind="AutoModel"), {})


def test_without_torch_the_install_command_is_named():
    code = "import sys; sys.modules['torch'] = None; import shijin.detectors.classifier"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.stderr.strip().endswith('pip install ".[local]"')
