"""What every format is read into: numbered rows of text cells."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from shijin.errors import InputError

if TYPE_CHECKING:
    import polars

MAX_CELL_CHARACTERS = 1_000_000
MAX_COLUMNS = 1_000
HEADER_SEARCH_ROWS = 50
# How a table written by `transform` begins.
VARIANT_COLUMNS = ("id", "seed", "form", "text", "unchanged")

Line = tuple[int, list[str]]
HeaderFinder = Callable[[Sequence[Line]], int | None]
Record = dict[str, object]
Frames = Callable[[Line], Iterator["polars.DataFrame"]]
Records = Callable[[Line], Iterator[Record]]


class Grid:
    """Rows that are not empty, each with the number that an editor shows for it.

    The `top` ones are held, to find the header in. The `rest` are read as they are asked for, once.

    For a faithful copy, `frames` or `records` takes the header, and reads the rows under it again: the empty
    ones too, with their values as the file has them, under `distinct` names.
    """

    def __init__(
        self,
        lines: Iterable[Line],
        sheet: str = "",
        unit: str = "row",
        *,
        has_header_first: bool = False,
        frames: Frames | None = None,
        records: Records | None = None,
    ) -> None:
        self.frames, self.records = frames, records
        self.rest = iter(lines)
        self.top = list(islice(self.rest, HEADER_SEARCH_ROWS))
        self.sheet, self.unit, self.has_header_first = sheet, unit, has_header_first


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return "true" if value is True else "false" if value is False else str(value)
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def distinct(header: Sequence[str]) -> list[str]:
    """A name that comes again gets its column's number."""
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        while name in names:
            name = f"{name} ({number})" if name else f"column {number}"
        names[name] = None
    return list(names)


def under_header(rows: Iterable[Line], header: list[str], place: str) -> Iterator[Line]:
    """Give each row the header's width, and refuse what does not fit. `place` goes before a row's number."""
    width = len(header)
    for number, cells in rows:
        # Files joined end to end repeat the header, perhaps with its byte order mark.
        if (
            width > 1
            and cells[-1] == header[-1]
            and cells[1:] == header[1:]
            and cells[0].lstrip("\ufeff") == header[0]
        ):
            continue
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise InputError(
                    f"{place} {number}: {len(cells)} cells under a header of {width}. "
                    "Put a cell that holds the separator in quotation marks."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        for cell in cells:
            if len(cell) > MAX_CELL_CHARACTERS:
                raise InputError(
                    f"{place} {number}: a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters."
                )
        yield number, cells


def filled(rows: Iterable[list[str]]) -> Iterator[Line]:
    return ((number, row) for number, row in enumerate(rows, 1) if "".join(row).strip())
