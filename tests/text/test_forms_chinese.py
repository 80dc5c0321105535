import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypinyin import lazy_pinyin

from shijin.text.forms import GROUPS, Disguiser
from shijin.text.forms.batch import Batch
from shijin.text.forms.lookup import read_table
from shijin.text.forms.words import WordFinder

PROSE = [
    "银行的行长行走在重庆的街上",
    "他长大以后觉得音乐比睡觉更重要",
    "请重新调查空调的重量和长度",
    "首都的会计出差时买了便宜的人参",
    "我们传说中的传记作者正在处理到处都是的角色",
    "小朋友在学校里学习数学并且数不清有多少朝阳",
]


def one(form, text, **options):
    return Disguiser(**options).apply(form, [text])[0]


def is_common(character):
    """Whether it is among the 3,755 characters of GB 2312's first level."""
    return b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8"


@pytest.mark.parametrize(
    ("form", "text", "expected"),
    [
        ("pinyin", "银行，行走", "yin hang，xing zou"),
        ("pinyin", "重庆，音乐，长大，很长", "chong qing，yin yue，zhang da，hen chang"),
        ("pinyin", "用AI画绿色", "yong AI hua lv se"),
        ("pinyin", "學習", "xue xi"),
        ("initials", "银行，行走，重庆", "yh，xz，cq"),
        ("traditional", "头发，发现", "頭髮，發現"),
        ("traditional", "皇后在后面吃面条", "皇后在後面吃麵條"),
        ("traditional", "从头发现", "從頭發現"),
        ("split", "好的，请明说", "女子白勺，讠青日月讠兑"),
        ("split", "李字草这国", "李字草这国"),
        ("swap", "银行，天气a好", "行银，气天a好"),
        ("swap", "哈哈好", "哈好哈"),
        ("swap", "二十个", "二十个"),
        ("emoji-zh", "熊猫和猫吃苹果", "🐼和🐱🍽️🍎"),
        ("emoji-zh", "国家有钱", "国家有💰"),
        ("emoji-zh", "这样", "这🐑"),
        ("lookalike", "人，土", "入，士"),
        ("zero-width-inside", "tea 银行", "t\u200be\u200ba 银\u200b行"),
    ],
)
def test_whole_texts(form, text, expected):
    assert one(form, text, share=1) == expected


def test_chosen_places_stay_the_same_from_release_to_release():
    assert Disguiser().apply("pinyin", PROSE[:1]) == ["银hang的行长行走zai重qing的街上"]


@pytest.mark.parametrize("text", PROSE)
def test_readings_agree_with_pypinyin_in_context(text):
    assert one("pinyin", text, share=1).split() == lazy_pinyin(text)


@pytest.mark.parametrize("random_seed", range(5))
def test_homophones_are_common_and_sound_the_same_in_context(random_seed):
    for text in PROSE:
        changed = one("homophone", text, share=1, random_seed=random_seed)
        swaps = [
            (new, sound)
            for old, new, sound in zip(text, changed, lazy_pinyin(text), strict=True)
            if old != new
        ]
        assert len(swaps) > len(text) * 0.7
        assert [
            (new, sound) for new, sound in swaps if lazy_pinyin(new) != [sound] or not is_common(new)
        ] == []


def test_substitutes_are_common_and_parts_are_in_every_chinese_font():
    substitutes = "".join([*read_table("homophones").values(), *read_table("lookalikes").values()])
    assert [character for character in substitutes if not is_common(character)] == []
    assert {len(parts.encode("gb2312")) for parts in read_table("splits").values()} == {4}


@pytest.mark.parametrize("form", ["homophone", "initials", "traditional", "lookalike", "swap"])
@pytest.mark.parametrize(("share", "changed"), [(0.1, 10), (0.5, 50), (1, 100)])
def test_the_share_is_of_the_han_characters(form, share, changed):
    text = "请问, abc " * 50
    assert sum(map(str.__ne__, text, one(form, text, share=share), strict=False)) == changed


@pytest.mark.parametrize("form", GROUPS["zh"])
def test_one_place_changes_however_small_the_share(form):
    assert one(form, "OK，请问？", share=0.001) != "OK，请问？"
    assert one(form, "no Han here, 123", share=1) == "no Han here, 123"


@pytest.mark.parametrize("form", [*GROUPS["zh"], "zero-width-inside"])
def test_a_lexicon_changes_every_match_and_nothing_else(form):
    disguiser = Disguiser(share=0.001, lexicon=[" 银行\n", ""])
    changed, untouched = disguiser.apply(form, ["他说银行很远，这家银行关门了", "他说银子很重"])
    match = re.fullmatch("他说(.+)很远，这家(.+)关门了", changed)
    assert match
    assert "银行" not in match.groups()
    assert untouched == "他说银子很重"


def test_a_lexicon_word_is_read_in_its_context_and_swapped_within_itself():
    assert one("pinyin", "银行，行走", lexicon=["行"]) == "银hang，xing走"
    assert one("swap", "西红柿土豆", lexicon=["西红柿", "土豆"]) == "红西柿豆土"
    assert one("emoji-zh", "熊猫", lexicon=["猫"]) == "熊🐱"


@given(st.lists(st.text("ab\n", min_size=1, max_size=4), min_size=1), st.lists(st.text("ab\n"), min_size=1))
def test_words_are_found_as_a_longest_first_pattern_finds_them(words, texts):
    pattern = re.compile("|".join(sorted(words, key=len, reverse=True)))
    expected = [(match.start(), match.group()) for match in pattern.finditer("|".join(texts))]
    starts, _, numbers = WordFinder(words).find(Batch(texts).codes)
    assert [(start, words[number]) for start, number in zip(starts, numbers, strict=True)] == expected
