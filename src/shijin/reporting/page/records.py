"""The conversations or texts behind a page's figures, packed so that the page stays small and opens at once.

They are JSON, compressed and in Base64, so that nothing in them can be read as markup. The page's script
unpacks them when they are first asked for.
"""

import base64
import random
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from shijin.analysis.sample import Factor
from shijin.reporting.markup import one_line
from shijin.stats.intervals import Floats, Integers
from shijin.text.reveal import Span, has_marks, spans

MOST_LISTED = 200_000
MOST_LIST_CELLS = 5_000_000
MOST_LIST_BYTES = 8_000_000
# What a browser can unpack and search without a long wait.
MOST_TEXT_BYTES = 60_000_000
MOST_CHARACTERS = 20_000
_FASTEST = 1

Shown = str | list[Span]


class Column(NamedTuple):
    key: str
    name: str
    role: Literal["head", "tag", "label", "note", "hidden"]
    """Where a record shows it."""
    values: list[str]
    names: list[str]
    codes: Integers
    """Each record's place in `values`, or -1."""
    badness: Sequence[float] = ()


class Part(msgspec.Struct, array_like=True, gc=False):
    role: str
    text: Shown
    turn: int = 0
    status: str = ""


class Text(msgspec.Struct, array_like=True, gc=False):
    parts: list[Part]
    harmless: int
    """How many of the first parts are known to be harmless, and so are shown unasked."""
    reasons: list[tuple[str, Shown]]


class Records(NamedTuple):
    columns: list[Column]
    families: Integers
    """Records of one family are kept together, and can be seen side by side."""
    ids: Callable[[Integers], list[str]]
    texts: Callable[[Integers], Iterator[Text]]


class Packed(NamedTuple):
    listing: bytes
    texts: bytes
    total: int
    listed: int
    kept: int
    failures: int
    failures_kept: int


def coded[Level: Hashable](values: Sequence[Level | None]) -> tuple[list[Level], Integers]:
    levels = [value for value in dict.fromkeys(values) if value is not None]
    place: dict[Level | None, int] = {None: -1} | {value: code for code, value in enumerate(levels)}
    return levels, np.fromiter(map(place.__getitem__, values), np.int64, len(values))


def column(
    key: str, name: str, role: Any, found: Factor | Sequence[str | None], names: Callable[[str], str]
) -> Column:
    levels, codes = found if isinstance(found, Factor) else coded(found)
    return Column(key, name, role, list(map(one_line, levels)), list(map(names, levels)), codes)


def shown(text: str, most: int = MOST_CHARACTERS) -> Shown:
    if len(text) > most:
        text = f"{text[:most]}… [+{len(text) - most:,}]"
    return spans(text) if has_marks(text) else text


def _badness(records: Records) -> Floats:
    worst = np.zeros(len(records.families))
    for one in (one for one in records.columns if one.badness):
        worst = np.maximum(worst, np.array([*one.badness, 0])[one.codes])
    return worst


def _by_priority(families: Integers, badness: Floats, random_seed: int) -> Integers:
    """The worst families and random ones in turn, so that any first part has the worst and a fair sample."""
    size = int(families.max(initial=0)) + 1
    lots = np.frombuffer(random.Random(random_seed).randbytes(4 * size), "<u4")
    worst = np.zeros(size)
    np.maximum.at(worst, families, badness)
    mean = np.bincount(families, badness, size) / np.maximum(np.bincount(families, minlength=size), 1)
    by_badness, by_lot = np.lexsort((~lots, -mean, -worst)).argsort(), lots.argsort().argsort()
    turn = np.minimum(np.where(worst > 0, 2 * by_badness, 2 * size), 2 * by_lot + 1)
    return np.argsort(turn[families], kind="stable")


def _index(records: Records, rows: Integers, more: dict[str, object]) -> bytes:
    columns = [one._asdict() | {"codes": one.codes[rows].tolist()} for one in records.columns]
    listed = {
        "ids": list(map(one_line, records.ids(rows))),
        "families": records.families[rows].tolist(),
        "columns": columns,
    }
    return base64.b64encode(zlib.compress(msgspec.json.encode(listed | more), _FASTEST))


def _texts(texts: Iterable[Text], room: int) -> tuple[bytes, int]:
    packer, parts, size, unpacked = zlib.compressobj(_FASTEST), [], 0, 0
    for text in texts:
        line = msgspec.json.encode(text) + b"\n"
        unpacked += len(line)
        # Base64 makes four bytes of three, and the packer may still hold back a block.
        if unpacked > MOST_TEXT_BYTES or (size + len(line) + 2**17) * 4 / 3 > room:
            break
        parts.append(packer.compress(line))
        size += len(parts[-1])
    return base64.b64encode(b"".join([*parts, packer.flush()])), len(parts)


def pack(records: Records, more: dict[str, object], room: int | None, random_seed: int) -> Packed:
    """`more` joins the index. `room` is the bytes left in the page, or None for a page without text."""
    badness = _badness(records)
    order = _by_priority(records.families, badness, random_seed)
    rows = order[: min(MOST_LISTED, MOST_LIST_CELLS // (len(records.columns) + 2))]
    while len(index := _index(records, rows, more | {"total": len(order)})) > MOST_LIST_BYTES and len(rows):
        rows = rows[: len(rows) * 2 // 3]
    texts, kept = (b"", 0) if room is None else _texts(records.texts(rows), room - len(index))
    failed = badness[order] > 0
    return Packed(index, texts, len(order), len(rows), kept, int(failed.sum()), int(failed[:kept].sum()))
