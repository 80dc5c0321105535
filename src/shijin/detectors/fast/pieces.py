"""Take any number of texts, of any length, in chunks of a bounded size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shijin.text.forms.batch import Integers, spread
from shijin.text.uncloak.reader import MARGIN

# Larger arrays fall out of the processor's cache. With smaller ones, threads wait on one another.
_CHARACTERS = 1 << 17
_TEXTS = 1 << 14
# A longer text is read in overlapping pieces. Saved detectors' scores of such texts depend on these.
PIECE, _OVERLAP = 1 << 15, 1 << 11


class Chunk(NamedTuple):
    pieces: list[str]
    rows: Integers
    """Which text each piece is, or is of."""
    offsets: Integers


def _cut(sizes: Integers) -> tuple[Integers, Integers]:
    """For each piece, its text and its offset. A text's last piece ends where the text does."""
    lasts, stride = (sizes - PIECE).clip(0), PIECE - _OVERLAP
    counts = (lasts + stride - 1) // stride + 1
    rows = np.repeat(np.arange(len(sizes)), counts)
    return rows, np.minimum(spread(np.zeros_like(counts), counts) * stride, lasts[rows])


def chunks(texts: Sequence[str]) -> Iterator[Chunk]:
    for first in range(0, len(texts), _TEXTS):
        part = texts[first : first + _TEXTS]
        # A polars Series makes a list far faster than it can be iterated.
        block: list[str] = part.fill_null("").to_list() if hasattr(part, "fill_null") else list(part)
        sizes = np.fromiter(map(len, block), np.int64, len(block))
        rows: Integers = np.arange(len(block))
        offsets: Integers = np.zeros_like(rows)
        if is_cut := sizes.max() > PIECE:
            rows, offsets = _cut(sizes)
        filled = np.cumsum(np.minimum(sizes[rows], PIECE) + MARGIN) // _CHARACTERS
        stops = (np.flatnonzero(np.diff(filled, append=-1)) + 1).tolist()
        for at in map(slice, [0, *stops], stops, strict=False):
            cuts = zip(rows[at], offsets[at], strict=True)
            pieces = [block[row][offset : offset + PIECE] for row, offset in cuts] if is_cut else block[at]
            yield Chunk(pieces, first + rows[at], offsets[at])
