"""Turn a file of any format into grids of text cells."""

from shijin.data.formats.delimited import read_delimited
from shijin.data.formats.grid import (
    HEADER_SEARCH_ROWS,
    MAX_COLUMNS,
    VARIANT_COLUMNS,
    Grid,
    HeaderFinder,
    Line,
    Record,
    cell_text,
    distinct,
    under_header,
)
from shijin.data.formats.json_values import read_json
from shijin.data.formats.parquet import read_parquet
from shijin.data.formats.workbook import read_workbook
from shijin.errors import InputError
from shijin.files import InputFile

__all__ = [
    "HEADER_SEARCH_ROWS",
    "MAX_COLUMNS",
    "SUFFIXES",
    "VARIANT_COLUMNS",
    "Grid",
    "Line",
    "Record",
    "cell_text",
    "distinct",
    "read_grids",
    "under_header",
]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".txt")
SUFFIXES = (*_WORKBOOKS, *_JSON, *_DELIMITED, ".parquet")


def read_grids(file: InputFile, find_header: HeaderFinder, sheet: str | None) -> list[Grid]:
    path, suffix = file.path, file.path.suffix.lower()
    if suffix in _WORKBOOKS:
        return read_workbook(path, file.whole(), sheet)
    if sheet is not None:
        raise InputError(f"{path}: --sheet is for workbooks, and this is not one.")
    if suffix == ".parquet":
        return [read_parquet(file)]
    if suffix in _JSON:
        return [read_json(file)]
    if suffix in _DELIMITED:
        return [read_delimited(file, find_header)]
    raise InputError(f"{path}: not a known kind of table. Use .csv, .tsv, .xlsx, .json, .jsonl or .parquet.")
