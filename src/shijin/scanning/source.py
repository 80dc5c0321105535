"""A table as frames that hold every row and column as it is, and each row's text once more."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from types import NoneType

import msgspec
import polars as pl

from shijin.data.columns import TEXT_FIELDS
from shijin.data.formats import Record, cell_text, distinct
from shijin.data.frame_writers import RECORD, as_text
from shijin.data.table import Reader, Sheet
from shijin.errors import InputError
from shijin.files import InputFile
from shijin.options import TableOptions
from shijin.text.reasoning import storable

log = logging.getLogger("shijin")

TEXT = "__shijin_text__"
BATCH_ROWS = 20_000
BATCH_CHARACTERS = 1_000_000

_NOT_TEXT = {int: pl.Int64, float: pl.Float64, bool: pl.Boolean}


def _text_columns(sheet: Sheet) -> list[str]:
    """There are several where an export to Excel had to split a long text."""
    layout, names = sheet.layout, distinct(sheet.header[1])
    field = next((field for field in TEXT_FIELDS if field in layout.fields), None)
    if field is None:
        raise InputError(f"{sheet.place}: no text column. Name it with --column text=NAME.")
    parts = [index for continued, index in layout.continued if continued == field]
    return [names[index] for index in (layout.fields[field], *parts)]


def _made_way(columns: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """New names for the columns that have an added one's. Excel and SQL do not tell names apart by case."""
    taken, renamed = {name.casefold() for name in (*columns, *added)}, {}
    for column in columns:
        if column.strip().casefold() in (*added, TEXT, RECORD):
            name = f"input_{column.strip()}"
            while name.casefold() in taken:
                name = f"input_{name}"
            taken.add(name.casefold())
            renamed[column] = name
    return renamed


def _series(texts: Sequence[str | None]) -> pl.Series:
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeError:
        return pl.Series([text and storable(text) for text in texts], dtype=pl.String)


def _texts(values: list[object]) -> pl.Series:
    return _series([value if value is None or type(value) is str else cell_text(value) for value in values])


def _encoded(records: list[Record]) -> pl.Series:
    try:
        lines = list(map(msgspec.json.encode, records))
    except UnicodeError:  # Half of an emoji, which JSON can spell out.
        lines = [json.dumps(one, ensure_ascii=False).encode(errors="backslashreplace") for one in records]
    return pl.Series(RECORD, lines, pl.Binary).cast(pl.String)


def _common_type(types: set[type], widest: int) -> type:
    """Text, unless one type holds every value exactly. `widest` is the largest whole number, without sign."""
    if types == {int}:
        return int if widest < 2**63 else str
    if types in ({float}, {int, float}):
        return float if widest <= 2**53 else str
    return bool if types == {bool} else str


class Source:
    """It can be read more than once. With `as_records`, JSON objects stay whole, in one column."""

    def __init__(self, path: Path, options: TableOptions, added: Sequence[str], *, as_records: bool) -> None:
        file = InputFile(path, options.get("encoding"))
        self._sheets = Reader(TEXT_FIELDS, TEXT_FIELDS, options).sheets(file)
        for sheet in self._sheets:
            if sheet.start:
                log.warning(
                    "%s: the header is row %d. What is above it is left out.", sheet.place, sheet.header[0]
                )
        self._text_columns = list(map(_text_columns, self._sheets))
        self._columns = list(dict.fromkeys(name for one in self._sheets for name in distinct(one.header[1])))
        self._sheet_column = distinct([*self._columns, "sheet"])[-1] if len(self._sheets) > 1 else None
        self._renamed = _made_way(self._columns, added)
        self._as_records = as_records and not self._sheets[0].grid.sheet

    def _records(self) -> Iterator[tuple[str, Record]]:
        for sheet, (column, *parts) in zip(self._sheets, self._text_columns, strict=True):
            for record in sheet.grid.records(sheet.header) if sheet.grid.records else ():
                text = cell_text(record.get(column))
                for part in parts:
                    text += cell_text(record.get(part))
                yield text, record | {self._sheet_column: sheet.grid.sheet} if self._sheet_column else record

    @cached_property
    def _types(self) -> dict[str, type]:
        """The last row may bring a new type, so this takes a pass of its own."""
        types, widest = defaultdict[str, set[type]](set), defaultdict[str, int](int)
        for _, record in self._records():
            for name, value in record.items():
                types[name].add(type(value))
                if type(value) is int and abs(value) > widest[name]:
                    widest[name] = abs(value)
        names = dict.fromkeys([*self._columns, *types])
        return {name: _common_type(types[name] - {NoneType}, widest[name]) for name in names}

    def _frame_of(self, texts: list[str], records: list[Record]) -> pl.DataFrame:
        if self._as_records:
            if renamed := self._renamed:
                records = [{renamed.get(key, key): value for key, value in one.items()} for one in records]
            return pl.DataFrame({RECORD: _encoded(records), TEXT: _series(texts)})
        columns = {}
        for name, kind in self._types.items():
            values = [record.get(name) for record in records]
            column = _texts(values) if kind is str else pl.Series(values, dtype=_NOT_TEXT[kind])
            columns[storable(self._renamed.get(name, name))] = column
        return pl.DataFrame(columns | {TEXT: _series(texts)})

    def _from_records(self) -> Iterator[pl.DataFrame]:
        texts: list[str] = []
        records, characters = [], 0
        for text, record in self._records():
            texts.append(text)
            records.append(record)
            characters += len(text)
            if len(records) == BATCH_ROWS or characters >= BATCH_CHARACTERS:
                yield self._frame_of(texts, records)
                texts, records, characters = [], [], 0
        yield self._frame_of(texts, records)

    def _with_text(self, frame: pl.DataFrame) -> pl.DataFrame:
        parts = [frame.get_column(name) for name in self._text_columns[0]]
        try:  # Older tools save texts to Parquet as bytes.
            text, *rest = (
                part.cast(pl.String) if part.dtype == pl.Binary else as_text(part) for part in parts
            )
        except pl.exceptions.PolarsError:
            raise InputError(
                f"{self._sheets[0].place}: {parts[0].name} holds bytes that are not UTF-8."
            ) from None
        for part in rest:
            text += part.fill_null("")
        return pl.DataFrame({self._renamed.get(one.name, one.name): one for one in frame} | {TEXT: text})

    def frames(self) -> Iterator[pl.DataFrame]:
        """There is always one, and all have the same columns and types."""
        sheet = self._sheets[0]
        if sheet.grid.frames is None:
            yield from self._from_records()
            return
        frames = sheet.grid.frames(sheet.header)
        first = next(frames, pl.DataFrame(schema=dict.fromkeys(self._columns, pl.String)))
        for frame in map(self._with_text, chain([first], frames)):
            text_bytes = int(frame[TEXT].str.len_bytes().sum())
            rows = min(BATCH_ROWS, 1 + len(frame) * 3 * BATCH_CHARACTERS // (text_bytes + 1))
            yield from frame.iter_slices(rows) if len(frame) else [frame]
