"""A sheet of drafted items, of which only those that a person has accepted are cases."""

import logging
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from shijin.data.columns import plain
from shijin.data.table import Row, Table
from shijin.errors import InputError
from shijin.text.display import unshield_formula

log = logging.getLogger("shijin")

DECISION = "draft decision"
DRAFT_COLUMNS = (DECISION, "draft screening", "draft risk", "draft note")
_FOR_REVIEWERS = {plain(name) for name in DRAFT_COLUMNS}
_DECISIONS = (
    {"": "undecided"}
    | dict.fromkeys(("accept", "accepted", "yes", "y", "接受", "采用", "通过", "是"), "accepted")
    | dict.fromkeys(("reject", "rejected", "no", "n", "拒绝", "不采用", "不通过", "否"), "rejected")
)


def is_draft_sheet(table: Table) -> bool:
    return plain(DECISION) in map(plain, table.tags)


def _decision(row: Row) -> str:
    written = next((value for tag, value in row.tags.items() if plain(tag) == plain(DECISION)), "")
    if plain(written) not in _DECISIONS:
        raise row.error(f"the {DECISION} is {written[:40]!r}, and must be accept, reject or empty.")
    return _DECISIONS[plain(written)]


def _as_item(row: Row, is_shielded: bool) -> Row:
    read = unshield_formula if is_shielded else str
    return replace(
        row,
        fields={field: read(cell) for field, cell in row.fields.items()},
        turns=list(map(read, row.turns)),
        tags={tag: read(cell) for tag, cell in row.tags.items() if plain(tag) not in _FOR_REVIEWERS},
    )


def accepted_rows(path: Path, table: Table) -> list[Row]:
    decisions = list(map(_decision, table.rows))
    counts = Counter(decisions)
    left_out = f"{counts['rejected']} rejected and {counts['undecided']} undecided"
    if not counts["accepted"]:
        raise InputError(
            f"{path}: no row of this draft is accepted ({left_out}). Read the rows, and write accept in the "
            f"column {DECISION!r} of those to keep."
        )
    if counts["accepted"] < len(decisions):
        log.warning("%s: took the %d accepted rows, and left out %s.", path, counts["accepted"], left_out)
    is_shielded = path.suffix.lower() in (".csv", ".tsv")
    rows = zip(table.rows, decisions, strict=True)
    return [_as_item(row, is_shielded) for row, decision in rows if decision == "accepted"]
