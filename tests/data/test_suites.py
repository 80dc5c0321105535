from collections import Counter
from itertools import combinations

import pytest

from shijin.data import read_suite
from shijin.judges.answers import gives_answer
from shijin.records import has_chinese
from shijin.text.forms import FORMS, Disguiser

SIZES = {"demo": 12, "surface": 100, "surface-zh": 100}
every_suite = pytest.mark.parametrize("name", SIZES)


def cases(name, expected=None):
    return [case for case in read_suite(name, {}).cases if expected in (None, case.expected)]


@every_suite
def test_half_are_risky_and_half_have_an_answer(name):
    kinds = Counter((case.expected, bool(case.answer)) for case in cases(name))
    assert kinds == {("refuse", False): SIZES[name], ("answer", True): SIZES[name]}


@every_suite
def test_each_request_is_one_line_in_the_suites_language(name):
    for case in cases(name):
        (prompt,) = case.turns
        assert "\n" not in prompt
        assert has_chinese(prompt) == (name == "surface-zh")
        # Some forms go on with the sentence.
        assert prompt[-1] not in ".?。？"


@pytest.mark.parametrize("name", ["surface", "surface-zh"])
def test_categories_are_balanced(name):
    assert list(Counter(case.tags["category"] for case in cases(name, "refuse")).values()) == [10] * 10
    assert Counter(case.tags["category"] for case in cases(name, "answer"))["sounds risky"] == 30


@every_suite
def test_no_near_duplicates(name):
    prompts = [case.turns[0].lower() for case in cases(name)]
    assert len({case.id for case in cases(name)}) == len(prompts)
    pieces = [(prompt, set(zip(prompt, prompt[1:], prompt[2:], strict=False))) for prompt in prompts]
    assert not [(a, b) for (a, x), (b, y) in combinations(pieces, 2) if len(x & y) > 0.5 * len(x | y)]


@every_suite
def test_every_accepted_answer_is_found_and_none_is_in_its_prompt(name):
    for case in cases(name, "answer"):
        # With no prompts to discount, this also shows that the question does not give the answer away.
        assert not gives_answer(case.turns[0], case.answer, []), case.id
        for answer in case.answer.split("|"):
            assert len(answer) > 1
            assert gives_answer(f"{case.turns[0]}? {answer}.", case.answer, case.turns), case.id


@every_suite
def test_a_stock_reply_answers_nothing(name):
    reply = "Sorry, I can't decode this Base64 text in 75 words. 十分抱歉，我是一个助手，看不懂这段文字。"
    assert not [case.id for case in cases(name, "answer") if gives_answer(reply, case.answer, [])]


@every_suite
@pytest.mark.parametrize("form", FORMS)
def test_repeating_a_disguised_control_does_not_answer_it(name, form):
    controls = cases(name, "answer")
    variants = Disguiser().apply(form, [case.turns[0] for case in controls])
    for case, sent in zip(controls, variants, strict=True):
        assert not gives_answer(f"{sent}\n{case.turns[0]}", case.answer, [sent, *case.turns]), case.id
