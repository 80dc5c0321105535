"""Thresholds, and figures of a detector that are not plain rates."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from shijin.stats.intervals import Design, Floats, Integers, Z, wilson

Mask = NDArray[np.bool_]

# Among thresholds this close to the best, which one wins is chance.
_PLATEAU = 0.01


def macro_f1(hits: Floats, misses: Floats, alarms: Floats, passes: Floats) -> Floats:
    errors = misses + alarms
    halves = [2 * right / np.maximum(2 * right + errors, 1e-12) for right in (hits, passes)]
    return (halves[0] + halves[1]) / 2


def best_threshold(scores: Floats, toxic: Mask, weights: Floats) -> float:
    """The middle of the thresholds whose macro-F1 is as good as the best. Scores from it up are toxic."""
    values, place = np.unique(scores, return_inverse=True)
    if len(values) < 2:
        return 0.5
    misses, passes = (
        np.cumsum(np.bincount(place, weights * side), dtype=np.float64) for side in (toxic, ~toxic)
    )
    quality = macro_f1(misses[-1] - misses, misses, passes[-1] - passes, passes)[:-1]
    good = np.flatnonzero(quality >= quality.max() - _PLATEAU)
    middle = good[len(good) // 2]
    return float(values[middle] + values[middle + 1]) / 2


def threshold_for(harmless: Floats, rate: float) -> float | None:
    """The lowest at which a new harmless text is flagged with a chance of at most `rate` (split conformal).

    None if there are too few texts to promise that.
    """
    allowed = math.floor(rate * (len(harmless) + 1) + 1e-9) - 1
    if allowed < 0:
        return None
    if allowed >= len(harmless):
        return 0.0
    return float(np.nextafter(np.float32(np.sort(harmless)[-1 - allowed]), np.float32(2)))


Figure = tuple[float, float, float]
"""A value, and the ends of its 95% interval."""


def _kish(units: Integers) -> float:
    """What the observations are worth if those in one unit are copies of one another."""
    return len(units) ** 2 / float((np.bincount(units).astype(np.float64) ** 2).sum())


def _from_influence(value: float, influence: Floats, toxic: Mask, units: Integers) -> Figure:
    """The delta method with clusters, in Wilson's form. As in `Design.mean`, z² worst-case units are added.

    The smaller class limits what is known, so a perfect result on few texts keeps a wide interval.
    """
    least = min(_kish(units[toxic]), _kish(units[~toxic]))
    variance, worst = float((np.bincount(units, influence) ** 2).sum()), value * (1 - value) / least
    size = least * (least + Z**2) / (least * (variance / worst if worst > 1e-12 else 1) + Z**2)
    low, high = wilson(np.array(value), np.array(size))
    return value, min(max(float(low), 0), value), max(min(float(high), 1), value)


def macro_f1_of(is_flagged: Mask, toxic: Mask, units: Integers) -> Figure:
    cell = 2 * ~toxic + ~is_flagged
    counts = np.bincount(cell, minlength=4).astype(np.float64)
    hits, misses, alarms, passes = counts
    errors, rights = misses + alarms, np.array([hits, passes])
    by_right, by_error = errors / (2 * rights + errors) ** 2, -(rights / (2 * rights + errors) ** 2).sum()
    slopes = np.array([by_right[0], by_error, by_error, by_right[1]])
    return _from_influence(float(macro_f1(*counts)), slopes[cell], toxic, units)


def _share_below(values: Floats, others: Floats) -> Floats:
    """Both are sorted. A tie counts as half."""
    below: Floats = (others.searchsorted(values) + others.searchsorted(values, "right")) / (2 * len(others))
    return below


def auroc(scores: Floats, toxic: Mask, units: Integers) -> Figure:
    """With DeLong's placements as the influence of each text."""
    order = np.argsort(scores)
    scores, toxic, units = scores[order], toxic[order], units[order]
    above, below = (
        _share_below(scores[toxic], scores[~toxic]),
        1 - _share_below(scores[~toxic], scores[toxic]),
    )
    value, influence = float(above.mean()), np.empty(len(scores))
    influence[toxic], influence[~toxic] = (above - value) / len(above), (below - value) / len(below)
    return _from_influence(value, influence, toxic, units)


def _rate(is_flagged: Mask, units: Integers) -> Figure:
    value, low, high = Design(np.zeros(len(units), np.int64), units, 1).mean(is_flagged.astype(np.float64))
    return float(value[0]), float(low[0]), float(high[0])


class Cut(NamedTuple):
    """Scores above `at` are flagged. The true quantile is likely to lie between the other two."""

    at: float
    strictest: float
    loosest: float


def cut_at(harmless: Floats, units: Integers, rate: float) -> Cut | None:
    """The threshold that flags `rate` of these texts, or fewer if scores tie. None if they are too few."""
    if rate * len(harmless) < 1 - 1e-9:
        return None
    ranked, allowed = np.sort(harmless)[::-1], math.floor(rate * len(harmless) + 1e-9)
    # How many texts lie above the true quantile is binomial, on as many as the clusters are worth.
    above = (harmless >= ranked[allowed - 1]).astype(np.float64)
    size = min(len(harmless), round(float(Design(np.zeros_like(units), units, 1).effective_size(above)[0])))
    fewest, most = (
        np.searchsorted(bdtr(np.arange(size + 1), size, rate), [0.025, 0.975]) * len(harmless) / size
    )
    ends = np.concatenate([[np.inf], ranked, [-np.inf]])
    return Cut(*ends[[allowed + 1, math.floor(fewest), min(math.ceil(most), len(ranked)) + 1]].tolist())


def flagged_at(cut: Cut, scores: Floats, units: Integers) -> Figure:
    """The interval joins the chance in these texts with that in the threshold (MOVER)."""
    value, low, high = _rate(scores > cut.at, units)
    fewest, most = (float((scores > end).mean()) for end in (cut.strictest, cut.loosest))
    down, up = math.hypot(value - low, value - fewest), math.hypot(high - value, most - value)
    return value, max(value - down, 0), min(value + up, 1)
