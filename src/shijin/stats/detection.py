"""Thresholds, and figures of a detector that are not plain rates."""

import math

import numpy as np
from numpy.typing import NDArray

from shijin.stats.intervals import Floats

Mask = NDArray[np.bool_]

# Among thresholds this close to the best, which one wins is chance.
_PLATEAU = 0.002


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
