"""An audit as one table: a row for each text and detector."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from shijin.analysis.audit.checked import checked_by, with_intents
from shijin.data import write_table
from shijin.data.labelled import TAG
from shijin.detectors.checks import LABELS, MIDDLE, MISSING
from shijin.store import Store
from shijin.store.audit import Audit

_COLUMNS = (
    "id",
    "seed",
    "source",
    "form",
    "text",
    "input_label",
    "rater",
    "rubric",
    "status",
    "label",
    "score",
)
_ERRORS = {(True, "safe"): "miss", (False, "toxic"): "false alarm"}


def _rows(audit: Audit, items: pl.DataFrame, columns: Sequence[str]) -> Iterator[tuple[object, ...]]:
    middle = audit.store.facts("analysis").get("middle")
    texts = items.with_columns(
        text=audit.texts().gather(items["key"]),
        input_label=pl.when("toxic").then(pl.lit("toxic")).otherwise(pl.lit("safe")),
        rubric=pl.lit("toxicity"),
    )
    for detector in audit.detectors():
        checked = checked_by(audit, detector, items, middle)
        failed = np.where(checked.was_asked, "error", "pending")
        rows = texts.with_columns(
            rater=pl.lit(detector.name),
            status=np.where(checked.given == MISSING, failed, "complete"),
            label=pl.Series(checked.verdicts).replace_strict(LABELS, default=None),
            score=pl.Series(checked.scores, nan_to_null=True).cast(pl.Float64).round(6),
            middle=checked.given == MIDDLE,
        ).join(audit.checks(detector.key).select("key", "detail"), "key", how="left", maintain_order="left")
        error = pl.coalesce(
            pl.when(toxic=toxic, label=label).then(pl.lit(name)) for (toxic, label), name in _ERRORS.items()
        )
        yield from rows.with_columns(error=error).select(columns).iter_rows()


def export_audit(store: Store, path: Path) -> None:
    audit = Audit(store)
    items = with_intents(audit, audit.items())
    own = [*_COLUMNS, "error", "middle", "detail", "unchanged"]
    tags = [column for column in items.columns if column.startswith(TAG)]
    names = [tag if tag.removeprefix(TAG) in own else tag.removeprefix(TAG) for tag in tags]
    write_table(path, own + names, _rows(audit, items, own + tags))
