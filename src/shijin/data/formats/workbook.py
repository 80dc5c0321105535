"""Excel and OpenDocument workbooks, which are held whole."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from shijin.data.formats.grid import Grid, Line, Record, cell_text, distinct, filled
from shijin.data.formats.workbook_limits import check_archive, check_sheets
from shijin.errors import InputError, some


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
        if archive:
            check_archive(path, archive)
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
            check_sheets(path, archive, names)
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
