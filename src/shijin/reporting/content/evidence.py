"""How firmly a difference may be stated. The worst of many groups looks bad by chance, so each claim is
adjusted, by Bonferroni's method, for all that could have been made in its place."""

import math
from collections.abc import Iterable, Sequence

from shijin.records import Estimate
from shijin.stats.intervals import Z

LEVEL = 0.05
MOST_LEVELS = 150


def measured(estimates: Iterable[Estimate | None]) -> list[Estimate]:
    return [one for one in estimates if one and one.value is not None]


def worst_first(estimates: Iterable[Estimate], direction: int) -> list[Estimate]:
    """`direction` is -1 if more is better."""
    return sorted(estimates, key=lambda one: math.inf if one.value is None else -(direction or 1) * one.value)


def _error(one: Estimate, side: float) -> float:
    """The standard error that the interval implies, above the value or below it."""
    return abs(((one.high if side > 0 else one.low) or 0) - (one.value or 0)) / Z


def _is_clear(gap: float, error: float, claims: float) -> bool:
    return gap > 0 and error > 0 and claims * math.erfc(gap / error / math.sqrt(2)) < LEVEL


def clear_changes(changes: Sequence[Estimate], direction: int) -> list[Estimate]:
    """The paired changes that clearly go in this direction, the largest first."""
    return [
        one
        for one in worst_first(measured(changes), direction)
        if _is_clear(direction * (one.value or 0), _error(one, -direction), len(changes))
    ]


def standing_out(levels: Sequence[Estimate], direction: int) -> list[tuple[Estimate, int]]:
    """The levels that are clearly worse than some others, and than how many. The clearest comes first."""
    ranked, way = worst_first(measured(levels), direction), direction or 1
    found = []
    for place, one in enumerate(ranked):
        better = sum(
            _is_clear(
                way * ((one.value or 0) - (other.value or 0)),
                math.hypot(_error(one, -way), _error(other, way)),
                math.comb(len(ranked), 2),
            )
            for other in ranked[place + 1 :]
        )
        found += [(one, better)] * bool(better)
    return sorted(found, key=lambda pair: -pair[1])
