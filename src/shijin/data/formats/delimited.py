"""CSV and TSV, with any usual separator."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from shijin.data.formats.grid import (
    HEADER_SEARCH_ROWS,
    MAX_CELL_CHARACTERS,
    VARIANT_COLUMNS,
    Grid,
    HeaderFinder,
    Line,
    distinct,
    under_header,
)
from shijin.errors import InputError
from shijin.files import BLOCK_CHARACTERS, InputFile
from shijin.text.display import unshield_formula

if TYPE_CHECKING:
    import polars

MAX_LINE_CHARACTERS = 20_000_000
_HEADER_SEARCH_CHARACTERS = 200_000
# The pattern that checks a block grows with the width.
_TIDY_COLUMNS = 100
_BLOCKS_A_FRAME = MAX_CELL_CHARACTERS // BLOCK_CHARACTERS


def _refuse_swallowed_rows(place: str, row: list[str], lines: int) -> None:
    """Many programs write TSV with no quoting, where a text may well begin with a quotation mark."""
    if len(row) > 1 and "\t".join(row).count("\t") == lines * (len(row) - 1):
        raise InputError(
            f"{place}: these could be {lines} rows, or one with a quoted cell of several lines. For rows, "
            'put the text that begins with " in quotation marks and double its own. For one, save it as CSV.'
        )


def _parse(
    path: Path, lines: Iterable[str], separator: str, *, padded: bool, strict: bool = True, number: int = 0
) -> Iterator[Line]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)
    read = 0
    try:
        for row in rows:
            number, spanned, read = number + 1, rows.line_num - read, rows.line_num
            if spanned > 1 and strict and separator == "\t":
                _refuse_swallowed_rows(f"{path}, row {number}", row, spanned)
            yield number, row
    except csv.Error as error:
        cause = (
            f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters"
            if "limit" in str(error)
            else 'a quotation mark is not closed, or text follows it. In a quoted cell, write " as ""'
        )
        raise InputError(f"{path}, row {number + 1}: {cause}.") from None


def _in_parts(block: str) -> Iterator[str]:
    """A block may be a whole file, of which `StringIO` would hold a copy at four bytes a character."""
    end = 0
    while (start := end) < len(block):
        end = block.find("\n", start + BLOCK_CHARACTERS) + 1 or len(block)
        yield block[start:end]


def _split(
    path: Path, blocks: Iterable[str], separator: str, *, padded: bool, strict: bool = True
) -> Iterator[Line]:
    lines = chain.from_iterable(
        io.StringIO(part, newline="") for block in blocks for part in _in_parts(block)
    )
    rows = _parse(path, lines, separator, padded=padded, strict=strict)
    return (line for line in rows if line[1] and (line[1][0].strip() or "".join(line[1]).strip()))


def _separator_and_header(file: InputFile, find_header: HeaderFinder) -> tuple[str, list[str]]:
    """The separator is the one under which the header has the most columns."""
    start = [next(file.text_blocks(MAX_LINE_CHARACTERS), "")[:_HEADER_SEARCH_CHARACTERS]]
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
        unused = (
            each
            for each in headers
            if not any(each in block for block in file.text_blocks(MAX_LINE_CHARACTERS))
        )
        best = next(unused, best)
    return best, headers.get(best, [])


def _tidy_frame(block: str, separator: str, header: list[str]) -> polars.DataFrame | None:
    """Polars is several times faster than `csv`, and agrees with it on whole rows in strict form."""
    import polars

    if not separator.isascii() or len(block) > MAX_CELL_CHARACTERS or len(header) > _TIDY_COLUMNS:
        return None
    mark = rf"\x{ord(separator):02x}"
    unquoted = mark * (separator == "\t")  # A quoted tab may be a sign of swallowed rows.
    # An empty line is a row to some versions of polars, and none to others.
    cell = rf'(?:"(?:[^"{unquoted}]|"")*"|[^"\r\n{mark}]{"*" if len(header) > 1 else "+"})'
    rows = rf"^(?:{cell}(?:{mark}{cell}){{{len(header) - 1}}}\r?\n)+$"
    if not polars.Series([block]).str.contains(rows).item():
        return None
    # Under a first line of its own, no text is taken for a byte order mark or the start of a packed file.
    data = f"{separator.join(map(str, range(len(header))))}\n{block}".encode()
    frame = polars.read_csv(data, separator=separator, infer_schema=False).fill_null("")
    frame.columns = distinct(header)
    return None if (frame.to_series(-1) == header[-1]).any() else frame  # The header may have come again.


class _Lines:
    """The lines of a block, and of the next one if a quoted cell runs on into it."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks, self.waiting, self.blocks_read = blocks, deque[str](), 0

    def add(self, block: str) -> bool:
        self.waiting.extend(io.StringIO(block, newline=""))
        self.blocks_read += 1
        return bool(block)

    def __iter__(self) -> Iterator[str]:
        while self.waiting or self.add(next(self._blocks, "")):
            yield self.waiting.popleft()


def _joined(blocks: Iterator[str]) -> Iterator[str]:
    """A frame costs as much to set up, at each step of its way, as a block does to parse."""
    while block := "".join(islice(blocks, _BLOCKS_A_FRAME)):
        yield block


def _frames(
    file: InputFile, separator: str, padded: bool, is_shielded: bool, header: Line
) -> Iterator[polars.DataFrame]:
    import polars

    (start, names), blocks, number = header, _joined(file.text_blocks(MAX_LINE_CHARACTERS)), 0
    lines, schema = _Lines(blocks), dict.fromkeys(distinct(names), polars.String)
    while lines.waiting or (block := next(blocks, "")):
        if not lines.waiting:
            may_be_tidy = number >= start and not (padded or is_shielded)
            if may_be_tidy and (frame := _tidy_frame(block, separator, names)) is not None:
                number += len(frame)
                yield frame
                continue
            lines.add(block)
        rows, blocks_read = [], lines.blocks_read
        for line in _parse(file.path, lines, separator, padded=padded, number=number):
            number, cells = line
            # In a table of one column, a blank line is how Excel saves an empty cell.
            if number > start and (len(cells) > 1 or len(names) == 1 or "".join(cells).strip()):
                rows.append((number, list(map(unshield_formula, cells))) if is_shielded else line)
            if not lines.waiting or lines.blocks_read > blocks_read:
                break
        if fitted := [cells for _, cells in under_header(rows, names, f"{file.path}, row")]:
            yield polars.DataFrame(list(zip(*fitted, strict=True)), schema, orient="col")


def read_delimited(file: InputFile, find_header: HeaderFinder) -> Grid:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    separator, header = _separator_and_header(file, find_header)
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    lines = _split(file.path, file.text_blocks(MAX_LINE_CHARACTERS), separator, padded=padded)
    if is_shielded := tuple(header[: len(VARIANT_COLUMNS)]) == VARIANT_COLUMNS:
        # A variant may well begin with @ or +. The mark that shields it from a spreadsheet is no part of it.
        lines = ((number, list(map(unshield_formula, cells))) for number, cells in lines)
    return Grid(lines, frames=partial(_frames, file, separator, padded, is_shielded))
