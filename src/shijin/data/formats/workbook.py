"""Excel and OpenDocument workbooks, which are held whole."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from shijin.data.formats.grid import Grid, Line, Record, cell_text, distinct, filled
from shijin.errors import InputError, some
from shijin.files import MAX_FILE_BYTES

MAX_SPARSE_CELLS = 10_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^<>/]*>')
_SHEET_LIST, _SHEET_PARTS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


def _sheet_parts(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet of an .xlsx file, with the name of its XML in the archive."""
    members = set(archive.namelist())
    if not {_SHEET_LIST, _SHEET_PARTS} <= members:
        return
    links = {link.get("Id"): link.get("Target", "") for link in ElementTree.XML(archive.read(_SHEET_PARTS))}
    for sheet in ElementTree.XML(archive.read(_SHEET_LIST)).iterfind(".//{*}sheet"):
        target = next((links.get(value, "") for key, value in sheet.items() if key.endswith("}id")), "")
        if (part := "xl/" + target.removeprefix("/").removeprefix("xl/")) in members:
            yield sheet.get("name", ""), part


def _refuse_stray_cells(path: Path, archive: zipfile.ZipFile, sheets: Sequence[str]) -> None:
    """Calamine allocates the whole rectangle around a sheet's cells, and aborts the process if it cannot."""
    for name, part in _sheet_parts(archive):
        if name not in sheets:
            continue
        count, last_row, columns = 0, 0, {b"A"}
        with archive.open(part) as xml:
            tail = b""
            while chunk := xml.read(1 << 20):
                cells = _FILLED_CELL.findall(tail + chunk)
                tail = chunk[-200:]  # A tag may span two chunks.
                count += len(cells)
                columns.update(column for column, _ in cells)
                last_row = max([last_row, *(int(row) for _, row in cells)])
        last_column = max(columns, key=lambda letters: (len(letters), letters)).decode()
        width = sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(last_column[::-1]))
        if width * last_row > max(MAX_SPARSE_CELLS, 20 * count):
            raise InputError(
                f"{path}, sheet {name}: its cells reach column {last_column} and row {last_row:,}, with "
                "almost nothing between. Delete the stray cells far from the table."
            )


def _value(cell: object) -> object:
    """A workbook holds every number as a fraction."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else None if cell == "" else cell


def _records(rows: list[list[Any]], header: Line) -> Iterator[Record]:
    number, names = header[0], distinct(header[1])
    return (dict(zip(names, map(_value, row), strict=True)) for row in rows[number:])


def read_workbook(path: Path, data: bytes, sheet: str | None) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if zipfile.is_zipfile(io.BytesIO(data)) else None
        if archive and sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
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
        names = shown if sheet is None else [sheet]
        if archive:
            _refuse_stray_cells(path, archive, names)
        grids, knows_merges = [], path.suffix.lower() != ".ods"
        for name in names:
            page = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
            rows: list[list[Any]] = page.to_python(skip_empty_area=False)
            # A category merged down over several rows belongs to each of them.
            for (top, column), (bottom, _) in page.merged_cell_ranges if knows_merges else []:
                for row in rows[top + 1 : bottom + 1]:
                    if column < len(row) and any(value != "" for value in row):
                        row[column] = rows[top][column]
            lines = filled(list(map(cell_text, row)) for row in rows)
            grids.append(Grid(lines, name, records=partial(_records, rows)))
    # zipfile raises RuntimeError for a part that is encrypted, or packed by a method that it lacks.
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        EOFError,
        RuntimeError,
    ) as error:
        raise InputError(f"{path}: cannot be read as a workbook: {error}.") from None
    return grids
