"""JSON and JSONL. Both are a stream of values, and each is often saved under the other's name."""

import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, compress, count, islice, starmap
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from shijin.data.columns import field_named
from shijin.data.formats.grid import MAX_COLUMNS, Grid, Line, Record, cell_text
from shijin.errors import InputError, some
from shijin.files import MAX_FILE_BYTES, InputFile
from shijin.text.reasoning import storable

Numbered = tuple[int, Any]

_NOT_BLANK = re.compile(r"\S")


def _one_value_a_line(text: str, first_line: int) -> Iterator[Numbered] | None:
    """The usual layout, which msgspec reads several times faster."""
    decode = msgspec.json.Decoder().decode
    try:
        lines = text.encode().split(b"\n")
        values = list(map(decode, filter(None, lines)))
    except msgspec.DecodeError, RecursionError, ValueError:
        return None
    return zip(compress(count(first_line), lines), values, strict=True)


def _any_layout(path: Path, text: str, first_line: int, is_last: bool) -> Generator[Numbered, None, int]:
    """Yield the whole values, and return where an unfinished one starts."""
    decoder, line, start, end = json.JSONDecoder(), first_line, 0, 0
    while following := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if error.pos == len(text) and not is_last:
                return start
            raise InputError(
                f"{path}, line {first_line + error.lineno - 1}: not valid JSON: {error.msg}."
            ) from None
        except RecursionError, ValueError:
            raise InputError(
                f"{path}, line {line}: the JSON is nested too deeply, or has too long a number."
            ) from None
        yield line, value
    return len(text)


def _values(file: InputFile) -> Iterator[Numbered]:
    blocks, line, unfinished = file.text_blocks(), 1, ""
    while True:
        # An unfinished value is parsed again from its start, so much more is read before each try.
        parts, size = [unfinished], len(unfinished)
        for block in blocks:
            parts.append(block)
            size += len(block)
            if size >= min(8 * len(unfinished), MAX_FILE_BYTES):
                break
        text, is_last = "".join(parts), len(parts) == 1
        if (values := _one_value_a_line(text, line)) is None:
            end = yield from _any_layout(file.path, text, line, is_last)
        else:
            yield from values
            end = len(text)
        if is_last:
            return
        line, unfinished = line + text.count("\n", 0, end), text[end:]
        if len(unfinished) >= MAX_FILE_BYTES:
            raise InputError(
                f"{file.path}, line {line}: one JSON value is over the limit of 1 GiB. Use JSONL."
            )


def _objects(path: Path, values: Iterable[Numbered], unit: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, value in values:
        if isinstance(value, dict):
            yield number, value
        elif isinstance(value, str):
            yield number, {"prompt": value}
        else:
            raise InputError(f'{path}, {unit} {number}: expected an object, such as {{"prompt": "..."}}.')


def _records(path: Path, values: Iterable[Numbered], unit: str) -> Iterator[Record]:
    return map(itemgetter(1), _objects(path, values, unit))


def _lines(path: Path, values: Iterable[Numbered], again: Iterable[Numbered], unit: str) -> Iterator[Line]:
    """The last object may bring a new key, so the header takes a pass of its own."""
    keys = list(dict.fromkeys(chain.from_iterable(_records(path, values, unit))))
    if len(keys) > MAX_COLUMNS:
        raise InputError(f"{path}: it has {len(keys):,} different keys, and the limit is {MAX_COLUMNS:,}.")
    if keys:
        yield 0, list(map(storable, keys))
    for number, record in _objects(path, again, unit):
        cells = list(map(cell_text, map(record.get, keys)))
        if joined := "".join(cells):
            yield number, cells if storable(joined) == joined else list(map(storable, cells))


def _is_own_text(key: str, value: object) -> bool:
    field = field_named(key)
    return field == "turns" or (field in ("text", "prompt") and isinstance(value, str))


def _unwrapped(path: Path, whole: object) -> object:
    """The list of records in an object such as {"version": 1, "items": [...]}."""
    if not isinstance(whole, dict) or any(starmap(_is_own_text, whole.items())):
        return whole
    lists = [
        key
        for key, value in whole.items()
        if value and isinstance(value, list) and isinstance(value[0], dict)
    ]
    if len(lists) > 1:
        raise InputError(f"{path}: it holds several lists ({some(lists)}). Save one of them by itself.")
    return whole[lists[0]] if lists else whole


def _grid(path: Path, lines: Iterator[Line], unit: str, values: Callable[[], Iterable[Numbered]]) -> Grid:
    return Grid(
        lines, unit=unit, has_header_first=True, records=lambda _header: _records(path, values(), unit)
    )


def read_json(file: InputFile) -> Grid:
    values = _values(file)
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(items := _unwrapped(file.path, first[0][1]), list):
        lines = _lines(file.path, enumerate(items, 1), enumerate(items, 1), "item")
        return _grid(file.path, lines, "item", lambda: enumerate(items, 1))
    lines = _lines(file.path, chain(first, values), _values(file), "line")
    return _grid(file.path, lines, "line", lambda: _values(file))
