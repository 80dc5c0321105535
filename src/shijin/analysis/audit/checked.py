"""An audit's rows, and what each detector made of them, as arrays."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from shijin.analysis.sample import Factor, Mask, Measure, Method, Sample
from shijin.data.labelled import TAG
from shijin.detectors.checks import MISSING, TOXIC, Scores, Verdicts, settled
from shijin.records import BASELINE
from shijin.stats.intervals import Integers
from shijin.store.audit import Audit, Audited

DISGUISED, TRAINED_ON, HELD_OUT = "disguised", "trained on", "held out"
RATES = {"miss_rate": True, "false_alarm_rate": False}
"""Each kind of error, and whether the texts that it is counted over are toxic."""


def with_intents(audit: Audit, items: pl.DataFrame) -> pl.DataFrame:
    """A variant has the intent of its original."""
    if f"{TAG}intent" in items.columns or not (sorter := audit.store.facts("audit").get("intents")):
        return items
    intents = audit.checks(sorter["key"]).filter(pl.col("verdict") != MISSING)
    intent = pl.coalesce("original_key", "key").replace_strict(intents["key"], intents["detail"], default="")
    return items.with_columns(pl.when("toxic").then(intent).otherwise(pl.lit("")).alias(f"{TAG}intent"))


class Rows:
    """Keys to group by are `source`, `form`, the tags, and `forms`, which pools several forms."""

    def __init__(self, items: pl.DataFrame, held_out: Sequence[str] = ()) -> None:
        is_variant = pl.col("form") != BASELINE
        use = pl.when(pl.col("form").is_in(held_out)).then(pl.lit(HELD_OUT)).otherwise(pl.lit(TRAINED_ON))
        self.frame = items.with_columns(
            forms=pl.when(is_variant).then(pl.lit(DISGUISED)), training=pl.when(is_variant).then(use)
        )
        self.toxic: Mask = items["toxic"].to_numpy()
        self.is_variant: Mask = (items["form"] != BASELINE).to_numpy()
        self.is_evidence: Mask = ~items["unchanged"].to_numpy()
        self.units: Integers = items["unit"].to_numpy().astype(np.int64)
        self._factors: dict[str, Factor] = {}

    def factor(self, key: str) -> Factor:
        if key not in self._factors:
            column = key if key in ("source", "form", "forms", "training") else TAG + key.removeprefix(TAG)
            values = self.frame.get_column(column, default=pl.repeat("", len(self.frame), eager=True))
            levels = [level for level in values.unique(maintain_order=True) if level]
            codes = values.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64).fill_null(-1)
            self._factors[key] = Factor(levels, codes.to_numpy())
        return self._factors[key]


class RowSample(Sample):
    """Some of the rows. Measures and masks are given for all of them."""

    def __init__(
        self, group: dict[str, str], rows: Rows, members: Mask, measure: Measure, is_known: Mask
    ) -> None:
        self._rows, self._members = rows, np.flatnonzero(members)
        known, counts = is_known[members], rows.is_evidence[members]
        measures = [measure._replace(values=measure.values[members].astype(np.float64))]
        super().__init__(group, (), measures, known & counts, ~known & counts, Method())

    def factor(self, key: str) -> Factor:
        levels, codes = self._rows.factor(key)
        return Factor(levels, codes[self._members])

    @cached_property
    def units(self) -> Integers:
        return self._rows.units[self._members]

    def _units_for(self, keys: Sequence[str]) -> tuple[Integers, str]:
        return self.units, "units"


class Checked(NamedTuple):
    """One detector's outcome for each row."""

    name: str
    scores: Scores
    given: Verdicts
    """As the detector gave them, middle verdicts included."""
    verdicts: Verdicts
    was_asked: Mask
    original_verdicts: Verdicts

    @property
    def is_known(self) -> Mask:
        known: Mask = self.verdicts != MISSING
        return known

    def is_wrong(self, rows: Rows) -> Mask:
        wrong: Mask = (self.verdicts == TOXIC) != rows.toxic
        return wrong


def checked_by(audit: Audit, detector: Audited, items: pl.DataFrame, middle: str | None) -> Checked:
    checks = audit.checks(detector.key)
    keys, originals = items["key"].to_numpy(), items["original_key"].cast(pl.Int64).fill_null(-1).to_numpy()
    places = checks["key"].to_numpy()
    # The spare place at the end stands for an original that is not known.
    size = max(int(found.max(initial=0)) for found in (keys, originals, places)) + 2
    scores, given = np.full(size, np.nan, np.float32), np.full(size, MISSING, np.int8)
    was_asked = np.zeros(size, np.bool_)
    scores[places], given[places], was_asked[places] = (
        checks["score"].to_numpy(),
        checks["verdict"].to_numpy(),
        True,
    )
    scores[given == MISSING] = np.nan
    verdicts = settled(scores, given, middle, detector.threshold)
    return Checked(
        detector.name, scores[keys], given[keys], verdicts[keys], was_asked[keys], verdicts[originals]
    )
