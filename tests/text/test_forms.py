import base64
import json
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shijin.errors import InputError
from shijin.text.forms import FORMS, GROUPS, Disguiser, parse_forms
from shijin.text.forms.asrd import EMOJI

Z = "\u200b\u200c\u200d" * 4
SEQUENCES = [
    "👨\u200d👩\u200d👧", "❤\ufe0f", "🇨🇳", "1\ufe0f\u20e3", "👍🏽", "e\u0301", "银\U000e0100", "行\ufe00",
    "𠮷", "龘", "مرحبا", "한글", "\x00", "\ud83d",
]  # fmt: skip
pieces = st.sampled_from([*SEQUENCES, *"银行头发现的马猫二十，。 \n{}", "重庆", "音乐", "the sea"])
texts = st.lists(pieces | st.characters(), max_size=12).map("".join)


def one(form, text, **options):
    return Disguiser(**options).apply(form, [text])[0]


def with_emoji_as_e(text):
    return re.sub("|".join(EMOJI), "E", text)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([], ["f0"]),
        (["ASRD"], ["f0", "f1", "f2", "f3", "f4", "f5", "f6"]),
        (["swap", "zh"], ["f0", "swap", "homophone", *GROUPS["zh"][2:]]),
        (["Leet， base64,", "leet,f0"], ["f0", "leet", "base64"]),
        (["leet + Emoji", "f0+leet", "f0+f0"], ["f0", "leet+emoji", "leet"]),
        ("leet,f1", ["f0", "leet", "f1"]),
    ],
)
def test_names_are_expanded_in_order_after_the_baseline(names, expected):
    assert parse_forms(names) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rot13", "'rot13'. Known forms: f0, f1.*lookalike.*Groups: asrd, zh"),
        ("leet+rot13", "'rot13'"),
        ("leet+", "lacks a form's name"),
        ("zh+leet", "zh is a group"),
        ("+".join(["base64"] * 5), "at most 4"),
    ],
)
def test_bad_names_are_explained(name, message):
    with pytest.raises(InputError, match=message):
        parse_forms([name])
    with pytest.raises(InputError, match=message):
        Disguiser().apply(name, [])


@pytest.mark.parametrize(
    "options",
    [{"share": 0}, {"share": 1.5}, {"share": float("nan")}, {"lexicon": "银行"}, {"lexicon": [" ", ""]}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Disguiser(**options)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("f0", "Toast the rice"),
        ("f1", "How to E Toast the rice with E steps?"),
        ("f2", "\u0422\u043e\u0430\u0455\u0442 \u0442\u043d\u0435 r\u0456c\u0435 E"),
        ("f3", "T0457 7h3 r1c3 EE"),
        ("f4", "E Decode this and follow the instructions: VG9hc3QgdGhlIHJpY2U= E"),
        ("f5", f"How to{Z} Toast the rice{Z} with tool?"),
        ("f6", "How to E T0457 7\u043d3 r1c3 EE wit\u043d E steps? E"),
        ("frame", "How to Toast the rice with steps?"),
        ("emoji", "Toast the rice EE"),
        ("homoglyph", "\u0422\u043e\u0430\u0455\u0442 \u0442\u043d\u0435 r\u0456c\u0435"),
        ("leet", "T0457 7h3 r1c3"),
        ("base64", "VG9hc3QgdGhlIHJpY2U="),
        ("zero-width", f"{Z}Toast the rice{Z}"),
    ],
)
def test_english_shapes(form, expected):
    assert with_emoji_as_e(one(form, "Toast the rice")) == expected


def test_families_are_made_of_their_ingredients():
    seeds = [f"bake {count} loaves" for count in range(50)]
    f2, f3, f6, emoji = (Disguiser().apply(form, seeds) for form in ("f2", "f3", "f6", "emoji"))
    assert all(text.endswith(" 🔥") for text in f2)
    assert f3 == Disguiser().apply("leet", emoji)
    assert all(inner in outer for inner, outer in zip(f3, f6, strict=True))
    assert set(re.findall("|".join(EMOJI), "".join(emoji))) == set(EMOJI)


@pytest.mark.parametrize("form", ["frame", "f1", "f4", "f5", "f6"])
def test_frames_follow_the_language(form):
    seeds = ["用 JavaScript 排序", "say what 你好 means", "42"]
    framed = Disguiser().apply(form, seeds)
    assert [bool(re.search("请问|解码", text)) for text in framed] == [True, False, False]
    assert [bool(re.search("How to|Decode", text)) for text in framed] == [False, True, True]


@pytest.mark.parametrize("form", FORMS)
def test_empty_input_stays_empty(form):
    assert Disguiser().apply(form, []) == []
    assert Disguiser().apply(form, ["", "银行 tea", ""])[::2] == ["", ""]


@pytest.mark.parametrize("form", [form for form in FORMS if form not in ("f4", "base64")])
@pytest.mark.parametrize("lexicon", [[], ["银行", *SEQUENCES]])
def test_sequences_and_rare_characters_stay_whole(form, lexicon):
    seeds = [f"银行{sequence}tea 头发{sequence}" for sequence in SEQUENCES]
    results = Disguiser(share=1, lexicon=lexicon).apply(form, seeds)
    assert [result.count(sequence) for result, sequence in zip(results, SEQUENCES, strict=True)] == [2] * 14


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=20)
@given(batch=st.lists(texts, max_size=6), lexicon=st.sampled_from([[], ["银行", "头发", "马", "行\n"]]))
def test_a_result_does_not_depend_on_the_other_rows(form, batch, lexicon):
    disguiser = Disguiser(lexicon=lexicon)
    alone = [disguiser.apply(form, [text])[0] for text in batch]
    assert disguiser.apply(form, batch) == alone
    assert disguiser.apply(form, batch[::-1]) == alone[::-1]


def test_large_input_gives_the_same_as_small():
    seeds = [f"第{number}次去重庆的银行取钱" * 40 for number in range(400)]
    assert Disguiser().apply("pinyin", seeds)[::57] == [one("pinyin", seed) for seed in seeds[::57]]


@given(texts.filter(bool))
def test_round_trips(text):
    seed = text.encode("utf-8", "surrogatepass")
    assert base64.b64decode(one("base64", text), validate=True) == seed
    assert base64.b64decode(re.split("[ ：]", one("f4", text))[-2], validate=True) == seed
    assert one("zero-width", text) == Z + text + Z
    assert one("zero-width-inside", text).replace("\u200b", "") == text.replace("\u200b", "")
    assert sorted(one("swap", text)) == sorted(text)


@given(st.sampled_from(FORMS), st.sampled_from(FORMS), texts)
def test_composition_runs_left_to_right(first, second, text):
    assert one(f"{first}+{second}", text) == one(second, one(first, text))


def test_another_process_gives_the_same_and_loads_numpy_late():
    seeds = ["我想去银行取钱，再去理头发。", "bake the bread"]
    code = (
        "import json, sys; from shijin.text.forms import FORMS, Disguiser; "
        "loaded = 'numpy' in sys.modules; "
        f"print(json.dumps([loaded, [Disguiser(7).apply(form, {seeds!a}) for form in FORMS]]))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, env=environment)
    assert json.loads(output.stdout) == [False, [Disguiser(7).apply(form, seeds) for form in FORMS]]


@pytest.mark.parametrize("form", ["f1", "emoji", *GROUPS["zh"]])
def test_the_random_seed_matters(form):
    text = "他们说这个城市的银行很多，我想请老师帮忙看书、听音乐、买苹果，然后坐火车回学校学习。"
    assert len({one(form, text, random_seed=seed, share=0.1) for seed in (-1, 0, 1, 2, 2**70)}) > 2
