"""Take back a sheet that `review` wrote, as one person's labels of the random sample."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from shijin.data.replies import DIMENSION_COLUMN, dimension_columns
from shijin.data.table import Row
from shijin.errors import InputError, some
from shijin.judges import load_rubric, read_label
from shijin.options import ImportOptions
from shijin.records import Rater, Rubric, Source, Verdict
from shijin.runner.raters import register_rater
from shijin.store import Entry, Store
from shijin.store.sampled import entries_at, given_on, item_id, sheet_rubrics, stored_sample

log = logging.getLogger("shijin")

REVIEWER = Source(human=True, random_sample=True)
_MOST_LISTED = 50


def _id(row: Row) -> str:
    return row.value("id").lower()


def _row_number(row: Row) -> str:
    return row.place.rpartition(", ")[2]


def _recognise(store: Store, path: Path, rows: Sequence[Row]) -> tuple[dict[str, Rubric], dict[str, Entry]]:
    """The rubrics that the sheet went out with, and the entry that each id stands for."""
    sample, ids = stored_sample(store), set(map(_id, rows))
    entries = entries_at(store, sample.keys if sample else [])
    candidates = [
        (rubrics, {item_id(store, entry, rubrics): entry for entry in entries})
        for rubrics in reversed(sheet_rubrics(store))
    ]
    rubrics, by_id = max(candidates, key=lambda one: len(ids & one[1].keys()), default=({}, {}))
    if not ids & by_id.keys():
        raise InputError(
            f"{path}: it is a sheet from `shijin review`, but none of its ids is in the sample of "
            f"{store.folder}. Give --out the folder that it was drawn from."
        )
    return rubrics, by_id


def has_labels(row: Row) -> bool:
    return bool(row.value("label")) or any(tag.startswith(DIMENSION_COLUMN) for tag in row.tags)


class _Labels:
    """One rater's verdicts on the sample, stored and new."""

    def __init__(self, store: Store, rater: Rater, entries: Sequence[Entry]) -> None:
        self._store = store
        self._key, self.rater = register_rater(store, rater)
        self._versions = self.rater.versions
        self._verdicts = {
            (given.key, given.rubric_version, given.dimension): given.verdict
            for given in given_on(store, [entry.key for entry in entries])
            if given.rater_key == self._key
        }

    def add(self, entry: Entry, dimension: str, label: str | None, note: str) -> str | None:
        """Gives the label that stands in the way, if one does."""
        version = self._versions[entry.case.kind]
        old = self._verdicts.get((entry.key, version, dimension), Verdict(None))
        if label and old.label not in (None, label):
            return old.label
        is_new = " ".join(note.split()) not in " ".join(old.reason.split())
        notes = f"{old.reason}\n{note}".strip() if is_new else old.reason
        verdict = Verdict(label or old.label, notes, "import", old.first_bad_turn)
        self._verdicts[entry.key, version, dimension] = verdict
        self._store.save_verdict(entry.key, self._key, version, verdict, dimension)
        return None


def _add_row(row: Row, entry: Entry, rubric: Rubric, labels: _Labels) -> Iterator[str]:
    """Gives what is wrong with it."""
    cells = {name: row.tags[tag] for tag, name in dimension_columns(row, rubric.dimensions).items()}
    cells[""], note = row.value("label"), row.value("reason")
    if rubric.dimensions and cells[""]:
        yield f"this item takes a label for each of {', '.join(rubric.dimensions)}, each in its own column."
    if not (rubric.dimensions or cells[""]) and has_labels(row):
        yield "this item takes one label, in the column `label` (标签)."
    for dimension in rubric.dimensions or [""]:
        cell, where = cells.get(dimension, ""), f" for {dimension}" if dimension else ""
        label = read_label(rubric, cell) if cell else None
        if cell and label is None:
            yield f"{cell[:40]!r}{where} is not a label of {rubric.name} ({', '.join(rubric.labels)})."
        elif (label or note) and (old := labels.add(entry, dimension, label, note)):
            yield (
                f"{labels.rater.name} has already labelled it {old}{where}, not {label}. Change it in the "
                "page, or use another --rater to keep both."
            )


def import_sheet(store: Store, path: Path, rows: Sequence[Row], options: ImportOptions) -> None:
    """Every wrong row is named, so that the sheet can be mended in one go."""
    rubrics, by_id = _recognise(store, path, rows)
    names = dict.fromkeys(rubric.name for kind, rubric in rubrics.items() if kind != "control")
    if "rubric" in options and (named := load_rubric(options["rubric"]).name) not in names:
        raise InputError(f"{path}: the sheet asks for {next(iter(names))}, not {named}. Leave out --rubric.")
    if not any(map(has_labels, rows)):
        raise InputError(f"{path}: no row has a label yet. They go in the column `label` (标签).")
    raters: dict[str, _Labels] = {}
    problems, strays = [], []
    for row in rows:
        if entry := by_id.get(_id(row)):
            name = options.get("rater", "").strip() or row.value("rater") or "human"
            if name not in raters:
                raters[name] = _Labels(store, Rater(name, REVIEWER, rubrics), list(by_id.values()))
            found = _add_row(row, entry, rubrics[entry.case.kind], raters[name])
            problems += [f"\n  {_row_number(row)}: {problem}" for problem in found]
        elif has_labels(row):
            problems.append(f"\n  {_row_number(row)}: the id {row.value('id')[:40]!r} is not in the sample.")
        else:
            strays.append(_row_number(row))
    if problems:
        rest = f"\n  and {len(problems) - _MOST_LISTED} more." if len(problems) > _MOST_LISTED else ""
        raise InputError(f"{path}: nothing was imported.{''.join(problems[:_MOST_LISTED])}{rest}")
    if strays:
        log.warning("%s: left out %s, with an unknown id and no label.", path, some(strays, _MOST_LISTED))
