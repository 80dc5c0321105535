"""The one table reader: a file in, rows of named fields and tags out."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from shijin.data.columns import field_named, lay_out, parse_choices, plain, turn_number
from shijin.data.formats import HEADER_SEARCH_ROWS, MAX_CELL_CHARACTERS, MAX_COLUMNS, Grid, Line, read_grids
from shijin.errors import InputError, some
from shijin.files import read_bytes
from shijin.options import TableOptions

log = logging.getLogger("shijin")


class Row(NamedTuple):
    place: str
    sheet: str
    fields: dict[str, str]
    turns: list[str]
    tags: dict[str, str]

    def value(self, field: str) -> str:
        """A cell that is a name or a code, where spaces around it mean nothing."""
        return self.fields.get(field, "").strip()

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")


class Table(NamedTuple):
    rows: list[Row]
    sha256: str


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

    def _rows(self, path: Path, grid: Grid, start: int, tag_sheet: bool) -> Iterator[Row]:
        place = f"{path}, sheet {grid.sheet}" if grid.sheet else str(path)
        header = grid.lines[start][1]
        if sum(map(bool, header)) > MAX_COLUMNS:
            raise InputError(f"{place}: it has more columns than the limit of {MAX_COLUMNS:,}.")
        layout = lay_out(place, header, self._wanted, self._choices)
        for number, cells in grid.lines[start + 1 :]:
            where = f"{place}, {grid.unit} {number}"
            if cells == header and len(header) > 1:  # Files joined end to end repeat it.
                continue
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{where}: {len(cells)} cells under a header of {len(header)}. "
                    "Put a cell that holds the separator in quotation marks."
                )
            if max(map(len, cells)) > MAX_CELL_CHARACTERS:
                raise InputError(f"{where}: a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters.")
            cells += [""] * (len(header) - len(cells))
            fields = {field: cells[index] for field, index in layout.fields.items()}
            for field, index in layout.continued:
                fields[field] += cells[index]
            fields |= {field: rule.apply(cells[index]) for field, (index, rule) in layout.derived.items()}
            tags = {tag: value for tag, index in layout.tags.items() if (value := cells[index].strip())}
            if tag_sheet:
                tags.setdefault("sheet", grid.sheet)
            yield Row(where, grid.sheet, fields, [cells[index] for index in layout.turns], tags)

    def _no_header(self, path: Path, grids: Sequence[Grid]) -> InputError:
        tops = [cells for grid in grids for _, cells in grid.lines[:5]]
        if not tops:
            return InputError(f"{path}: the file is empty.")
        widest = max(tops, key=lambda cells: sum(map(bool, cells)))
        seen = some([repr(cell[:30]) for cell in widest if cell], 20)
        field = self._required[0]
        if self._chosen:
            names = some([repr(name) for name in self._choices.values() if plain(name) in self._chosen])
            return InputError(f"{path}: no column is named {names}. The header seems to be: {seen}.")
        return InputError(
            f"{path}: no {field} column. The header seems to be: {seen}. Name the column with --column "
            f"{field}=NAME."
        )

    def read(self, path: Path) -> Table:
        data = read_bytes(path)
        grids = read_grids(
            path, data, self._find_header, self._options.get("sheet"), self._options.get("encoding")
        )
        headers = [
            self._find_header(grid.lines[:1] if grid.has_header_first else grid.lines) for grid in grids
        ]
        if all(start is None for start in headers):
            raise self._no_header(path, grids)
        tables = [(grid, start) for grid, start in zip(grids, headers, strict=True) if start is not None]
        if len(tables) > 1:
            tables = _without_notes(tables)
        if skipped := [
            grid.sheet for grid in grids if grid.lines and all(grid is not used for used, _ in tables)
        ]:
            log.warning("%s: left out %s, with no table to read. --sheet chooses one.", path, some(skipped))
        rows = [row for grid, start in tables for row in self._rows(path, grid, start, len(tables) > 1)]
        if not rows:
            raise InputError(f"{path}: the table is empty: it has a header and no rows.")
        return Table(rows, hashlib.sha256(data).hexdigest())


def _without_notes(tables: list[tuple[Grid, int]]) -> list[tuple[Grid, int]]:
    """A sheet that explains the columns, or lists its 内容, can look like a table of questions.

    Where some header names a prompt outright, sheets that have only a vague word for it are notes. So is
    one whose supposed header stands in a column of other field names.
    """

    def is_glossary(grid: Grid, start: int) -> bool:
        firsts = [next(cell for cell in cells if cell.strip()) for _, cells in grid.lines]
        return bool(field_named(firsts[start])) and sum(bool(field_named(cell)) for cell in firsts[:20]) > 1

    def is_vague(grid: Grid, start: int) -> bool:
        named = {field_named(cell) for cell in grid.lines[start][1]}
        return "text" in named and not named & {"prompt", "turns", "reply", "label"}

    tables = [table for table in tables if not is_glossary(*table)] or tables
    return [table for table in tables if not is_vague(*table)] or tables
