"""Make one number of the weights along a window: their damped sum, and a share of their highest peak."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import Integers

Numbers = NDArray[Any]

PEAK_WIDTH = 3


def _over(operation: np.ufunc, values: Numbers, starts: Integers, widths: Integers) -> Numbers:
    bounds = np.column_stack([starts, starts + widths]).ravel()
    return operation.reduceat(
        values, bounds[: -1 if bounds[-1] == len(values) else None], dtype=values.dtype
    )[::2]


def _heights(weights: Numbers) -> Numbers:
    """At each place, the sum of a peak's width of weights from there on."""
    heights = weights.copy()
    for ahead in range(1, PEAK_WIDTH):
        heights[:-ahead] += weights[ahead:]
    return heights


class Pooling(NamedTuple):
    damping: float
    """The sum is divided by the window's width to this power."""
    peak: float
    """What the peak counts for. It lets one insult stand out from many harmless words."""

    def evidence(self, weights: Numbers, starts: Integers, widths: Integers) -> Numbers:
        """For each window. They are in order, and may overlap."""
        peaks = _over(np.maximum, _heights(weights), starts, widths - PEAK_WIDTH + 1)
        evidence: Numbers = _over(np.add, weights, starts, widths) / widths**self.damping + self.peak * peaks
        return evidence

    def worth(self, weights: Numbers, starts: Integers, widths: Integers) -> Numbers:
        """How many times each weight counts in the evidence, for windows that lie end to end."""
        heights = _heights(weights)
        peaks = _over(np.maximum, heights, starts, widths - PEAK_WIDTH + 1)
        tops = np.flatnonzero(heights == np.repeat(peaks, widths))
        firsts = tops[np.searchsorted(tops, starts[widths >= PEAK_WIDTH])]
        worth = np.repeat(widths**-self.damping, widths)
        worth[firsts[:, None] + np.arange(PEAK_WIDTH)] += self.peak
        return worth
