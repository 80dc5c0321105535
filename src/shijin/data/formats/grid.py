"""What every format is read into: numbered rows of text cells."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

MAX_CELL_CHARACTERS = 1_000_000
MAX_COLUMNS = 1_000
HEADER_SEARCH_ROWS = 50
# How a table written by `transform` begins.
VARIANT_COLUMNS = ("id", "seed", "form", "text", "unchanged")

Line = tuple[int, list[str]]
HeaderFinder = Callable[[Sequence[Line]], int | None]


class Grid:
    """Rows that are not empty, each with the number that an editor shows for it.

    The `top` ones are held, to find the header in. The `rest` are read as they are asked for, once.
    """

    def __init__(
        self, lines: Iterable[Line], sheet: str = "", unit: str = "row", *, has_header_first: bool = False
    ) -> None:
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


def filled(rows: Iterable[list[str]]) -> Iterator[Line]:
    return ((number, row) for number, row in enumerate(rows, 1) if "".join(row).strip())
