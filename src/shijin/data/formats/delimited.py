"""CSV and TSV, with any usual separator."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from shijin.data.formats.grid import (
    HEADER_SEARCH_ROWS,
    MAX_CELL_CHARACTERS,
    VARIANT_COLUMNS,
    Grid,
    HeaderFinder,
    Line,
)
from shijin.errors import InputError
from shijin.files import InputFile
from shijin.text.display import unshield_formula

_HEADER_SEARCH_CHARACTERS = 200_000


def _split(
    path: Path, blocks: Iterable[str], separator: str, *, padded: bool, strict: bool = True
) -> Iterator[Line]:
    lines = chain.from_iterable(io.StringIO(block, newline="") for block in blocks)
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)
    number = 0
    try:
        for number, row in enumerate(rows, 1):
            if "".join(row).strip():
                yield number, row
    except csv.Error as error:
        cause = (
            f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters"
            if "limit" in str(error)
            else 'a quotation mark is not closed, or text follows it. In a quoted cell, write " as ""'
        )
        raise InputError(f"{path}, row {number + 1}: {cause}.") from None


def _separator_and_header(file: InputFile, find_header: HeaderFinder) -> tuple[str, list[str]]:
    """The separator is the one under which the header has the most columns."""
    start = [next(file.text_blocks(), "")[:_HEADER_SEARCH_CHARACTERS]]
    usual = "," if file.path.suffix.lower() == ".csv" else "\t"
    headers = {}
    for separator in dict.fromkeys([usual, ",", "\t", ";", "|", "，"]):
        top = list(
            islice(_split(file.path, start, separator, padded=False, strict=False), HEADER_SEARCH_ROWS)
        )
        if (found := find_header(top)) is not None:
            headers[separator] = top[found][1]
    best = max(headers, key=lambda separator: len(headers[separator]), default=usual)
    if len(headers.get(best, [])) == 1:
        # A list in one column may hold any separator unquoted, so one that splits nothing is preferred.
        unused = (each for each in headers if not any(each in block for block in file.text_blocks()))
        best = next(unused, best)
    return best, headers.get(best, [])


def read_delimited(file: InputFile, find_header: HeaderFinder) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    separator, header = _separator_and_header(file, find_header)
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    lines = _split(file.path, file.text_blocks(), separator, padded=padded)
    if tuple(header[: len(VARIANT_COLUMNS)]) == VARIANT_COLUMNS:
        # A variant may well begin with @ or +. The mark that shields it from a spreadsheet is no part of it.
        lines = ((number, list(map(unshield_formula, cells))) for number, cells in lines)
    return Grid(lines)
