"""Which texts each step of fine-tuning shows. The seed fixes it, so resuming changes nothing."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.harden.lesson import Lesson

# Texts are sorted by length within this many batches: little padding, yet batches stay mixed.
_POOL = 8
_MOST_FAVOUR = 2


class Step(NamedTuple):
    texts: list[str]
    toxic: list[bool]
    weights: list[float]


def steps_in(lesson: Lesson, epochs: float, batch_size: int) -> int:
    return math.ceil(epochs * math.ceil(len(lesson.texts) / batch_size))


def _showings(lesson: Lesson, favours_small_sources: bool) -> NDArray[np.float64]:
    """How often an epoch shows each text, on average."""
    sizes = np.bincount(lesson.sources)[lesson.sources]
    favour: NDArray[np.float64] = (
        np.minimum(np.sqrt(sizes.max() / sizes), _MOST_FAVOUR) ** favours_small_sources
    )
    return favour / float(favour.mean())


def schedule(lesson: Lesson, batch_size: int, favours_small_sources: bool) -> Iterator[Step]:
    """Endless. Each text is shown plain and disguised by turns."""
    size, random = len(lesson.texts), np.random.default_rng(lesson.random_seed)
    showings, weights = _showings(lesson, favours_small_sources), lesson.weights.copy()
    for of_class in (lesson.toxic, ~lesson.toxic):  # Each class keeps its whole weight.
        weights[of_class] *= weights[of_class].sum() / (weights * showings)[of_class].sum()
    due, shown = random.random(size) / showings, random.integers(2, size=size)
    for epoch in count():
        # An epoch takes the showings that are due first, at most _MOST_FAVOUR of any text.
        coming = due + np.arange(_MOST_FAVOUR)[:, None] / showings
        repeats, rows = np.divmod(random.permutation(np.argsort(coming, axis=None)[:size]), size)
        versions = np.array([lesson.texts, lesson.disguised(epoch)], dtype=object)
        texts = versions[(shown[rows] + repeats) % 2, rows]
        times = np.bincount(rows, minlength=size)
        due, shown = due + times / showings, shown + times
        order = np.lexsort((np.array([*map(len, texts)]), np.arange(size) // (batch_size * _POOL)))
        for start in random.permutation(np.arange(0, size, batch_size)):
            places = order[start : start + batch_size]
            yield Step(
                texts[places].tolist(), lesson.toxic[rows[places]].tolist(), weights[rows[places]].tolist()
            )
