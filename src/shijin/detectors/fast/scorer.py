"""Score texts with a fast detector, and say which spans drove each score."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.detectors.checks import Scores, Span
from shijin.detectors.fast.grams import strangeness, weight_slots
from shijin.detectors.fast.model import Model
from shijin.detectors.fast.pieces import chunks, slide
from shijin.detectors.fast.pooling import Numbers, Pooling
from shijin.text.forms.batch import Integers, spread
from shijin.text.uncloak.alphabet import EDGE, UNSEEN
from shijin.text.uncloak.reader import MARGIN, Reader, Reading

_MOST_SPANS = 5
# Of the weightiest symbol's or span's weight. Less than this is background.
_NOTABLE = 0.25


class _Windows(NamedTuple):
    pieces: Integers
    starts: Integers
    """Counted past the first margin."""
    widths: Integers
    evidence: Numbers


class FastScorer:
    def __init__(self, model: Model) -> None:
        self._model, self._reader = model, Reader(model.alphabet)
        self._pooling = Pooling(model.settings.damping, model.settings.peak)

    def _weights(self, reading: Reading) -> Iterator[NDArray[np.int16]]:
        """For each kind of n-gram, the weight of the one that ends at each symbol past the first margin."""
        alphabet, grams, strange, weights, _ = self._model
        is_strange = strangeness(reading.symbols, strange)
        found = weight_slots(reading.symbols, is_strange, alphabet.views, grams, weights.shape[-1])
        for table, places in zip(weights, found, strict=True):
            yield table.take(places, mode="wrap")  # Nothing wraps, but this mode checks least.

    def _windows(self, reading: Reading, weights: Numbers) -> _Windows:
        """A short text is one window."""
        settings, sizes = self._model.settings, np.diff(reading.starts)
        widths = np.where(sizes > settings.whole, settings.window, sizes)
        pieces, offsets = slide(sizes, widths, settings.stride)
        starts, widths = reading.starts[pieces] + offsets - MARGIN, widths[pieces]
        evidence = self._pooling.evidence(weights, starts, widths) * settings.unit
        return _Windows(pieces, starts, widths, np.where(widths > MARGIN, evidence, -np.inf))

    def score(self, texts: Sequence[str]) -> Scores:
        """Also takes a polars Series. A text with nothing to read scores 0."""
        evidence = np.full(len(texts), -np.inf)
        for chunk in chunks(texts):
            reading = self._reader.read(chunk.pieces)
            windows = self._windows(reading, np.int32(1) * sum(self._weights(reading)))
            np.maximum.at(evidence, chunk.rows[windows.pieces], windows.evidence)
        scores: Scores = np.exp(-np.logaddexp(0, -evidence - self._model.settings.bias)).astype(np.float32)
        return scores

    def explain(self, texts: Sequence[str]) -> list[list[Span]]:
        """Of the window that gave the score. A span's weight is what it added to the log-odds."""
        spans: list[list[Span]] = [[] for _ in range(len(texts))]
        best = [-np.inf] * len(texts)
        for chunk in chunks(texts):
            reading = self._reader.read(chunk.pieces)
            by_kind = np.array([*self._weights(reading)], np.int32)
            windows = self._windows(reading, by_kind.sum(axis=0))
            order = np.lexsort((-windows.evidence, windows.pieces))
            tops = order[np.searchsorted(windows.pieces, np.arange(len(chunk.pieces)))]
            shares = self._shares(reading, by_kind, windows.starts[tops], windows.widths[tops])
            found = self._spans(reading, chunk.pieces, shares)
            for row, offset, evidence, own in zip(
                chunk.rows.tolist(),
                chunk.offsets.tolist(),
                windows.evidence[tops].tolist(),
                found,
                strict=True,
            ):
                if evidence > best[row]:
                    best[row] = evidence
                    spans[row] = [Span(offset + start, offset + end, weight) for start, end, weight in own]
        return spans

    def _shares(self, reading: Reading, by_kind: Numbers, starts: Integers, widths: Integers) -> Numbers:
        """What each n-gram of the windows added, shared out among its symbols."""
        places, shares = spread(starts, widths), np.zeros(len(reading.symbols))
        worth = self._pooling.worth(by_kind.sum(axis=0)[places], np.cumsum(widths) - widths, widths)
        for gram, weights in zip(self._model.grams, by_kind, strict=True):
            for back in (backs := np.flatnonzero(gram[1:])):
                shares[places + MARGIN - back] += weights[places] * worth / len(backs)
        return np.where(reading.symbols == EDGE, 0, shares * self._model.settings.unit)

    def _spans(self, reading: Reading, pieces: Sequence[str], shares: Numbers) -> list[list[Span]]:
        floors = np.maximum.reduceat(shares, reading.starts[:-1]) * _NOTABLE
        is_notable = shares[MARGIN:] > np.repeat(floors, np.diff(reading.starts))
        turns = np.flatnonzero(np.diff(is_notable, prepend=False)) + MARGIN
        firsts, stops = turns[::2], turns[1::2]
        owners = np.searchsorted(reading.starts, firsts, "right") - 1
        origins = reading.places[reading.starts[owners] - 1] + 1
        bounds = reading.places[[firsts, stops - 1, stops]] - origins
        weights = np.add.reduceat(shares, turns)[::2]
        found: list[list[Span]] = [[] for _ in pieces]
        for owner, weight, start, last, end in zip(
            owners.tolist(), weights.tolist(), *bounds.tolist(), strict=True
        ):
            while end > last + 1 and self._model.alphabet.symbols[ord(pieces[owner][end - 1])] <= UNSEEN:
                end -= 1
            spans = found[owner]
            if spans and spans[-1].end > start:  # Both reach into one emoji's name.
                start, weight = spans[-1].start, weight + spans.pop().weight
            spans.append(Span(start, max(end, last + 1), weight))
        ranked = (sorted(spans, key=lambda span: -span.weight)[:_MOST_SPANS] for spans in found)
        return [[span for span in spans if span.weight >= _NOTABLE * spans[0].weight] for spans in ranked]
