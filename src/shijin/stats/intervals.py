"""95% intervals for rates and bounded means, for many groups at once."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

Z = NormalDist().inv_cdf(0.975)
_TINY = 1e-12


class Intervals(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def wilson(share: Floats, size: Floats) -> tuple[Floats, Floats]:
    """The Wilson score interval. `size` need not be whole."""
    pull = Z**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return centre - half, centre + half


def agresti_coull(share: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Wilson's centre with a little more width near 0 and 1, where an estimated size is least sure."""
    centre = (share * size + Z**2 / 2) / (size + Z**2)
    half = Z * np.sqrt(centre * (1 - centre) / (size + Z**2))
    return centre - half, centre + half


def dense(codes: Integers) -> tuple[Integers, Integers]:
    """The distinct codes in order, and the place of each code among them."""
    if codes.max(initial=0) > 16 * len(codes):
        return np.unique(codes, return_inverse=True)
    # Counting is several times faster than sorting, while the codes are not sparse.
    is_used = np.bincount(codes) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[codes]


class Design:
    """Observations, each in a group and in an independent unit, which several may share."""

    def __init__(self, group: Integers, unit: Integers, groups: int) -> None:
        self._group, self._groups = group, groups
        stride = int(unit.max(initial=0)) + 1
        cells, self._cell = dense(group * stride + unit)
        cell_size = np.bincount(self._cell)
        self._cell_group = cells // stride
        self.n = np.bincount(group, minlength=groups)
        self.units = np.bincount(self._cell_group, minlength=groups)
        self._n = np.maximum(self.n, 1)
        self._outside_cell = np.maximum(1 - cell_size / self._n[self._cell_group], _TINY)
        # Kish's size: what the units are worth if the observations in each are copies of one another.
        self.least = self._n**2 / np.maximum(np.bincount(self._cell_group, cell_size**2, groups), 1)

    def by_unit(self, values: Floats) -> tuple[Integers, Integers, Integers]:
        """Each unit's group, total of whole values, and size."""
        totals = np.bincount(self._cell, values, len(self._cell_group)).astype(np.int64)
        return self._cell_group, totals, np.bincount(self._cell, minlength=len(totals))

    def _average(self, values: Floats) -> Floats:
        return np.bincount(self._group, values, self._groups) / self._n

    def effective_size(self, shares: Floats) -> Floats:
        """How many independent 0s and 1s would pin each group's mean of values in [0, 1] as closely.

        With the mean p, the worst case is that each unit lies wholly at 0 or 1: the variance is then
        p(1-p)/G for G units. That is exactly the case of a rate over independent observations. Where the
        cluster-robust variance (CR2) is only a share r of the worst, the size is G(G + z²)/(Gr + z²), as if
        z² worst-case units had been seen too. So few units, or identical scores, cannot give a large one.
        """
        share, least = self._average(shares), self.least
        residual = np.bincount(self._cell, shares - share[self._group], len(self._cell_group))
        robust = np.bincount(self._cell_group, residual**2 / self._outside_cell, self._groups) / self._n**2
        independent = (self._average(shares**2) - share**2) / self._n
        worst = share * (1 - share) / least
        can_tell = (worst > _TINY) & (self.units > 1)
        ratio = np.where(can_tell, np.maximum(robust, independent) / np.maximum(worst, _TINY), 1)
        size: Floats = least * (least + Z**2) / (least * np.clip(ratio, 0, 1) + Z**2)
        return size

    def mean(self, values: Floats, lowest: float = 0, highest: float = 1) -> Intervals:
        """Each group's mean of values between known bounds. A rate is a mean of 0s and 1s."""
        shares = (values - lowest) / (highest - lowest)
        share, size, least = self._average(shares), self.effective_size(shares), self.least
        (low, high), (widest_low, widest_high) = agresti_coull(share, size), wilson(share, least)
        low, high = (
            np.clip(np.maximum(low, widest_low), 0, share),
            np.clip(np.minimum(high, widest_high), share, 1),
        )
        return Intervals(*(lowest + (highest - lowest) * part for part in (share, low, high)))


def contrast(weights: Floats, parts: Intervals) -> tuple[float, float, float]:
    """A weighted sum of independent estimates, with its interval recovered from theirs (MOVER)."""
    down, up = weights * (parts.value - parts.low), weights * (parts.high - parts.value)
    value = float(np.sum(weights * parts.value))
    below, above = np.where(weights > 0, down, up), np.where(weights > 0, up, down)
    return value, value - float(np.linalg.norm(below)), value + float(np.linalg.norm(above))
