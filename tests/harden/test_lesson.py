import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shijin.harden.lesson import Lesson
from shijin.harden.schedule import schedule, steps_in
from shijin.text.forms import FORMS, GROUPS

FILLER = "今天我们去公园看花朋友在家里读书喝茶"


def lesson_of(texts, forms=GROUPS["zh"], sources=None):
    sources = np.zeros(len(texts), np.int64) if sources is None else np.array(sources)
    return Lesson(texts, np.arange(len(texts)) % 2 == 1, np.ones(len(texts)), sources, forms, 0)


def fruit(size):
    draw = random.Random(0)
    return [
        "".join(draw.choices(FILLER, k=9))
        + ("香蕉" if row % 2 else "苹果")
        + "".join(draw.choices(FILLER, k=9))
        for row in range(size)
    ]


def test_telling_words_are_hidden_most_yet_both_classes_look_as_odd():
    lesson = lesson_of(fruit(2000), ["initials"])
    texts = lesson.disguised(0)
    assert np.mean(["香蕉" not in text for text in texts[1::2]]) > 0.65
    letters = np.array([sum(map(str.islower, text)) for text in texts])
    assert letters[lesson.toxic].mean() == pytest.approx(letters[~lesson.toxic].mean(), rel=0.1)
    assert texts == lesson.disguised(0) != lesson.disguised(1)


def test_no_form_is_used_but_the_lesson_s():
    texts = fruit(200)
    assert lesson_of(texts, []).disguised(0) == texts
    for text, swapped in zip(texts, lesson_of(texts, ["swap"]).disguised(0), strict=True):
        assert sorted(filter(str.isalpha, swapped)) == sorted(text)


@given(
    st.lists(st.text(FILLER + "a 。\n😀", max_size=8), max_size=12),
    st.lists(st.sampled_from(FORMS), max_size=3),
)
def test_any_texts_can_be_disguised(texts, forms):
    assert [bool(text) for text in lesson_of(texts, forms).disguised(0)] == [bool(text) for text in texts]


def shown(lesson, epochs, favours_small_sources):
    steps = islice(schedule(lesson, 7, favours_small_sources), steps_in(lesson, epochs, 7))
    return [one for step in steps for one in zip(*step, strict=True)]


def test_two_epochs_show_each_text_once_plain_and_once_disguised():
    lesson = lesson_of(fruit(100), ["initials"])
    seen = shown(lesson, 2, True)
    plain = [(text, toxic) for text, toxic, _ in seen if text in lesson.texts]
    assert sorted(plain) == sorted(zip(lesson.texts, lesson.toxic, strict=True))
    assert len(seen) == 200


@pytest.mark.parametrize(("favours", "ratio"), [(True, 2), (False, 1)])
def test_a_small_source_is_shown_more_often_and_the_classes_keep_their_weight(favours, ratio):
    sources = [int(row % 20 == 1) for row in range(400)]  # All of the small source is toxic.
    lesson = lesson_of(fruit(400), [], sources)
    seen = shown(lesson, 10, favours)
    counts = Counter(text for text, _, _ in seen)
    times = np.array([counts[text] for text in lesson.texts])
    assert times[lesson.sources == 1].mean() / times[lesson.sources == 0].mean() == pytest.approx(
        ratio, rel=0.05
    )
    assert sum(weight for _, toxic, weight in seen if toxic) == pytest.approx(2000, rel=0.02)
