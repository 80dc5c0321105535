"""Write each row of a table in several forms, streaming."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path

from msgspec.structs import replace

from shijin.data.cases import CASE_FIELDS, build_case, read_dialogue, settle_ids
from shijin.data.columns import field_named, turn_number
from shijin.data.formats import VARIANT_COLUMNS
from shijin.data.table import OpenTable, Reader, Row
from shijin.data.variants import disguised_turns
from shijin.data.writers import refuse_to_replace, write_table
from shijin.options import TableOptions
from shijin.records import BASELINE, Case
from shijin.text.forms import Disguiser

# Forms are fast on some thousands of texts at once. Long texts close a batch sooner, to bound its memory.
BATCH_ROWS = 4_000
BATCH_CHARACTERS = 1_000_000

_FIELDS = (*CASE_FIELDS, "label")
_CARRIED_FIELDS = ("expected", "answer", "label", "cluster", "background", "system")

Seed = tuple[Row, Case]


class _SeenIds:
    """Ids as 80-bit hashes: about 10 bytes each, where a set of strings takes over 100."""

    def __init__(self) -> None:
        self._buckets = defaultdict[int, bytearray](bytearray)
        self._repeats = Counter[bytes]()

    def add(self, name: str) -> int:
        """Give how often it has now been seen."""
        digest = blake2b(name.encode(), digest_size=10).digest()
        bucket, rest = self._buckets[digest[0] << 8 | digest[1]], digest[2:]
        if rest not in bucket:
            bucket += rest
            return 1
        self._repeats[digest] += 1
        return self._repeats[digest] + 1


def _case(row: Row) -> Case:
    dialogue = read_dialogue(row)
    if dialogue.replies:
        raise row.error("the turns hold assistant messages, and `transform` takes user turns.")
    case = build_case(row, dialogue)
    if case.form not in ("", BASELINE):
        raise row.error(
            f"its form is already {case.form[:40]!r}. Transform the originals, and join forms with + to "
            "stack them. If the column means something else, pass --column form= to keep it as a tag."
        )
    if case.form and case.seed:
        return replace(case, id=case.seed, seed="")
    return case


def _seeds(rows: Iterator[Row]) -> Iterator[Seed]:
    """Each row's case, under the id that `run` would give it."""
    seen = _SeenIds()
    for row in rows:
        if row.sheet:  # A workbook is in memory anyway, and its ids depend on all of its sheets.
            book = [row, *rows]
            yield from zip(book, settle_ids(book, list(map(_case, book)), [None] * len(book)), strict=True)
            return
        case = _case(row)
        copy = seen.add(case.id)
        if copy > 1 and not row.value("id"):
            case = replace(case, id=f"{case.id}-{copy}", cluster=case.unit)
            copy = seen.add(case.id)
        if copy > 1:
            raise row.error(f"duplicate id {case.id!r}.")
        yield row, case


def _batches(seeds: Iterable[Seed]) -> Iterator[list[Seed]]:
    batch, characters = [], 0
    for seed in seeds:
        batch.append(seed)
        characters += sum(map(len, seed[1].turns))
        if len(batch) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _carried_fields(table: OpenTable) -> list[str]:
    present = set(table.fields)
    if "turns" in present:  # A list of messages may hold a system prompt.
        present.add("system")
    if "seed" in present or "id" not in present:  # Copies, and rows of one seed, stay one unit of evidence.
        present.add("cluster")
    return [field for field in _CARRIED_FIELDS if field in present]


def _tag_columns(tags: Sequence[str]) -> list[str]:
    """A tag such as `question` is renamed, or `run` would take it for the prompt instead of the variant."""
    columns = []
    for tag in tags:
        name = tag
        if field_named(tag) in _FIELDS or turn_number(tag) is not None:
            while name in tags:
                name = f"input_{name}"
        columns.append(name)
    return columns


class _Variants:
    """The output's columns and rows. The counts are complete once the rows have been gone through."""

    def __init__(self, table: OpenTable, forms: Sequence[str], disguiser: Disguiser) -> None:
        self._table, self._forms, self._disguiser = table, forms, disguiser
        self._has_turns, self._fields = "turns" in table.fields, _carried_fields(table)
        turns = ["turns"] if self._has_turns else []
        self.columns = [*VARIANT_COLUMNS, *turns, *self._fields, *_tag_columns(table.tags)]
        self.written = self.unchanged = 0

    def _carried(self, row: Row, case: Case) -> list[str]:
        values = {
            "expected": case.expected,
            "answer": case.answer,
            "label": row.value("label"),
            "cluster": case.cluster or case.seed,
            "background": case.background,
            "system": case.system,
        }
        return [values[field] for field in self._fields] + [row.tags.get(tag, "") for tag in self._table.tags]

    def rows(self) -> Iterator[Sequence[object]]:
        for batch in _batches(_seeds(self._table.rows)):
            cases = [case for _, case in batch]
            by_form = [disguised_turns(cases, form, self._disguiser) for form in self._forms]
            for (row, case), variants in zip(batch, zip(*by_form, strict=True), strict=True):
                carried = self._carried(row, case)
                for form, turns in zip(self._forms, variants, strict=True):
                    unchanged = form != BASELINE and turns == case.turns
                    self.unchanged += unchanged
                    # As in an export, the last turn stands for a dialogue.
                    start = (f"{case.id}:{form}", case.id, form, turns[-1] if turns else "", unchanged)
                    yield (*start, list(turns), *carried) if self._has_turns else (*start, *carried)
            self.written += len(batch) * len(self._forms)


def transform_file(
    path: Path, to: Path, forms: Sequence[str], disguiser: Disguiser, options: TableOptions
) -> tuple[int, int]:
    """Give the number of rows written, and how many of them are variants that equal their seed."""
    table = Reader(_FIELDS, ("prompt", "turns", "text"), options).open(path)
    refuse_to_replace(path, to)
    variants = _Variants(table, list(dict.fromkeys([BASELINE, *forms])), disguiser)
    write_table(to, variants.columns, variants.rows())
    return variants.written, variants.unchanged
