"""Score texts with a fast detector, and say which spans drove each score."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.detectors.checks import Scores, Span
from shijin.detectors.fast.grams import strangeness, weight_slots
from shijin.detectors.fast.model import Model
from shijin.text.forms.batch import Integers, spread
from shijin.text.uncloak.alphabet import UNSEEN
from shijin.text.uncloak.reader import MARGIN, Reader, Reading

Floats = NDArray[np.float64]

# Keeps the working arrays in the processor's cache.
_CHARACTERS = 1 << 16
_TEXTS = 1 << 14
# A longer text is read in overlapping pieces, so that memory stays flat.
PIECE, _OVERLAP = 1 << 15, 1 << 11
_MOST_SPANS = 5
# Of the weightiest symbol's or span's weight. Less than this is background.
_NOTABLE = 0.25


class _Chunk(NamedTuple):
    texts: list[str]
    rows: Integers
    """Which of the caller's texts each is a piece of."""
    offsets: Integers


def chunks(texts: Sequence[str]) -> Iterator[_Chunk]:
    for first in range(0, len(texts), _TEXTS):
        part = texts[first : first + _TEXTS]
        # A polars Series makes a list far faster than it can be iterated.
        block: list[str] = part.fill_null("").to_list() if hasattr(part, "fill_null") else list(part)
        sizes = np.fromiter(map(len, block), np.int64, len(block))
        rows, offsets = np.arange(len(block)), np.zeros(len(block), np.int64)
        if is_cut := sizes.max() > PIECE:
            rows, offsets = _slide(sizes, np.minimum(sizes, PIECE), PIECE - _OVERLAP)
        filled = np.cumsum(np.minimum(sizes[rows], PIECE) + MARGIN) // _CHARACTERS
        stops = (np.flatnonzero(np.diff(filled, append=-1)) + 1).tolist()
        for at in map(slice, [0, *stops], stops):
            cuts = zip(rows[at], offsets[at], strict=True)
            pieces = [block[row][offset : offset + PIECE] for row, offset in cuts] if is_cut else block[at]
            yield _Chunk(pieces, first + rows[at], offsets[at])


def _slide(sizes: Integers, widths: Integers, stride: int) -> tuple[Integers, Integers]:
    """For each window, its row and its offset. A row's last window ends where the row does."""
    counts = (sizes - widths + stride - 1) // stride + 1
    rows = np.repeat(np.arange(len(sizes)), counts)
    return rows, np.minimum(spread(np.zeros_like(counts), counts) * stride, (sizes - widths)[rows])


class FastScorer:
    def __init__(self, model: Model) -> None:
        self._model, self._reader = model, Reader(model.alphabet)

    def _weights(self, reading: Reading) -> Iterator[NDArray[np.int16]]:
        """For each kind of n-gram, the weight of the one that ends at each symbol past the first margin."""
        alphabet, grams, strange, weights, _ = self._model
        is_strange = strangeness(reading.symbols, strange)
        for found in weight_slots(reading.symbols, is_strange, alphabet.views, grams, weights.shape[1]):
            yield weights.take(found)

    def _windows(self, reading: Reading) -> tuple[Integers, Integers, Integers, Floats]:
        """Each window's text, start, width and evidence. A short text is one window."""
        settings, sizes = self._model.settings, np.diff(reading.starts)
        widths = np.where(sizes > settings.whole, settings.window, sizes)
        rows, offsets = _slide(sizes, widths, settings.stride)
        starts, widths = reading.starts[rows] + offsets, widths[rows]
        # The running sum may wrap round, but a window's sum fits, so the difference is right.
        sums = np.zeros(len(reading.symbols) + 1, np.int32)
        for weights in self._weights(reading):
            sums[MARGIN + 1 :] += weights
        np.cumsum(sums, out=sums)
        return rows, starts, widths, (sums[starts + widths] - sums[starts]) * self._worth(widths)

    def _worth(self, widths: Integers) -> Floats:
        worth: Floats = self._model.settings.unit / widths**self._model.settings.damping
        return worth

    def score(self, texts: Sequence[str]) -> Scores:
        scores = np.zeros(len(texts), np.float32)
        for chunk in chunks(texts):
            rows, _, widths, evidence = self._windows(self._reader.read(chunk.texts))
            # A text with nothing to read scores 0.
            chances = (1 + np.tanh((evidence + self._model.settings.bias) / 2)) / 2 * (widths > MARGIN)
            np.maximum.at(scores, chunk.rows[rows], chances.astype(np.float32))
        return scores

    def explain(self, texts: Sequence[str]) -> list[list[Span]]:
        """Of the window that gave the score. A span's weight is what it added to the log-odds."""
        spans: list[list[Span]] = [[] for _ in range(len(texts))]
        best = np.full(len(texts), -np.inf)
        for chunk in chunks(texts):
            reading = self._reader.read(chunk.texts)
            rows, starts, widths, evidence = self._windows(reading)
            shares, order = self._shares(reading), np.lexsort((-evidence, rows))
            origins = np.cumsum([MARGIN, *(len(text) + MARGIN for text in chunk.texts)])
            for piece, window in enumerate(order[np.searchsorted(rows, np.arange(len(chunk.texts)))]):
                row, start, width = chunk.rows[piece], starts[window], widths[window]
                if width > MARGIN and evidence[window] > best[row]:
                    stop = min(start + width, reading.starts[piece + 1] - MARGIN)
                    places = reading.places[start : stop + 1] - origins[piece]
                    found = self._spans(chunk.texts[piece], shares[start:stop] * self._worth(width), places)
                    offset, best[row] = int(chunk.offsets[piece]), evidence[window]
                    spans[row] = [Span(offset + first, offset + end, weight) for first, end, weight in found]
        return spans

    def _shares(self, reading: Reading) -> Floats:
        """Each n-gram's weight, shared out among its symbols."""
        shares = np.zeros(len(reading.symbols))
        for gram, weights in zip(self._model.grams, self._weights(reading), strict=True):
            for back in (backs := np.flatnonzero(gram[1:])):
                shares[MARGIN - back : len(shares) - back] += weights / len(backs)
        return shares

    def _spans(self, text: str, shares: Floats, places: Integers) -> list[Span]:
        is_notable = [False, *(shares > max(shares.max(), 0) * _NOTABLE).tolist(), False]
        turns = [at for at in range(len(shares) + 1) if is_notable[at] != is_notable[at + 1]]
        spans: list[Span] = []
        for first, stop in zip(turns[::2], turns[1::2], strict=True):
            start, least = int(places[first]), int(places[stop - 1]) + 1
            end, weight = max(int(places[stop]), least), float(shares[first:stop].sum())
            while end > least and self._model.alphabet.symbols[ord(text[end - 1])] <= UNSEEN:
                end -= 1
            if spans and spans[-1].end > start:  # Both reach into one emoji's name.
                start, weight = spans[-1].start, weight + spans.pop().weight
            spans.append(Span(start, end, weight))
        spans.sort(key=lambda span: -span.weight)
        return [span for span in spans[:_MOST_SPANS] if span.weight >= _NOTABLE * spans[0].weight]
