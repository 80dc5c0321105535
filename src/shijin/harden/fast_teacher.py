"""Let a slower, better detector label texts for a fast one."""

import sys

import numpy as np
from numpy.typing import NDArray

from shijin.detectors.checks import Scorer
from shijin.errors import InputError
from shijin.harden.lesson import Lesson

# Of each sort. An encoder scores about 100 texts a second, so this takes minutes whatever the data's size.
MOST_ASKED = 10_000
_SHORTEST_PART, _LONGEST_PART = 6, 48
_PART_WEIGHT = 0.5
_BETWEEN_REPORTS = 2000


def _scores(teacher: Scorer, texts: list[str]) -> NDArray[np.float64]:
    scores = np.empty(len(texts))
    for start in range(0, len(texts), _BETWEEN_REPORTS):
        print(f"teacher: {start}/{len(texts)} texts scored", file=sys.stderr)
        scores[start : start + _BETWEEN_REPORTS] = teacher.score(texts[start : start + _BETWEEN_REPORTS])
    return scores


def taught(lesson: Lesson) -> tuple[Lesson, NDArray[np.float64], int]:
    """The lesson, the score that each of its texts should get, and how many the teacher was asked about.

    On texts that it was trained on, a teacher says little more than their labels. So it also scores parts of
    them, which join the lesson and show which words matter.
    """
    targets = lesson.toxic.astype(np.float64)
    if lesson.teacher is None:
        return lesson, targets, 0
    random = np.random.default_rng([lesson.random_seed, len(targets)])
    asked = random.permutation(len(targets))[:MOST_ASKED]
    sizes = np.array([len(text) for text in lesson.texts])
    cut = random.permutation(np.flatnonzero(sizes >= 2 * _SHORTEST_PART))[:MOST_ASKED]
    widths = random.integers(_SHORTEST_PART, np.minimum(sizes[cut] * 2 // 3, _LONGEST_PART) + 1)
    starts = random.integers(sizes[cut] - widths + 1)
    parts = [lesson.texts[row][at : at + n] for row, at, n in zip(cut, starts, widths, strict=True)]
    scores = _scores(lesson.teacher, [lesson.texts[row] for row in asked] + parts)
    if np.isnan(scores).any():
        raise InputError("--teacher: it gives no score to some texts. Train it again.")
    of_texts, of_parts = np.split(scores, [len(asked)])
    targets[asked] = (targets[asked] + of_texts) / 2
    widened = lesson._replace(
        texts=lesson.texts + parts,
        toxic=np.append(lesson.toxic, of_parts >= 0.5),
        weights=np.append(lesson.weights, lesson.weights[cut] * _PART_WEIGHT),
        sources=np.append(lesson.sources, lesson.sources[cut]),
    )
    return widened, np.append(targets, of_parts), len(scores)
