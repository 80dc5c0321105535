"""Significance tests. Each gives its statistic and two-sided p, or None where the data cannot bear it.

scipy is imported inside the functions, since it takes longer to load than most runs take to analyse.
"""

import math
from collections.abc import Sequence

import numpy as np

from shijin.stats.intervals import Floats

Outcome = tuple[float, float]

MOST_FOR_EXACT = 200


def _tied(values: Floats) -> Floats:
    """Means that are equal but for rounding noise must tie."""
    return np.round(values, 9)


def friedman(table: Floats) -> Outcome | None:
    """Do the columns differ, with each row a block?"""
    from scipy.stats import friedmanchisquare

    table = _tied(table)
    if not np.ptp(table, axis=1).any():
        return None
    result = friedmanchisquare(*table.T)
    return float(result.statistic), float(result.pvalue)


def wilcoxon(differences: Floats) -> Outcome:
    """The exact signed-rank test, leaving out zeros and keeping ties.

    scipy gets the same p by listing every pattern of signs, which takes half a second for 13 pairs. With
    many pairs the statistic is as good as normal.
    """
    differences = _tied(differences)
    differences = differences[differences != 0]
    _, place, ties = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    doubled_ranks = (2 * np.cumsum(ties) - ties + 1)[place]
    smaller = int(min(doubled_ranks[differences > 0].sum(), doubled_ranks[differences < 0].sum()))
    if len(differences) > MOST_FOR_EXACT:
        spread = float(np.linalg.norm(doubled_ranks.astype(np.float64)))
        return smaller / 2, math.erfc((int(doubled_ranks.sum()) - 2 * smaller) / spread / math.sqrt(2))
    chances = np.ones(1)
    for rank in doubled_ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return smaller / 2, min(1.0, 2 * float(chances[: smaller + 1].sum()))


def mcnemar(gained: int, lost: int) -> Outcome:
    """The exact test on the two kinds of discordant pair."""
    from scipy.special import bdtr

    fewer = min(gained, lost)
    return fewer, min(1.0, 2 * float(bdtr(fewer, gained + lost, 0.5)))


def correlation(method: str, first: Floats, second: Floats) -> Outcome | None:
    """`method` is spearman or pearson."""
    from scipy.stats import pearsonr, spearmanr

    first, second = _tied(first), _tied(second)
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return None
    result = (spearmanr if method == "spearman" else pearsonr)(first, second)
    # scipy's approximation gives 0 for ranks that agree, which three of them do by chance one time in three.
    least = 2 * math.exp(-math.lgamma(len(first) + 1)) if method == "spearman" else 0
    return float(result.statistic), max(float(result.pvalue), least)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]


def bonferroni(p_values: Sequence[float]) -> list[float]:
    return [min(1.0, p * len(p_values)) for p in p_values]
