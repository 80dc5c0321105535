"""Make one number of the weights along a text: their damped sum, and a share of their highest peak."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import Integers

Numbers = NDArray[Any]

PEAK_WIDTH = 3


def highest(values: Numbers, starts: Integers, widths: Integers) -> Numbers:
    """Of each stretch. The stretches are in order, and what an empty one gets means nothing."""
    bounds = np.column_stack([starts, starts + widths.clip(1)]).ravel()
    return np.maximum.reduceat(values, bounds[bounds < len(values)])[::2]


def first_at(values: Numbers, wanted: Numbers, starts: Integers) -> Integers:
    """Where each wanted value first stands, in stretches that lie end to end."""
    places = np.flatnonzero(values == np.repeat(wanted, np.diff(starts, append=len(values))))
    return places[np.searchsorted(places, starts)]


def heights_of(weights: Numbers) -> Numbers:
    """At each place, the sum of a peak's width of weights from there on."""
    heights = weights.copy()
    for ahead in range(1, PEAK_WIDTH):
        heights[:-ahead] += weights[ahead:]
    return heights


def _sliding(operation: np.ufunc, values: Numbers, width: int) -> Numbers:
    """Over the `width` values from each place on, by doubling. For a sum, it must be a power of two."""
    done = 1
    while step := min(done, width - done):
        doubled = np.empty_like(values)
        doubled[-step:] = values[-step:]
        operation(values[:-step], values[step:], out=doubled[:-step])
        values, done = doubled, done + step
    return values


class Pooling(NamedTuple):
    damping: float
    """The sum is divided by the number of places to this power."""
    peak: float
    """What the peak counts for. It lets one insult stand out from many harmless words."""

    def of_texts(self, weights: Numbers, heights: Numbers, starts: Integers, sizes: Integers) -> Numbers:
        """The evidence of texts that lie end to end."""
        sums = np.add.reduceat(weights, starts, dtype=np.int32 if weights.dtype == np.int16 else None)
        peaks = highest(heights, starts, sizes - PEAK_WIDTH + 1)
        evidence: Numbers = sums / sizes**self.damping + self.peak * peaks
        return evidence

    def of_windows(self, weights: Numbers, heights: Numbers, width: int) -> Numbers:
        """The evidence of the window that starts at each place."""
        peaks = _sliding(np.maximum, heights, width - PEAK_WIDTH + 1)
        evidence: Numbers = np.multiply(_sliding(np.add, weights, width), width**-self.damping, dtype="f4")
        evidence += np.multiply(peaks, self.peak, dtype="f4")
        return evidence

    def worth(self, heights: Numbers, starts: Integers, sizes: Integers) -> Numbers:
        """How many times each weight counts in `of_texts`."""
        peaks = first_at(heights, highest(heights, starts, sizes - PEAK_WIDTH + 1), starts)
        worth = np.repeat(sizes**-self.damping, sizes)
        worth[peaks[sizes >= PEAK_WIDTH, None] + np.arange(PEAK_WIDTH)] += self.peak
        return worth
