from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from fast_detector import accuracy
from helpers import PUBLIC_DATA, command, needs_public_data, write_csv
from stand_ins import labelled, sentence

from shijin.detectors import fast, saved
from shijin.harden import fast_teacher
from shijin.harden.fast import fit
from shijin.harden.lesson import Lesson
from shijin.harden.train import train_detector
from shijin.text.forms import Disguiser


def lesson_of(rows, **changes):
    texts, labels = zip(*rows, strict=True)
    size = len(rows)
    lesson = Lesson([*texts], np.array(labels, bool), np.ones(size), np.zeros(size, np.int64), [], 0)
    return lesson._replace(**changes)


def trained(lesson, **options):
    folder = Path(mkdtemp(dir="."))
    fit(lesson, folder, folder, options)
    return fast.load(folder, {})


class KiteTeacher:
    """It knows of a toxic word that the labels call safe."""

    asked = 0

    def score(self, texts):
        self.asked += len(texts)
        return np.array(["熊猫" in text or "风筝" in text for text in texts], np.float32)


@pytest.mark.parametrize(("language", "toxic", "safe"), [("zh", "熊猫", "地图"), ("en", "carrot", "window")])
def test_thirty_rows_are_enough_for_a_plain_rule(language, toxic, safe):
    command("train", write_csv("few.csv", ("text", "label"), *labelled(30, language)), "--out", "out")
    card = saved.read_card(Path("out"))
    texts = [sentence(word, seed, language) for word in (toxic, safe) for seed in range(1000, 1020)]
    scores = saved.load_scorer(Path("out"), card, {}).score(texts)
    assert ((scores >= card.threshold) == np.repeat([True, False], 20)).mean() >= 0.9


def test_a_seed_decides_the_detector():
    lesson, texts = lesson_of(labelled(60), forms=["pinyin", "swap"]), [text for text, _ in labelled(80)]
    first, again, other = (trained(lesson._replace(random_seed=seed)).score(texts) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("forms", [[], ["swap"]])
def test_only_the_lessons_forms_are_used(monkeypatch, forms):
    used, apply = set(), Disguiser.apply
    monkeypatch.setattr(
        Disguiser, "apply", lambda self, form, texts: used.add(form) or apply(self, form, texts)
    )
    trained(lesson_of(labelled(60), forms=forms))
    assert used == {*forms}


@pytest.mark.parametrize("weight", [0.1, 10])
def test_weights_settle_a_text_that_has_both_labels(weight):
    lesson = lesson_of(labelled(40) + [("海边的贝壳", 0), ("海边的贝壳", 1)] * 5)
    lesson.weights[41::2] = weight
    assert (trained(lesson).score(["海边的贝壳"])[0] > 0.5) == (weight > 1)


def test_a_light_source_is_lifted_unless_nothing_is_to_be_balanced():
    rows = labelled(200) + [("海边的贝壳", 0)] * 15 + [("海边的贝壳", 1), ("山上的松树", 0)] * 10
    lesson = lesson_of(rows, sources=np.repeat([0, 1], [215, 20]))
    assert trained(lesson, balance="none").score(["海边的贝壳"]) < 0.5 < trained(lesson).score(["海边的贝壳"])


def test_it_learns_from_a_teacher_that_it_asks_only_so_often(monkeypatch):
    monkeypatch.setattr(fast_teacher, "MOST_ASKED", 200)
    lesson, teacher = lesson_of(labelled(240)), KiteTeacher()
    texts = [sentence("风筝", 1000), sentence("火车", 1000)]
    alone, taught = (trained(lesson._replace(teacher=one)).score(texts) for one in (None, teacher))
    assert taught[0] > alone[0] + 0.2
    assert taught[1] < 0.2
    assert 200 < teacher.asked <= 400


def test_texts_with_nothing_to_read_can_be_trained_on():
    assert trained(lesson_of([("?", 0), ("!", 1)])).score(["熊猫"]) == pytest.approx(0.5, abs=0.2)
    scores = trained(lesson_of([*labelled(30), ("……", 0), ("\0", 1)], forms=["pinyin"])).score(
        ["熊猫", "火车"]
    )
    assert scores[0] > 0.5 > scores[1]


def test_the_files_hold_no_training_text():
    fit(lesson_of([*labelled(30), ("secretword 秘密的话", 1)]), Path(), Path(), {})
    with np.load("fast.npz", allow_pickle=False) as arrays:
        content = b"".join(array.tobytes() for array in arrays.values())
    for encoding in ("utf-8", "utf-16-le", "utf-32-le"):
        assert not any(word.encode(encoding) in content for word in ("secretword", "秘密的话"))


@needs_public_data
def test_its_figures_on_the_public_data():
    data, folder = PUBLIC_DATA / "toxicity", Path("out")
    card = train_detector([data / "cold", data / "toxicn"], folder, {})
    figures = accuracy(saved.load_scorer(folder, card, {}).score, card.threshold, data)
    assert figures["cold macro-F1"][0] >= 0.79
    assert figures["toxicn macro-F1"][0] >= 0.735
    assert figures["cntp cloaked recall"][0] >= 0.6
    assert figures["  in the worst form"][0] <= 0.15
