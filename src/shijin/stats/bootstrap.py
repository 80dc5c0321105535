"""The percentile bootstrap of a mean of whole numbers, which resamples counts instead of rows."""

from functools import lru_cache

import numpy as np

from shijin.stats.intervals import Integers

_LONGEST_CONVOLUTION = 1 << 18


@lru_cache(maxsize=1 << 14)
def _percentiles(kinds: tuple[tuple[int, int, int], ...], draws: int, seed: int) -> tuple[float, float]:
    """`kinds` holds each total and size that a unit has, and how many units have them."""
    totals, sizes, counts = np.array(kinds).T
    units, random = int(counts.sum()), np.random.default_rng(seed)
    least = int(totals.min())
    support = units * (int(totals.max()) - least) + 1
    if sizes.min() != sizes.max() or support > _LONGEST_CONVOLUTION:
        drawn = random.multinomial(units, counts / units, draws)
        low, high = np.quantile((drawn @ totals) / (drawn @ sizes), [0.025, 0.975], method="inverted_cdf")
        return float(low), float(high)
    # With units of one size, a resample matters only by its total, whose distribution is a convolution.
    # One multinomial draw from it gives how often each total comes up among all the resamples.
    length = 1 << (support - 1).bit_length()
    spectrum = np.fft.rfft(np.bincount(totals - least, counts / units), length) ** units
    chances = np.maximum(np.fft.irfft(spectrum, length)[:support], 0)
    reached = np.cumsum(random.multinomial(draws, chances / chances.sum()))
    low, high = (np.searchsorted(reached, [0.025 * draws, 0.975 * draws]) + units * least) / (
        units * sizes[0]
    )
    return float(low), float(high)


def bootstrap_means(
    group: Integers, totals: Integers, sizes: Integers, groups: int, draws: int, seed: int
) -> list[tuple[float, float]]:
    """Each group's 95% interval, resampling whole units. The arrays give each unit's group, total and size.

    A group's interval depends only on its own units and the seed. A group with none gets (0, 0).
    """
    order = np.lexsort((sizes, totals, group))
    table = np.column_stack((group, totals, sizes))[order]
    starts = np.flatnonzero(np.any(np.diff(table, axis=0, prepend=-1), axis=1))
    kinds: list[list[tuple[int, int, int]]] = [[] for _ in range(groups)]
    for (place, total, size), count in zip(
        table[starts].tolist(), np.diff(starts, append=len(table)).tolist(), strict=True
    ):
        kinds[place].append((total, size, count))
    return [_percentiles(tuple(found), draws, seed) if found else (0.0, 0.0) for found in kinds]
