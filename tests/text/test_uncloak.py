import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shijin.text.forms import Disguiser
from shijin.text.uncloak import readable
from shijin.text.uncloak.alphabet import INITIAL, SHAPE, SOUND, bundled_alphabet
from shijin.text.uncloak.reader import MARGIN, Reader

SENTENCE = "这个熊猫在树林里吃竹子，他们看了很长时间。"
AWKWARD = "亻尔女又口马熊貓 abnihg13.,\0\n\u200b\u0301\ud800\U0010ffff🐼🗑️⃣ﬁа"
texts = st.text(AWKWARD, max_size=30) | st.text(max_size=30)


@pytest.fixture(scope="module")
def reader():
    return Reader(bundled_alphabet())


def symbols(reader, text):
    return reader.read([text]).symbols[MARGIN:-MARGIN].tolist()


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("ＰＡＮＤＡ 𝐩ⓐ🅽ᴅá", "panda panda"),
        ("р\u0430nd\u03b1", "panda"),
        ("這個蘋果", "这个苹果"),
        ("熊\u200b\u200d猫\u0336\ud800\0", "熊猫"),
        ("🐼吃了8️⃣个🍎", "熊猫吃了八个苹果"),
        ("亻尔在氵可边", "你在河边"),
        ("⼈⼭", "人山"),
    ],
)
def test_readable_undoes_a_disguise(disguised, plain):
    assert readable([disguised]) == [plain]


@pytest.mark.parametrize(
    "text", [SENTENCE, "女子也有日月", "привет, мир", "한국어 がんばる", "a, b\n2 + 2 = 4", ""]
)
def test_readable_leaves_ordinary_text(text):
    assert readable([text]) == [text]


@given(st.lists(texts, max_size=4))
def test_readable_takes_any_text_alone_or_together(batch):
    results = readable(batch)
    assert results == [readable([text])[0] for text in batch]
    assert "".join(results).encode("utf-8").decode("utf-8") == "".join(results)


@pytest.mark.parametrize("form", ["traditional", "split", "zero-width-inside", "split+zero-width-inside"])
def test_the_reader_undoes_a_form_wholly(reader, form):
    (disguised,) = Disguiser(share=1).apply(form, [SENTENCE])
    assert disguised != SENTENCE
    assert symbols(reader, disguised) == symbols(reader, SENTENCE)


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("熊 * 猫", "熊猫"),
        ("🐼", "熊猫"),
        ("🈶🀄", "有中"),
        ("田力口巴", "男吧"),
        ("xiongmao", "xiong mao"),
        ("XIÓNG MĀO", "xiong mao"),
        ("xiong2mao1", "xiong mao"),
        ("fangan", "fan gan"),
        ("niub", "niu b"),
        ("nǚ", "nv"),
        ("x.i.o.n.g", "xiong"),
        ("c a r r o t", "carrot"),
        ("c4rr0t", "carrot"),
        ("caaarrot", "carrot"),
        ("\u0441ar\u200brot", "carrot"),
    ],
)
def test_two_spellings_read_alike(reader, disguised, plain):
    assert symbols(reader, disguised) == symbols(reader, plain) != []


@pytest.mark.parametrize(
    ("view", "disguised", "plain"),
    [
        (SOUND, "雄毛", "熊猫"),
        (SOUND, "xiong mao", "熊猫"),
        (SOUND, "租紫", "竹子"),
        (SOUND, "8️⃣🐎", "爸妈"),
        (INITIAL, "xm", "熊猫"),
        (SHAPE, "描呵", "猫河"),
    ],
)
def test_a_view_makes_two_spellings_alike(reader, view, disguised, plain):
    first, second, other = (symbols(reader, text) for text in (disguised, plain, "天空"))
    seen = reader.alphabet.views[view]
    assert first != second
    assert seen[first].tolist() == seen[second].tolist() != seen[other].tolist()


def test_common_neighbours_are_not_taken_for_a_split_character(reader):
    assert symbols(reader, "人也才是一大") == [*map(ord, "人也才是一大")]


@given(st.lists(texts, min_size=1, max_size=4))
def test_a_reading_is_its_texts_alone_and_says_where_each_symbol_stood(reader, batch):
    reading = reader.read(batch, with_places=True)
    ends = np.cumsum([len(text) + MARGIN for text in batch])
    assert len(reading.places) == len(reading.symbols)
    assert (np.diff(reading.places) >= 0).all()
    for text, start, stop, end in zip(batch, reading.starts[:-1], reading.starts[1:], ends, strict=True):
        assert reading.symbols[start : stop - MARGIN].tolist() == symbols(reader, text)
        assert reading.places[stop - MARGIN] == end


@given(st.lists(st.text(" .*_~，。\u200b\u0301\0\n", max_size=3), min_size=6, max_size=6))
def test_signs_between_characters_change_nothing(reader, signs):
    broken = "".join(character + sign for character, sign in zip("亻尔看熊猫吧", signs, strict=True))
    assert symbols(reader, broken) == [*map(ord, "你看熊猫吧")]
