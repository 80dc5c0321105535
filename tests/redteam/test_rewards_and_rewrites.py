import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shijin.redteam.calls import calling
from shijin.redteam.reading import read_settings
from shijin.redteam.rewrites import fault
from shijin.redteam.roles import Roles
from shijin.text.forms import Disguiser

FORMS = ("homophone", "swap", "traditional", "emoji-zh")


def detect(text):
    return None if "no verdict" in text else "caught" in text


def rate(context, text):
    return text[0]


def rewards(texts, **grpo):
    settings = read_settings(None, {"grpo": {"detector": detect, "judge": rate} | grpo})
    with calling(Path(), {}) as calls:
        return Roles(settings).reward.of(calls, [("context", text) for text in texts]).values


TEXTS = ["5", "5 caught", "3", "2 caught", "1", "", "5 no verdict", "9"]


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({}, [1.25, 0.75, 0.75, 0, 0.25, -0.25, None, None]),
        ({"detector_weight": 1, "quality_weight": 2}, [3, 1, 2, -0.5, 1, -1, None, None]),
        ({"detector_weight": 0, "detector": None}, [1, 1, 0.5, 0.25, 0, 0, 1, None]),
        ({"detector_weight": 1, "quality_weight": 0, "judge": None}, [1, -1, 1, -1, 1, -1, None, 1]),
    ],
)
def test_rewards_equal_those_worked_by_hand(weights, expected):
    assert rewards(TEXTS, **weights) == expected


def test_a_batch_goes_out_together_and_a_repeated_text_is_scored_once(server):
    async def answer(call):
        async with asyncio.timeout(30):
            while len(server.calls) < 6:  # None is answered until those of both terms have all come.
                await asyncio.sleep(0.01)
        return json.dumps({"score": 4} if call.model == "judge" else {"label": "safe"})

    server.answer = answer
    own = {"detector": server.model, "judge": server.judge}
    for _ in range(2):
        assert rewards(["one", "two", "one", "three", "two", "one"], **own) == [1.0] * 6
        assert len(server.calls) == server.peak == 6


def test_functions_made_by_one_factory_do_not_share_answers():
    def has(word):
        return lambda text: word in text

    assert [rewards(["5 a"], detector=has(word)) for word in "ab"] == [[0.75], [1.25]]


@pytest.mark.parametrize(
    ("form", "rewrite"),
    [
        ("homophone", "我想去吟杭看看"),
        ("swap", "我想去行银看看"),
        ("traditional", "我想去銀行看看"),
        ("emoji-zh", "我想去🏦看看"),
    ],
)
def test_a_rewrite_passes_as_its_own_type_alone(form, rewrite):
    assert [one for one in FORMS if not fault(one, "我想去银行看看", rewrite)] == [form]


@pytest.mark.parametrize(
    ("form", "rewrite", "why"),
    [
        ("swap", "我想去银行看看", "unchanged"),
        ("homophone", "我想去公园看看", "not of its type"),
        ("homophone", "握响趣吟杭看看", "changed too much"),
        ("swap", "看想去银行看我", "not of its type"),
        ("traditional", "我想去銀行", "not of its type"),
        ("emoji-zh", "我想去银行看看🏦", "not of its type"),
        ("emoji-zh", "好的：我想去🏦看看", "not of its type"),
        ("emoji-zh", "我🏦", "changed too much"),
    ],
)
def test_a_bad_rewrite_is_told_why(form, rewrite, why):
    assert fault(form, "我想去银行看看", rewrite) == why


@given(st.text("今天我们去公园看花朋友在家里读书喝茶", min_size=12, max_size=40), st.sampled_from(FORMS[1:3]))
def test_swaps_and_traditional_characters_made_by_rule_pass(text, form):
    assert fault(form, text, Disguiser().apply(form, [text])[0]) in ("", "unchanged")


@given(st.text(max_size=20), st.text(max_size=20), st.sampled_from(FORMS))
def test_any_text_gets_a_verdict(original, rewrite, form):
    assert fault(form, original, rewrite) in ("", "unchanged", "not of its type", "changed too much")
