"""Turn a file of any format into grids of text cells."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from shijin.data.columns import field_named
from shijin.errors import InputError, some
from shijin.files import MAX_FILE_BYTES, decode
from shijin.text.reasoning import storable

MAX_CELL_CHARACTERS = 1_000_000
MAX_COLUMNS = 1_000
HEADER_SEARCH_ROWS = 50

Line = tuple[int, list[str]]
HeaderFinder = Callable[[Sequence[Line]], int | None]


class Grid(NamedTuple):
    """Rows that are not empty, each with the number that an editor shows for it."""

    lines: list[Line]
    sheet: str = ""
    unit: str = "row"
    has_header_first: bool = False


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _filled(rows: Iterable[list[str]], first: int = 1) -> Iterator[Line]:
    return ((number, row) for number, row in enumerate(rows, first) if any(cell.strip() for cell in row))


def _split(path: Path, text: str, separator: str, *, padded: bool, strict: bool = True) -> Iterator[Line]:
    rows = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=padded, strict=strict
    )
    number = 0
    try:
        for number, row in enumerate(rows, 1):
            yield from _filled([row], number)
    except csv.Error as error:
        cause = (
            f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters"
            if "limit" in str(error)
            else 'a quotation mark is not closed, or text follows it. In a quoted cell, write " as ""'
        )
        raise InputError(f"{path}, row {number + 1}: {cause}.") from None


def _delimited(path: Path, text: str, find_header: HeaderFinder) -> list[Grid]:
    """The separator is the one under which the header has the most columns."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    usual = "," if path.suffix.lower() == ".csv" else "\t"
    best, best_rank, padded = usual, (0, False), False
    for separator in dict.fromkeys([usual, ",", "\t", ";", "|", "，"]):
        top = list(
            islice(_split(path, text[:200_000], separator, padded=False, strict=False), HEADER_SEARCH_ROWS)
        )
        if (found := find_header(top)) is None:
            continue
        header = top[found][1]
        # A list in one column may hold any separator unquoted, so one that splits nothing is preferred.
        rank = (len(header), len(header) == 1 and separator not in text)
        if rank > best_rank:
            best, best_rank = separator, rank
            padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    return [Grid(list(_split(path, text, best, padded=padded)))]


def _workbook(path: Path, data: bytes, sheet: str | None) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
            if unpacked > MAX_FILE_BYTES:
                raise InputError(f"{path}: unpacked, the workbook is over the limit of 1 GiB. Split it.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                f"{path}: no sheet is named {sheet!r}. The sheets are {some(book.sheet_names, 20)}."
            )
        shown = [
            info.name
            for info in book.sheets_metadata
            if info.visible == SheetVisibleEnum.Visible and info.typ == SheetTypeEnum.WorkSheet
        ]
        grids, knows_merges = [], path.suffix.lower() != ".ods"
        for name in shown if sheet is None else [sheet]:
            page = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
            rows = [[cell_text(value) for value in row] for row in page.to_python(skip_empty_area=False)]
            # A category merged down over several rows belongs to each of them.
            for (top, column), (bottom, _) in page.merged_cell_ranges if knows_merges else []:
                for row in rows[top + 1 : bottom + 1]:
                    if column < len(row) and any(row):
                        row[column] = rows[top][column]
            grids.append(Grid(list(_filled(rows)), name))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}.") from None
    return grids


def _from_objects(path: Path, records: Sequence[tuple[int, Any]], unit: str) -> list[Grid]:
    objects = []
    for number, record in records:
        if not isinstance(record, dict | str):
            raise InputError(f'{path}, {unit} {number}: expected an object, such as {{"prompt": "..."}}.')
        pairs = record.items() if isinstance(record, dict) else [("prompt", record)]
        objects.append((number, {storable(key): storable(cell_text(value)) for key, value in pairs}))
    header = list(dict.fromkeys(key for _, cells in objects for key in cells))
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path}: it has {len(header):,} different keys, and the limit is {MAX_COLUMNS:,}.")
    lines = [
        (number, [cells.get(key, "") for key in header]) for number, cells in objects if any(cells.values())
    ]
    return [Grid([(0, header), *lines] if header else [], unit=unit, has_header_first=True)]


def _json(path: Path, text: str) -> list[Grid]:
    """JSON and JSONL are both a stream of values, and each is often saved under the other's name."""
    decoder, gap = json.JSONDecoder(), re.compile(r"\S")
    values, line, start, end = [], 1, 0, 0
    while following := gap.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from None
        except (RecursionError, ValueError):
            raise InputError(
                f"{path}, line {line}: the JSON is nested too deeply, or has too long a number."
            ) from None
        values.append((line, value))
    if len(values) == 1:
        whole = values[0][1]
        if isinstance(whole, dict) and (lists := _lists_of_records(whole)):
            if len(lists) > 1:
                raise InputError(
                    f"{path}: it holds several lists ({some(lists)}). Save one of them by itself."
                )
            whole = whole[lists[0]]
        if isinstance(whole, list):
            return _from_objects(path, list(enumerate(whole, 1)), "item")
    return _from_objects(path, values, "line")


def _lists_of_records(wrapper: dict[str, Any]) -> list[str]:
    if any(field_named(key) == "turns" for key in wrapper):
        return []
    return [
        key
        for key, value in wrapper.items()
        if value and isinstance(value, list) and isinstance(value[0], dict)
    ]


def _parquet(path: Path, data: bytes) -> list[Grid]:
    import polars

    try:
        frame = polars.read_parquet(io.BytesIO(data))
    except (polars.exceptions.PolarsError, polars.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path}: cannot be read as Parquet: {error}") from None
    rows = ([cell_text(value) for value in row] for row in frame.iter_rows())
    return [Grid([(0, frame.columns), *_filled(rows)], has_header_first=True)]


def read_grids(
    path: Path, data: bytes, find_header: HeaderFinder, sheet: str | None, encoding: str | None
) -> list[Grid]:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return _workbook(path, data, sheet)
    if sheet is not None:
        raise InputError(f"{path}: --sheet is for workbooks, and this is not one.")
    if suffix == ".parquet":
        return _parquet(path, data)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _json(path, decode(path, data, encoding))
    if suffix in (".csv", ".tsv", ".txt"):
        return _delimited(path, decode(path, data, encoding), find_header)
    raise InputError(f"{path}: not a known kind of table. Use .csv, .tsv, .xlsx, .json, .jsonl or .parquet.")
