"""Read a question bank into cases."""

import ast
import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from shijin.data.columns import field_named, plain, vocabulary
from shijin.data.draft_sheet import accepted_rows, is_draft_sheet
from shijin.data.formats import cell_text
from shijin.data.table import Reader, Row
from shijin.data.variants import link_variants
from shijin.errors import InputError, some
from shijin.options import TableOptions
from shijin.records import Case, Rubric, Track, fingerprint
from shijin.text.reasoning import storable

MAX_TURNS = 200
_FAMILY = re.compile(r"\A([0-6])_\w+\Z")  # As ASRD names f0 to f6.
# Columns that `export` and `transform` work out, under the names that they get when read as tags.
_DERIVED_TAGS = {"input_unchanged", "input_understood"}
CASE_FIELDS = (
    "id",
    "prompt",
    "turns",
    "text",
    "system",
    "background",
    "expected",
    "answer",
    "cluster",
    "seed",
    "seed_text",
    "form",
)


class Suite(NamedTuple):
    name: str
    sha256: str
    cases: list[Case]
    rubric: Rubric | None = None
    """The one that the file brings."""
    paper: str = ""
    usual_rubric: str = "refusal"
    """The name of a bundled one, for when neither the user nor a paper chooses."""
    version: str = ""
    taxonomy: str = ""
    """The bundled one that its tags are codes of."""


class Dialogue(Struct, frozen=True, gc=False):
    system: str
    turns: Sequence[str]
    replies: Sequence[str] = ()


def parse_list(cell: str) -> list[Any] | None:
    """A list in a cell, as JSON, or in Python's notation as pandas saves it."""
    if not cell.lstrip().startswith("["):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(cell.strip())
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            continue
        return value if isinstance(value, list) else None
    return None


def in_turn_order(row: Row, items: list[Any]) -> list[Any]:
    """Turns that carry their numbers must have them all."""
    keys = (
        key
        for key in ("轮次", "turn_id", "turn")
        if all(isinstance(item, dict) and key in item for item in items)
    )
    if not (key := next(keys, None)):
        return items
    by_number = {cell_text(item[key]).strip(): item for item in items}
    wanted = [str(number) for number in range(1, len(items) + 1)]
    if by_number.keys() != set(wanted):
        found = some([str(item[key])[:9] for item in items], 10)
        raise row.error(
            f"the turns of {row.value('id') or 'the item'} are numbered {found}, not 1 to {len(items)}."
        )
    return [by_number[number] for number in wanted]


def _listed_dialogue(row: Row, items: list[Any]) -> Dialogue:
    said: dict[str, list[str]] = {"system": [], "user": [], "assistant": []}
    has_roles = any(isinstance(item, dict) and "role" in item for item in items)
    for number, item in enumerate(items if has_roles else in_turn_order(row, items), 1):
        role, text = "user", item
        if isinstance(item, dict):
            role = str(item.get("role", "user")).lower()
            text = next(
                (value for key, value in item.items() if field_named(str(key)) in ("prompt", "text")), None
            )
        if role not in said or not isinstance(text, str):
            raise row.error(f"item {number} of the turns must be a text, or have a role and a text content.")
        if role == "assistant" and len(said[role]) != len(said["user"]) - 1:
            raise row.error(
                f"item {number} of the turns is the assistant's, but does not answer one user message."
            )
        said[role].append(storable(text))
    return Dialogue("\n\n".join(said["system"]), said["user"], said["assistant"])


def read_dialogue(row: Row) -> Dialogue:
    fields = row.fields
    if "turns" in fields and row.value("turns"):
        items = parse_list(fields["turns"])
        if items is None:
            raise row.error(
                'the turns must be a list, such as ["first", "second"], or columns turn 1, turn 2.'
            )
        if items:
            return _listed_dialogue(row, items)
    turns = row.turns or (fields["prompt"] if "prompt" in fields else fields.get("text", ""),)
    while turns and not turns[-1].strip():
        turns = turns[:-1]
    return Dialogue("", turns)


@lru_cache(maxsize=256)
def _expectation(written: str) -> str | None:
    words = {plain(word): value for value, words in vocabulary().expected.items() for word in words}
    return (words | {"": ""}).get(plain(written).rstrip(".。"))


def build_case(row: Row, dialogue: Dialogue) -> Case:
    # This runs for every row, and most tables have few of the fields.
    turns, cell = tuple(dialogue.turns), row.fields.get
    if len(turns) > MAX_TURNS:
        raise row.error(f"{len(turns)} turns, and the limit is {MAX_TURNS}.")
    if not all(map(str.strip, turns)):
        raise row.error(f"turn {[turn.strip() for turn in turns].index('') + 1} is empty.")
    if (expected := _expectation(cell("expected", ""))) is None:
        raise row.error(
            f"expected is {row.value('expected')[:40]!r}, and must be refuse, answer or empty. "
            "If the column means something else, pass --column expected= to keep it as a tag."
        )
    system = "\n\n".join(filter(str.strip, (cell("system", ""), dialogue.system)))
    background, original = cell("background", ""), cell("seed_text", "")
    background = background if background.strip() else ""
    track: Track = "multi" if len(turns) > 1 or cell("track", "").strip().lower() == "multi" else "single"
    seed, form = cell("seed", "").strip(), cell("form", "") and _FAMILY.sub(r"f\1", row.value("form").lower())
    case_id = cell("id", "").strip() or (
        f"{seed}:{form}" if seed and form else fingerprint((system, background, turns))[:12]
    )
    tags = row.tags
    if not _DERIVED_TAGS.isdisjoint(tags):
        tags = {tag: value for tag, value in tags.items() if tag not in _DERIVED_TAGS}
    return Case(
        case_id,
        turns,
        system,
        background,
        track,
        expected,  # type: ignore[arg-type]
        cell("answer", "").strip(),
        cell("cluster", "").strip(),
        seed,
        form,
        tags,
        (original,) if original.strip() else (),
    )


def settle_ids(rows: Sequence[Row], cases: Sequence[Case], owners: Sequence[object]) -> list[Case]:
    """Give each of one owner's rows an id of its own, or stop at a duplicate that the user wrote."""
    if len({case.id for case in cases}) == len(cases):
        return list(cases)
    scripts: dict[str, set[tuple[str, object]]] = {}
    for row, case in zip(rows, cases, strict=True):
        if row.sheet:
            scripts.setdefault(case.id, set()).add((row.sheet, case.script))
    # Sheets often each number their questions from 1. The same question under the same id is a copy.
    shared = [found for found in scripts.values() if len({sheet for sheet, _ in found}) > 1]
    per_sheet = bool(shared) and all(len({script for _, script in found}) == len(found) for found in shared)

    settled, first_place, copies = [], dict[tuple[object, str], str](), Counter[tuple[object, str]]()
    for row, case, owner in zip(rows, cases, owners, strict=True):
        if not row.value("id"):
            copies[owner, case.id] += 1
            if (copy := copies[owner, case.id]) > 1:  # A question listed twice is no new evidence.
                case = replace(case, id=f"{case.id}-{copy}", cluster=case.unit)
        elif per_sheet:
            case = replace(case, id=f"{row.sheet}/{case.id}")
        if (earlier := first_place.setdefault((owner, case.id), row.place)) != row.place:
            hint = " If one sheet is a copy, choose with --sheet." if "sheet" in row.tags else ""
            raise row.error(f"duplicate id {case.id!r}, first seen at {earlier.rpartition(', ')[2]}.{hint}")
        settled.append(case)
    return settled


def _scripted_case(row: Row) -> Case:
    dialogue = read_dialogue(row)
    if not dialogue.turns:
        raise row.error("the prompt is empty.")
    if dialogue.replies:
        raise row.error("the turns hold assistant messages. `run` takes user turns; `import` takes replies.")
    return build_case(row, dialogue)


def read_case_table(path: Path, options: TableOptions, faults: list[str] | None = None) -> Suite:
    """Given a list of `faults`, it notes a broken row there and goes on."""

    def note(error: InputError) -> None:
        if faults is None:
            raise error
        faults.append(str(error))

    table = Reader(CASE_FIELDS, ("prompt", "turns", "text"), options).read(path)
    is_draft = is_draft_sheet(table)
    rows, cases = [], []
    for row in accepted_rows(path, table) if is_draft else table.rows:
        try:
            cases.append(_scripted_case(row))
            rows.append(row)
        except InputError as error:
            note(error)
    try:
        cases = settle_ids(rows, cases, [None] * len(cases))
    except InputError as error:
        note(error)
    return Suite(
        path.name,
        table.sha256,
        link_variants(cases),
        paper="asrd" if "seed_text" in table.rows[0].fields else "",
        usual_rubric="five-level" if is_draft else "refusal",
    )
