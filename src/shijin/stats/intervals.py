"""95% intervals for rates and bounded means, for many groups at once."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

Z = NormalDist().inv_cdf(0.975)


class Intervals(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def wilson(share: Floats, size: Floats) -> Intervals:
    """The Wilson score interval. `size` need not be whole."""
    pull = Z**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Intervals(share, np.clip(centre - half, 0, share), np.clip(centre + half, share, 1))


class Design:
    """Observations, each in a group and in an independent unit, which several may share.

    The interval is Wilson's on an effective size (Korn and Graubard, 1998): p(1-p) over the variance of
    the mean. With one observation a unit and values of 0 or 1, that size is n.
    """

    def __init__(self, group: Integers, unit: Integers, groups: int) -> None:
        self._group, self._groups = group, groups
        stride = int(unit.max(initial=0)) + 1
        cells, self._cell, self._cell_size = np.unique(
            group * stride + unit, return_inverse=True, return_counts=True
        )
        self._cell_group = cells // stride
        self.n = np.bincount(group, minlength=groups)
        self.units = np.bincount(self._cell_group, minlength=groups)
        self.clustered = self.units < self.n
        self._n = np.maximum(self.n, 1)
        # The size if every unit's observations were copies of one another (Kish): the worst case.
        self._least = self._n**2 / np.maximum(self._by_group(self._cell_size**2), 1)
        self._few_units = np.ones(groups)
        if self.clustered.any():
            from scipy.special import stdtrit  # A fifth of a second, which most runs need not spend.

            t = stdtrit(np.maximum(self._least - 1, 0.1), 0.975)
            self._few_units = np.where(self.clustered, (Z / t) ** 2, 1.0)

    def _by_group(self, per_cell: Floats | Integers) -> Floats:
        return np.bincount(self._cell_group, per_cell, self._groups).astype(np.float64)

    def _average(self, values: Floats) -> Floats:
        return np.bincount(self._group, values, self._groups) / self._n

    def mean(self, values: Floats, lowest: float = 0, highest: float = 1) -> Intervals:
        """Each group's mean of values that lie between known bounds. A rate is a mean of 0s and 1s."""
        shares = (values - lowest) / (highest - lowest)
        share = self._average(shares)
        widest = np.maximum(share * (1 - share), 1e-12)

        # A few imagined observations at the bounds keep identical scores from giving an interval of no width.
        spread = np.where(widest > 1e-12, self._average(shares**2) - share**2, widest)
        independent = widest * self._n * (self._n + Z**2) / (self._n * spread + Z**2 * widest)

        # The cluster-robust variance, with the small-sample correction CR2.
        residual = np.bincount(self._cell, shares - share[self._group], len(self._cell_size))
        others = np.maximum(1 - self._cell_size / self._n[self._cell_group], 1e-12)
        variance = self._by_group(residual**2 / others) / self._n**2
        robust = np.where(widest > 1e-12, widest / np.maximum(variance, 1e-24), 0)
        clustered = np.maximum(np.minimum(robust, independent) * self._few_units, self._least)

        interval = wilson(share, np.where(self.clustered, clustered, independent))
        return Intervals(*(lowest + (highest - lowest) * part for part in interval))
