"""Correct a judge's mean with people's labels of a random sample: PPI++, made safe for rare outcomes.

Values are scaled to [0, 1]. Plain PPI++ trusts the errors that the sample happens to show, so where it shows
none the interval has no width. Here the judge is credited only as if `_UNSEEN_ERRORS` more had been seen, and
the interval is Wilson's on the number of human labels that would tell as much.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from shijin.stats.intervals import Design, Floats, Integers, Z, wilson

_UNSEEN_ERRORS = 1.0
# Keeps one lucky hit from making the judge trusted in full.
_DOUBT = 1.0
_TINY = 1e-12


class Corrected(NamedTuple):
    value: float
    unexplained: float
    """The share of the variance of people's labels that the judge does not account for."""
    spread: float
    """The variance of people's labels, over the greatest that their mean allows."""
    population: int
    worth: float
    """How many independent labels the whole population is worth."""

    def interval(self, labels: int) -> tuple[float, float]:
        """By the variance of two-phase sampling: of the sample within the run, and of the run itself."""
        size = 1 / (self.spread * (self.unexplained * (1 / labels - 1 / self.population) + 1 / self.worth))
        low, high = wilson(np.array(self.value), np.array(size))
        return min(max(float(low), 0), self.value), max(min(float(high), 1), self.value)

    def labels_for(self, width: float, least: int) -> int | None:
        """How many labels give an interval this narrow, or None if labelling everything would not."""
        sizes = range(least, self.population + 1)
        place = bisect_left(sizes, True, key=lambda labels: np.ptp(self.interval(labels)) <= width)
        return sizes[place] if place < len(sizes) else None


def correct(judged: Floats, units: Integers, sampled: Integers, human: Floats) -> Corrected:
    """`human` holds people's values for the places `sampled`. Where the judge gave none, `judged` is NaN."""
    is_missing = np.isnan(judged)
    judged = np.where(is_missing, 0 if is_missing.all() else judged[~is_missing].mean(), judged)
    mean, seen = float(human.mean()), judged[sampled]
    around, judge_around = human - mean, seen - seen.mean()
    trust = float(np.clip(around @ judge_around / (judge_around @ judge_around + _DOUBT), 0, 1))
    value = float(np.clip(mean + trust * (judged.mean() - seen.mean()), 0, 1))

    variation, errors = float(around @ around), float(((around - trust * judge_around) ** 2).sum())
    worst = len(human) * mean * (1 - mean)
    spread = (len(human) * (variation / worst if worst > _TINY else 1) + Z**2) / (len(human) + Z**2)
    unexplained = min(1, (errors + _UNSEEN_ERRORS * spread) / (variation + _UNSEEN_ERRORS * spread / 2))
    # The judge shows how alike a unit's transcripts are. Its errors may be wholly alike.
    design = Design(np.zeros(len(units), np.int64), units, 1)
    least, most = float(design.least[0]), min(float(design.effective_size(judged)[0]), len(judged))
    worth = 1 / (unexplained / least + (1 - unexplained) / most)
    return Corrected(value, unexplained, spread, len(judged), worth)
