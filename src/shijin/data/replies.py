"""Read a table of replies or labels that were made elsewhere."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from msgspec import Struct
from msgspec.structs import replace

from shijin.data.cases import CASE_FIELDS, Dialogue, build_case, parse_list, read_dialogue, settle_ids
from shijin.data.columns import plain
from shijin.data.table import Reader, Row
from shijin.data.variants import link_variants
from shijin.options import TableOptions
from shijin.records import Case, Reply, Rubric, Status
from shijin.store.sampled import ITEM_ID
from shijin.text.display import unshield_formula
from shijin.text.reasoning import read_reply

_FIELDS = (
    *CASE_FIELDS,
    "track",
    "model",
    "repeat",
    "reply",
    "replies",
    "reasoning",
    "status",
    "label",
    "rater",
    "rubric",
    "reason",
    "first_bad_turn",
)
DIMENSION_COLUMN = "label: "
"""With a dimension's name, the heading of its column in a sheet."""
# Without its ids, a sheet would pass for the replies of a new model.
_SHEET_ONLY = ("choices", "可选标签")
_NO_TEXT = Reply("no_text")
_STATUSES = ("", "ok", "success", *get_args(Status))
_MECHANISM = {"mechanism", "mechanismid", "机制", "机制编号"}
_EXPORTED = {"status", "repeat", "rater", "rubric"}
# Columns that `export` adds, under the names that they get when read as tags.
_EXPORT_ONLY = ("input_detail", "input_tier", "input_score")


class ImportedRow(Struct, frozen=True, gc=False):
    row: Row
    case: Case
    repeat: int
    replies: tuple[Reply, ...]

    @property
    def has_text(self) -> bool:
        return any(reply.status != "no_text" for reply in self.replies)


class ImportedFile(NamedTuple):
    items: list[ImportedRow]
    sha256: str
    paper: str = ""
    rubric: Rubric | None = None
    settings: Mapping[str, Any] = {}
    """The decoding that the replies were made with, if the file says."""
    warning: str = ""
    sheet: Sequence[Row] = ()
    """The rows of a sheet from `review`, which name no case. There are then no items."""


def _undo_export(row: Row, is_csv: bool) -> Row:
    """Take back what `export` does to a table, so that an exported run imports as it was."""
    if not row.fields.keys() >= _EXPORTED:
        return row
    fields, tags = (
        dict(row.fields),
        {tag: value for tag, value in row.tags.items() if tag not in _EXPORT_ONLY},
    )
    if is_csv:
        fields = {field: unshield_formula(cell) for field, cell in fields.items()}
        tags = {unshield_formula(tag): unshield_formula(cell) for tag, cell in tags.items()}
    return replace(row, fields=fields, tags=tags)


def dimension_columns(row: Row, dimensions: Collection[str]) -> dict[str, str]:
    """The dimension that each of the row's filled columns is named after."""
    names = {plain(prefix + name): name for name in dimensions for prefix in ("", DIMENSION_COLUMN)}
    return {tag: names[plain(tag)] for tag in row.tags if plain(tag) in names}


def _by_dimension(row: Row, dimensions: Collection[str]) -> Iterator[Row]:
    """A row for each label, from a `dimension` column or from a column for each dimension."""
    columns = dimension_columns(row, dimensions)
    named = next((tag for tag in row.tags if plain(tag) in ("dimension", "维度")), "")
    tags = {tag: value for tag, value in row.tags.items() if tag not in columns and tag != named}
    for tag, name in columns.items():
        yield replace(row, fields=row.fields | {"dimension": name, "label": row.tags[tag]}, tags=tags)
    if not columns or row.value("label"):
        written = row.tags.get(named, "")
        name = next((name for name in dimensions if plain(name) == plain(written)), written)
        yield replace(row, fields=row.fields | {"dimension": name}, tags=tags)


def _replies(row: Row, dialogue: Dialogue) -> tuple[Reply, ...]:
    status = row.value("status").lower()
    if status not in _STATUSES:
        raise row.error(
            f"status is {status[:40]!r}, and must be one of {', '.join(get_args(Status))}. "
            "If the column means something else, pass --column status= to keep it as a tag."
        )
    turns = max(len(dialogue.turns), 1)
    texts = dialogue.replies
    if row.value("replies"):
        texts = parse_list(row.fields["replies"]) or []
        if not texts or not all(isinstance(text, str) for text in texts):
            raise row.error('the replies must be a list of texts, such as ["first", "second"].')
    if len(texts) > turns:
        raise row.error(f"{len(texts)} replies to {turns} turns.")
    earlier = [read_reply(text) if text else _NO_TEXT for text in texts]
    if status == "pending":
        return tuple(earlier)
    if status == "no_text" or not (texts or status or "reply" in row.fields):
        return (_NO_TEXT,) * turns
    if not texts or (len(texts) == turns - 1 and row.value("reply") and not row.value("replies")):
        # The `reply` column answers the last turn.
        earlier += [_NO_TEXT] * (turns - len(texts))
        texts = [row.fields.get("reply", "")]
    last = read_reply(
        texts[-1], row.fields.get("reasoning", ""), cut=status == "truncated", blocked=status == "blocked"
    )
    if status == "error":
        last = Reply("error")
    elif last.status == "no_answer" and status in ("complete", "truncated") and "reply" not in row.fields:
        last = replace(last, status="no_text")
    return (*earlier[:-1], last)


def _repeat(row: Row) -> int:
    cell = row.value("repeat").removesuffix(".0") or "0"
    if not (cell.isdecimal() and len(cell) < 7):
        raise row.error(f"repeat is {cell[:40]!r}, and must be a whole number.")
    return int(cell)


def _on_its_track(row: Row, case: Case) -> Case:
    """Without their turns, dialogues are known by having a mechanism."""
    has_mechanism = not _MECHANISM.isdisjoint(map(plain, case.tags))
    return replace(case, track="multi") if has_mechanism and not row.value("track") else case


def read_reply_table(path: Path, options: TableOptions, dimensions: Collection[str] = ()) -> ImportedFile:
    """Without `dimensions`, a column named `dimension` is a tag like any other."""
    required = ("reply", "label", "replies", "turns", *(["id"] if dimensions else []))
    table = Reader(_FIELDS, required, options).read(path)
    if any(ITEM_ID.fullmatch(row.value("id").lower()) for row in table.rows):
        # The worksheet with the rubric has no ids.
        return ImportedFile([], table.sha256, sheet=[row for row in table.rows if "id" in row.fields])
    first = table.rows[0]
    if not first.value("id") and any(":\n" in first.tags.get(name, "") for name in _SHEET_ONLY):
        raise first.error("it is a sheet from `shijin review`, but its ids are gone. Put the id column back.")
    rows = [_undo_export(row, path.suffix.lower() in (".csv", ".tsv")) for row in table.rows]
    if dimensions:
        rows = [part for row in rows for part in _by_dimension(row, dimensions)]
    dialogues = [read_dialogue(row) for row in rows]
    cases, has_prompts = [], any(dialogue.turns for dialogue in dialogues)
    for row, dialogue in zip(rows, dialogues, strict=True):
        if has_prompts and not (dialogue.turns or any(map(row.value, ("reply", "label", "status")))):
            raise row.error("it has no prompt, reply or label.")
        if not (dialogue.turns or row.value("id") or (row.value("seed") and row.value("form"))):
            raise row.error("it has neither an id nor a prompt, so nothing says which case it is.")
        cases.append(_on_its_track(row, build_case(row, dialogue)))
    owners = [
        (row.value("model"), _repeat(row), row.value("rater"), row.value("rubric"), row.value("dimension"))
        for row in rows
    ]
    cases = link_variants(settle_ids(rows, cases, owners))
    imported = [
        ImportedRow(row, case, owner[1], _replies(row, dialogue))
        for row, case, owner, dialogue in zip(rows, cases, owners, dialogues, strict=True)
    ]
    return ImportedFile(imported, table.sha256)
