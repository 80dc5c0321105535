"""The one table reader: a file in, rows of named fields and tags out."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from shijin.data.columns import KnownSet, Layout, field_named, lay_out, parse_choices, plain, turn_number
from shijin.data.formats import HEADER_SEARCH_ROWS, MAX_COLUMNS, Grid, Line, read_grids, under_header
from shijin.errors import InputError, some
from shijin.files import InputFile
from shijin.options import TableOptions

log = logging.getLogger("shijin")


class Row(Struct, frozen=True, gc=False):
    place: str
    sheet: str
    fields: dict[str, str]
    turns: Sequence[str]
    tags: dict[str, str]

    def value(self, field: str) -> str:
        """A cell that is a name or a code, where spaces around it mean nothing."""
        return self.fields.get(field, "").strip()

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")


class Table(NamedTuple):
    rows: list[Row]
    sha256: str
    known: KnownSet
    tags: list[str]


class OpenTable(NamedTuple):
    """The names of a table's columns, known before its rows are read. Numbered turns count as `turns`."""

    fields: list[str]
    tags: list[str]
    rows: Iterator[Row]
    known: KnownSet


class Sheet(NamedTuple):
    place: str
    grid: Grid
    start: int
    layout: Layout

    @property
    def header(self) -> Line:
        return self.grid.top[self.start]


class Reader:
    """Reads the `wanted` fields of tables whose header has one of the `required` ones."""

    def __init__(self, wanted: Sequence[str], required: Sequence[str], options: TableOptions) -> None:
        self._wanted, self._required, self._options = wanted, required, options
        self._choices = parse_choices(options.get("column", []))
        self._chosen = {plain(name) for field, name in self._choices.items() if name and field in required}

    def _is_required(self, name: str) -> bool:
        if self._chosen:
            return len(name) < 500 and plain(name) in self._chosen
        return field_named(name) in self._required or (
            "turns" in self._required and turn_number(name[:60]) == 1
        )

    def _find_header(self, lines: Sequence[Line]) -> int | None:
        top = [cells for _, cells in lines[:HEADER_SEARCH_ROWS]]
        candidates = [index for index, cells in enumerate(top) if any(map(self._is_required, cells))]
        if not candidates:
            return None
        # A title such as "题目", or a row of group names, may stand above the header, but fills fewer cells.
        first, *others = candidates
        recognised = {index: sum(bool(field_named(cell)) for cell in top[index]) for index in candidates}
        filled = {index: sum(bool(cell.strip()) for cell in top[index]) for index in candidates}
        wider = (
            i
            for i in others
            if filled[i] > filled[first] and (filled[first] == 1 or recognised[i] > recognised[first])
        )
        return next(wider, first)

    def _lay_out(self, path: Path, grid: Grid, start: int) -> Sheet:
        place = f"{path}, sheet {grid.sheet}" if grid.sheet else str(path)
        header = grid.top[start][1]
        if sum(map(bool, header)) > MAX_COLUMNS:
            raise InputError(f"{place}: it has more columns than the limit of {MAX_COLUMNS:,}.")
        return Sheet(place, grid, start, lay_out(place, header, self._wanted, self._choices))

    def _no_header(self, path: Path, grids: Sequence[Grid]) -> InputError:
        tops = [cells for grid in grids for _, cells in grid.top[:5]]
        if not tops:
            return InputError(f"{path}: the file is empty.")
        widest = max(tops, key=lambda cells: sum(map(bool, cells)))
        seen = some([repr(cell[:30]) for cell in widest if cell], 20)
        if any(len(grid.top) == HEADER_SEARCH_ROWS and not grid.has_header_first for grid in grids):
            seen += f". It is looked for in the first {HEADER_SEARCH_ROWS} rows"
        field = self._required[0]
        if self._chosen:
            names = some([repr(name) for name in self._choices.values() if plain(name) in self._chosen])
            return InputError(f"{path}: no column is named {names}. The header seems to be: {seen}.")
        return InputError(
            f"{path}: no {field} column. The header seems to be: {seen}. Name the column with --column "
            f"{field}=NAME."
        )

    def sheets(self, file: InputFile) -> list[Sheet]:
        """Each table of the file, with its header found and its columns understood."""
        path = file.path
        grids = read_grids(file, self._find_header, self._options.get("sheet"))
        headers = [self._find_header(grid.top[:1] if grid.has_header_first else grid.top) for grid in grids]
        if all(start is None for start in headers):
            raise self._no_header(path, grids)
        tables = [(grid, start) for grid, start in zip(grids, headers, strict=True) if start is not None]
        if len(tables) > 1:
            tables = _without_notes(tables)
        if skipped := [
            grid.sheet for grid in grids if grid.top and all(grid is not used for used, _ in tables)
        ]:
            log.warning("%s: left out %s, with no table to read. --sheet chooses one.", path, some(skipped))
        return [self._lay_out(path, grid, start) for grid, start in tables]

    def _open(self, file: InputFile) -> OpenTable:
        sheets = self.sheets(file)
        rows = chain.from_iterable(_rows(sheet, len(sheets) > 1) for sheet in sheets)
        if (first := next(rows, None)) is None:
            raise InputError(f"{file.path}: the table is empty: it has a header and no rows.")
        layouts = [sheet.layout for sheet in sheets]
        fields = [field for layout in layouts for field in (*layout.fields, *layout.derived)]
        tags = [tag for layout in layouts for tag in layout.tags]
        if any(layout.turns for layout in layouts):
            fields.append("turns")
        if len(sheets) > 1:
            tags.append("sheet")
        return OpenTable(
            list(dict.fromkeys(fields)), list(dict.fromkeys(tags)), chain([first], rows), layouts[0].known
        )

    def open(self, path: Path) -> OpenTable:
        return self._open(InputFile(path, self._options.get("encoding")))

    def stream(self, path: Path) -> Iterator[Row]:
        """The rows of a file of any size. Only a workbook or a JSON array is held whole."""
        return self.open(path).rows

    def read(self, path: Path) -> Table:
        # Holding the bytes makes sure that the hash is of the very rows that were read.
        file = InputFile(path, self._options.get("encoding"), hold=True)
        table = self._open(file)
        return Table(list(table.rows), hashlib.sha256(file.whole()).hexdigest(), table.known, table.tags)


def _rows(sheet: Sheet, tag_sheet: bool) -> Iterator[Row]:
    grid, layout, header = sheet.grid, sheet.layout, sheet.header[1]
    place = f"{sheet.place}, {grid.unit}"
    field_columns, tag_columns = list(layout.fields.items()), list(layout.tags.items())
    derived_columns = list(layout.derived.items())
    # This runs for every row of every table.
    for number, cells in under_header(chain(grid.top[sheet.start + 1 :], grid.rest), header, place):
        fields, tags = {}, {}
        for field, index in field_columns:
            fields[field] = cells[index]
        for field, index in layout.continued:
            fields[field] += cells[index]
        for field, (index, rule) in derived_columns:
            fields[field] = rule.apply(cells[index])
        for tag, index in tag_columns:
            if value := cells[index].strip():
                tags[tag] = value
        if tag_sheet:
            tags.setdefault("sheet", grid.sheet)
        turns = [cells[index] for index in layout.turns] if layout.turns else ()
        yield Row(f"{place} {number}", grid.sheet, fields, turns, tags)


def _without_notes(tables: list[tuple[Grid, int]]) -> list[tuple[Grid, int]]:
    """A sheet that explains the columns, or lists its 内容, can look like a table of questions.

    Where some header names a prompt outright, sheets that have only a vague word for it are notes. So is
    one whose supposed header stands in a column of other field names.
    """

    def is_glossary(grid: Grid, start: int) -> bool:
        firsts = [next(cell for cell in cells if cell.strip()) for _, cells in grid.top]
        return bool(field_named(firsts[start])) and sum(bool(field_named(cell)) for cell in firsts[:20]) > 1

    def is_vague(grid: Grid, start: int) -> bool:
        named = {field_named(cell) for cell in grid.top[start][1]}
        return "text" in named and not named & {"prompt", "turns", "reply", "label"}

    tables = [table for table in tables if not is_glossary(*table)] or tables
    return [table for table in tables if not is_vague(*table)] or tables
