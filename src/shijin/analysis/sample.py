"""Transcripts that may be pooled, what was measured of each, and estimates for any grouping of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.presets import Bootstrap
from shijin.records import Estimate, Significance
from shijin.stats.bootstrap import bootstrap_means
from shijin.stats.intervals import Design, Floats, Integers, dense
from shijin.stats.significance import mcnemar
from shijin.store import Entry

Mask = NDArray[np.bool_]

LEAST_MODELS = 3


class Method(NamedTuple):
    """How intervals are made."""

    across_models: str = ""
    """A tag whose pooled figures take the models, not the cases, as their units."""
    bootstrap: Bootstrap | None = None
    least_units: int = 10
    """With fewer, a bootstrap covers too little, and the default interval stands in."""
    least_changed: int = 0
    """The same, for units whose total is not zero."""
    by_item: bool = False


class Factor(NamedTuple):
    """A key to group by. Each transcript's code is its value's place in `levels`, or -1 if it has none."""

    levels: list[str]
    codes: Integers


class Measure(NamedTuple):
    name: str
    values: Floats
    """One for each transcript. A bootstrap needs whole numbers."""
    lowest: float = 0
    highest: float = 1
    reach: tuple[Floats, Floats] | None = None
    """The least and the most that each open outcome could be, where that is less than the whole scale."""

    def extremes(self, is_open: Mask) -> list[Floats]:
        return [np.where(is_open, end, self.values) for end in self.reach or (self.lowest, self.highest)]

    def minus(self, other: Measure, are_open: tuple[Mask, Mask] | None = None) -> Measure:
        """`are_open` is for each side. A known side limits what the difference could be."""
        span, reach = self.highest - self.lowest, None
        if are_open:
            own, others = self.extremes(are_open[0]), other.extremes(are_open[1])
            reach = own[0] - others[1], own[1] - others[0]
        return Measure(f"delta:{self.name}", self.values - other.values, -span, span, reach)


def _values_of(entries: Sequence[Entry], key: str) -> list[str]:
    if key == "seed":
        return [entry.case.seed or entry.case.id for entry in entries]
    if key == "model":
        return [entry.model for entry in entries]
    if key in ("form", "cluster"):
        return [getattr(entry.case, key) for entry in entries]
    return [entry.case.tags.get(key, "") for entry in entries]


def factor(values: Sequence[str]) -> Factor:
    place = defaultdict(count().__next__, {"": -1})
    codes = np.fromiter(map(place.__getitem__, values), np.int64, len(values))
    return Factor(list(place)[1:], codes)


def groups_of(
    keys: Sequence[str], factors: Sequence[Factor], size: int
) -> tuple[list[dict[str, str]], Integers, Integers]:
    """Each combination of values that occurs, the rows that have every key, and each row's combination."""
    combined, has_all = np.zeros(size, dtype=np.int64), np.ones(size, dtype=bool)
    for levels, codes in factors:
        combined = combined * len(levels) + codes
        has_all &= codes >= 0
    rows = np.flatnonzero(has_all)
    found, group = dense(combined[rows])
    places = np.unravel_index(found, [len(levels) for levels, _ in factors]) if factors and len(rows) else ()
    names = [
        {key: levels[codes[number]] for key, (levels, _), codes in zip(keys, factors, places, strict=True)}
        for number in range(len(found))
    ]
    return names, rows, group


class Sample:
    """Where `is_known` is false a transcript is missing. Where `is_open`, its outcome could be anything."""

    def __init__(
        self,
        group: dict[str, str],
        entries: Sequence[Entry],
        measures: Sequence[Measure],
        is_known: Mask,
        is_open: Mask,
        method: Method,
    ) -> None:
        self.group, self.entries, self.measures = group, entries, measures
        self.is_known, self.is_open, self.method = is_known, is_open, method
        self._factors: dict[str, Factor] = {}

    def measuring(self, measures: Sequence[Measure]) -> Sample:
        other = copy(self)
        other.measures, other.units = measures, self.units
        return other

    def factor(self, key: str) -> Factor:
        if key not in self._factors:
            self._factors[key] = factor(_values_of(self.entries, key))
        return self._factors[key]

    @cached_property
    def units(self) -> Integers:
        return factor([entry.case.unit for entry in self.entries]).codes

    def are_alike(self, key: str, other: str) -> bool:
        """Whether two keys divide the transcripts in the same way, as a code and its name do."""
        return np.array_equal(self.factor(key).codes, self.factor(other).codes)

    def _units_for(self, keys: Sequence[str]) -> tuple[Integers, str]:
        models = self.factor("model")
        if self.method.across_models in keys and "model" not in keys and len(models.levels) >= LEAST_MODELS:
            return models.codes, "models"
        # A figure for one cluster is about the items in it.
        if self.method.by_item or any(key != "model" and self.are_alike(key, "cluster") for key in keys):
            return self.factor("seed").codes, "items"
        return self.units, "units"

    def by_model_and(self, *keys: str) -> list[Estimate]:
        """For each model, and for all of them pooled if there are several."""
        return self.by("model", *keys) + (self.by(*keys) if len(self.factor("model").levels) > 1 else [])

    def groups(self, keys: Sequence[str]) -> tuple[list[dict[str, str]], Integers, Integers]:
        names, rows, group = groups_of(keys, [self.factor(key) for key in keys], len(self.is_known))
        return [name | self.group for name in names], rows, group

    def mcnemar_by(self, *keys: str) -> Iterator[Significance]:
        """For paired differences. Those in one unit are not independent, so its net change counts."""
        names, rows, group = self.groups(keys)
        known = self.is_known[rows]
        design = Design(group[known], self.units[rows][known], len(names))
        for measure in self.measures:
            of_unit, nets, _ = design.by_unit(measure.values[rows][known])
            up, down = (
                np.bincount(of_unit[side], minlength=len(names)).tolist() for side in (nets > 0, nets < 0)
            )
            for name, gained, lost, units in zip(names, up, down, design.units.tolist(), strict=True):
                if units:
                    statistic, p = mcnemar(gained, lost)
                    yield Significance(
                        "mcnemar", measure.name.removeprefix("delta:"), name, statistic, p, p, units
                    )

    def by(self, *keys: str) -> list[Estimate]:
        names, rows, group = self.groups(keys)
        if not names:
            return []
        is_known, is_open = self.is_known[rows], self.is_open[rows]
        units, unit_name = self._units_for(keys)
        design = Design(group[is_known], units[rows][is_known], len(names))
        sizes, missing = design.n.tolist(), (np.bincount(group) - design.n).tolist()
        unknown, could_count = np.bincount(group, is_open), is_known | is_open
        whole = Design(group[could_count], units[rows][could_count], len(names)) if is_open.any() else design
        estimates = []
        for measure in self.measures:
            values, bounds = measure.values[rows], (measure.lowest, measure.highest)
            figures = self._figures(design, measure._replace(values=values[is_known]), unit_name)
            extremes = [[0.0] * 4] * len(names)
            if is_open.any():
                least, most = (
                    whole.mean(end[rows][could_count], *bounds) for end in measure.extremes(self.is_open)
                )
                extremes = np.column_stack([least.value, most.value, least.low, most.high]).tolist()
            for name, (value, low, high, method), n, lacking, unsure, (*span, lowest, highest) in zip(
                names, figures, sizes, missing, unknown.tolist(), extremes, strict=True
            ):
                widest = None
                if low is not None and high is not None and (unsure or lacking):
                    widest = (min(low, lowest), max(high, highest)) if unsure else (low, high)
                possible = (span[0], span[1]) if unsure else None
                estimates.append(
                    Estimate(measure.name, name, value, low, high, n, lacking, method, possible, widest)
                )
        return estimates

    def _figures(
        self, design: Design, measure: Measure, unit_name: str
    ) -> list[tuple[float | None, float | None, float | None, str]]:
        """Each group's value, interval and method."""
        usual = np.column_stack(design.mean(measure.values, measure.lowest, measure.highest)).tolist()
        bootstrap, resampled = self.method.bootstrap, [(0.0, 0.0)] * len(usual)
        if bootstrap:
            group, totals, sizes = design.by_unit(measure.values)
            changed = np.bincount(group, totals != 0, len(usual))
            enough = ((design.units >= self.method.least_units) & (changed >= self.method.least_changed))[
                group
            ]
            resampled = bootstrap_means(
                group[enough], totals[enough], sizes[enough], len(usual), bootstrap.draws, bootstrap.seed
            )
        independent = "wilson" if (measure.lowest, measure.highest) == (0, 1) else "effective size"
        figures: list[tuple[float | None, float | None, float | None, str]] = []
        for (value, low, high), ends, n, units in zip(
            usual, resampled, design.n.tolist(), design.units.tolist(), strict=True
        ):
            if not n:
                figures.append((None, None, None, "no labels"))
            elif bootstrap and ends[0] < ends[1]:
                figures.append((value, *ends, f"bootstrap of {units} {unit_name}, {bootstrap.draws} draws"))
            else:
                figures.append(
                    (
                        value,
                        low,
                        high,
                        f"effective size, clustered in {units} {unit_name}" if units < n else independent,
                    )
                )
        return figures
