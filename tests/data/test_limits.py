"""Small files that would unpack to more than a machine holds, and limits that must be named."""

import zipfile
from pathlib import Path

import polars
import pytest
import xlsxwriter
from helpers import write_csv

from shijin import InputError
from shijin.data import read_suite, write_table
from shijin.data.table import Reader

CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'


def row(cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{cells}</table:table-row>'


def blank(times):
    return f'<table:table-cell table:number-columns-repeated="{times}"/>'


def ods(*rows):
    with zipfile.ZipFile("a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", '<manifest:manifest xmlns:manifest="m"/>')
        archive.writestr(
            "content.xml",
            '<office:document-content xmlns:office="o" xmlns:table="t" xmlns:text="x"><office:body>'
            f'<office:spreadsheet><table:table table:name="S">{row(CELL.format("prompt"))}{"".join(rows)}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return "a.ods"


def test_a_stray_cell_in_an_ods_is_refused_and_blank_padding_is_not():
    rows = row(CELL.format("hi") + blank(1000)), row(blank(1000), 1_000_000)
    assert len(read_suite(ods(*rows), {}).cases) == 1
    with pytest.raises(InputError, match="sheet S: its cells reach column L and row 1,000,003"):
        read_suite(ods(*rows, row(blank(11) + CELL.format("x"))), {})


def test_a_text_that_is_stored_once_counts_for_each_cell(monkeypatch):
    texts = ["a" * 10_000] * 20
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["prompt", *texts])
    polars.DataFrame({"prompt": texts}).write_parquet("a.parquet")
    monkeypatch.setattr("shijin.files.MAX_FILE_BYTES", 100_000)
    for name in ("a.xlsx", "a.parquet", ods(row(CELL.format(texts[0]), 20))):
        with pytest.raises(InputError, match="unpacked, the table is over the limit"):
            read_suite(name, {})


def test_a_streamed_csv_line_has_a_limit(monkeypatch):
    monkeypatch.setattr("shijin.data.formats.delimited.MAX_LINE_CHARACTERS", 1000)
    Path("a.csv").write_text("prompt\n" + "a" * 2**21)
    with pytest.raises(InputError, match="one line is over the limit of 1,000 characters"):
        Reader(["prompt"], ["prompt"], {}).open(Path("a.csv"))


def test_a_header_too_far_down_is_told_the_limit():
    with pytest.raises(InputError, match="first 50 rows"):
        read_suite(write_csv("a.csv", *[["note"]] * 50, ["prompt"], ["hi"]), {})


def test_a_column_named_like_a_pattern_goes_into_parquet():
    write_table(Path("a.parquet"), ["^a$", "*", "a"], [["x", None, 1]])
    assert polars.read_parquet("a.parquet").to_dicts() == [{"^a$": "x", "*": None, "a": 1}]
