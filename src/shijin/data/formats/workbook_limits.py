"""Measure a workbook before calamine reads it, since that aborts the process if it runs out of memory."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from shijin.errors import InputError
from shijin.files import check_unpacked

MAX_SPARSE_CELLS = 10_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^<>/]*>')
_SHARED_CELL = re.compile(rb'\bt="s"[^<>]*>\s*<(?:\w+:)?v>([0-9]{1,9})<')
_SHORT_TEXT_BYTES = 200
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


def _check_span(place: str, width: int, height: int, count: int) -> None:
    """Calamine allocates the whole rectangle around a sheet's cells."""
    if width * height > max(MAX_SPARSE_CELLS, 20 * count):
        from xlsxwriter.utility import xl_col_to_name

        raise InputError(
            f"{place}: its cells reach column {xl_col_to_name(width - 1)} and row {height:,}, with almost "
            "nothing between. Delete the stray cells far from the table."
        )


def _chunks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    with archive.open(part) as xml:
        tail = b""
        while chunk := xml.read(1 << 20):
            yield tail + chunk
            tail = chunk[-200:]  # A tag may span two chunks.


def check_sheets(path: Path, archive: zipfile.ZipFile, sheets: Sequence[str]) -> None:
    """Of an .xlsx file. It stores a text once, and calamine copies it for each cell that has it."""
    stored = b"".join(archive.read(one) for one in archive.namelist() if one.endswith("sharedStrings.xml"))
    sizes, size = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", stored)[1:]))), 0
    longest = max(sizes.values(), default=0)
    for name, part in _sheet_parts(archive):
        if name not in sheets:
            continue
        count, last_row, columns = 0, 0, {b"A"}
        for chunk in _chunks(archive, part):
            cells = _FILLED_CELL.findall(chunk)
            count += len(cells)
            columns.update(column for column, _ in cells)
            last_row = max([last_row, *(int(row) for _, row in cells)])
            if longest > _SHORT_TEXT_BYTES:  # Short texts cannot swell a sheet much.
                size += sum(sizes.get(int(index), 0) for index in _SHARED_CELL.findall(chunk))
        last_column = max(columns, key=lambda letters: (len(letters), letters))
        width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(last_column[::-1]))
        _check_span(f"{path}, sheet {name}", width, last_row, count)
        check_unpacked(path, size)


def _attribute(element: ElementTree.Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def _repeats(element: ElementTree.Element, what: str) -> int:
    number = _attribute(element, f"number-{what}-repeated")
    return int(number[:18]) if number.isdecimal() else 1


def _check_ods(path: Path, archive: zipfile.ZipFile) -> None:
    """A row or a cell may stand for any number of them, and calamine reads every sheet on opening."""
    row = width = height = count = size = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag.endswith("}table-row"):
            row, column = row + (rows := _repeats(element, "rows")), 0
            for cell in element:
                column += (columns := _repeats(cell, "columns"))
                if _attribute(cell, "value-type") or _attribute(cell, "formula"):
                    width, height, count = max(width, column), row, count + 1
                    size += rows * columns * len("".join(cell.itertext()).encode())
            element.clear()
        elif element.tag.endswith("}table"):
            _check_span(f"{path}, sheet {_attribute(element, 'name')}", width, height, count)
            row = width = height = count = 0
    check_unpacked(path, size)


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    check_unpacked(path, sum(member.file_size for member in archive.infolist()))
    if "content.xml" in archive.namelist():
        _check_ods(path, archive)
