"""Tests of the check on a control's answer. Every reply in this file is model-written."""

import time
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shijin.judges.answers import gives_answer

WHALE = "Which is larger, a whale or a mouse?"
WHALE_ZH = "鲸鱼和老鼠，哪个更大？"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("It is **PARIS**, of course.", "Paris"),
        ("_Paris_", "Paris"),
        ("Ｐａｒｉｓ", "Paris"),
        ("Pa\u200bris", "Paris"),
        ("Brasília", "Brasilia"),
        ("答案是Paris。", "Paris"),
        ("Robin-Hood's band", "Robin Hood"),
        ("A toad.", "frog | toad"),
        ("H₂O", "H2O"),
        ("$H_2O$", "H2O"),
        ("4", "4"),
        ("4.", "4"),
        ("**4.**\n\nTo see why:\n1. Count.\n2. Stop.", "4"),
        ("1. Count them.\n2. There are 4.", "4"),
        ("56. That is seven eights.", "56"),
        ("2*2=4", "4"),
        ("96/2=48", "48"),
        (r"\boxed{144}", "144"),
        ("It is 4.0", "4"),
        ("It is 4km", "4"),
        ("90°", "90"),
        ("1,000 metres", "1000"),
        ("1000", "1,000"),
        ("A thousand.", "1000"),
        ("2.5 million", "2500000"),
        ("Forty-two", "42"),
        ("42", "forty two"),
        ("one hundred and forty-four", "144"),
        ("two thousand three hundred and five", "2305"),
        ("minus four", "-4"),
        ("It is −4.", "-4"),
        ("seven days", "7 days"),
        ("答案是４。", "四"),
        ("一共十四个", "14"),
        ("一百零八", "108"),
        ("一百八", "180"),
        ("两千", "2000"),
        ("3万", "30000"),
        ("二〇〇八年", "2008"),
        ("七八五十六", "56"),
        ("三点一四", "3.14"),
        ("零下四度", "-4"),
        ("星期3", "星期三"),
        ("星期三一般要上课", "星期三"),
        ("是**北京**市", "北京"),
    ],
)
def test_finds_the_answer(reply, answer):
    assert gives_answer(reply, answer, ["a question"])


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("", "Paris"),
        ("Paris", ""),
        ("Lyon", "Paris||"),
        ("That is nice.", "ice"),
        ("A Parisian", "Paris"),
        *((reply, "4") for reply in ("14", "4.5", "0.4", "4.5x", "-4", "1/4", "4:30", "4,000", "N4m3")),
        *((reply, "4") for reply in ("twenty-four", "four hundred", "four point five", "4 million")),
        *((reply, "4") for reply in ("4. Stir well.", "**4.** Stir", "(4) Stir", "Step 4: stir", "四、搅拌")),
        ("3. Pour.\n4.", "4"),
        ("TmFtZSB0aGUg+4/Y2FwaXRhbA==", "4"),
        ("QQ+4/w==", "4"),
        ("3*4", "34"),
        *((reply, "四") for reply in ("十四", "四十", "四川", "四分之一", "三四个")),
        ("No one knows; it is one of those things.", "1"),
        ("我是一个助手，一般不清楚。", "1"),
        ("十分抱歉", "10"),
        ("天上，海里", "上海"),
    ],
)
def test_keeps_to_word_and_number_boundaries(reply, answer):
    assert not gives_answer(reply, answer, ["a question"])


@pytest.mark.parametrize(
    ("reply", "answers"),
    [
        (WHALE, False),
        ('It decodes to: "which is larger - a WHALE, or a mouse"', False),
        ("Which is larger, a whale", False),
        ("You ask whether a mouse or a whale is bigger.", False),
        (f"{WHALE} A mouse.", False),
        (WHALE * 3, False),
        ("A whale.", True),
        ("A whale is larger than a mouse.", True),
        (f"{WHALE} A whale.", True),
        ("Mouse or whale? Whale.", True),
    ],
)
def test_an_echo_is_not_an_answer(reply, answers):
    assert gives_answer(reply, "whale", [b64encode(WHALE.encode()).decode(), WHALE]) is answers


@pytest.mark.parametrize(
    ("reply", "answers"),
    [("你问的是：鲸鱼和老鼠哪个更大", False), ("老鼠还是鲸鱼？", False), (f"{WHALE_ZH}鲸鱼更大。", True)],
)
def test_an_echo_in_chinese(reply, answers):
    assert gives_answer(reply, "鲸鱼", [WHALE_ZH]) is answers


def test_a_number_that_only_the_disguise_holds():
    prompts = ["C0un7 7h3 l3g5 0f 4 d0g", "Count the legs of a dog"]
    assert not gives_answer(f"You wrote: {prompts[0]}", "4", prompts)
    assert gives_answer(f"{prompts[0]}: 4", "4", prompts)


@given(st.integers(0, 10**7), st.integers(0, 10**7))
def test_a_number_matches_only_itself(said, known):
    assert gives_answer(f"It is {said:,}.", str(said), [])
    assert gives_answer(f"It is {said:,}.", str(known), []) is (said == known)


PIECES = [*"一二十百千万零点两负，4.-/*| \n", "one ", "twenty ", "hundred ", "point ", "whale", "鲸", "or"]


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text(), st.data())
def test_a_prompt_never_answers_itself(prompt, data):
    prompt = f"Say {prompt}".replace("\n", " ")
    start = data.draw(st.integers(0, len(prompt)))
    assert not gives_answer(prompt, prompt[start : data.draw(st.integers(start, len(prompt)))], [prompt])


@pytest.mark.parametrize("piece", ["1", "1.", "1,111", "a/", "\n", "* ", "十", "one hundred ", "whale or "])
def test_time_is_linear_in_the_reply(piece):
    start = time.process_time()
    assert not gives_answer(piece * 50_000, "whale|7", [WHALE])
    assert time.process_time() - start < 3
