"""Score texts with a fast detector, and say which spans drove each score."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.detectors.checks import Scores, Span
from shijin.detectors.fast.grams import strangeness, weight_slots
from shijin.detectors.fast.model import Model
from shijin.detectors.fast.pieces import chunks
from shijin.detectors.fast.pooling import Numbers, Pooling, first_at, heights_of, highest
from shijin.detectors.fast.spans import spans_of
from shijin.text.forms.batch import Integers, Mask, spread
from shijin.text.uncloak.alphabet import Symbols
from shijin.text.uncloak.latin import SYMBOLS
from shijin.text.uncloak.reader import MARGIN, Reader, Reading


class Odds(NamedTuple):
    """Log-odds for each text. They are minus infinity where it is too long, or too short, to have them."""

    whole: Numbers
    window: Numbers


def _stretches(reading: Reading) -> tuple[Integers, Integers]:
    """Each text's start and size, counted past the first margin as weights are."""
    return reading.starts[:-1] - MARGIN, np.diff(reading.starts)


class FastScorer:
    def __init__(self, model: Model) -> None:
        self._model, self._reader = model, Reader(model.alphabet)
        self._pooling = Pooling(model.settings.damping, model.settings.peak)
        # The kinds that look at a single symbol are added up beforehand, for every symbol.
        is_single = ~model.grams[:, 2:].any(axis=1)
        every = np.tile(np.arange(SYMBOLS, dtype=np.int32), 2)[np.arange(-MARGIN, 2 * SYMBOLS)]
        found = self._weights(every, np.arange(2 * SYMBOLS) >= SYMBOLS, np.flatnonzero(is_single))
        self._singles = sum(found, np.zeros(2 * SYMBOLS, np.int16))
        self._longer = np.flatnonzero(~is_single)

    def _weights(self, symbols: Symbols, is_strange: Mask, kinds: Integers) -> Iterator[NDArray[np.int8]]:
        """For each kind of n-gram, the weight of the one that ends at each symbol past the first margin."""
        alphabet, grams, _, weights, _ = self._model
        found = weight_slots(symbols, is_strange, alphabet.views, grams[kinds], weights.shape[-1])
        for kind, places in zip(kinds, found, strict=True):
            yield weights[kind].take(places, mode="wrap")  # Nothing wraps, but this mode checks least.

    def _summed(self, symbols: Symbols) -> Numbers:
        is_strange = strangeness(symbols, self._model.strange)
        total = self._singles.take(is_strange * np.int32(SYMBOLS) + symbols[MARGIN:], mode="wrap")
        for weights in self._weights(symbols, is_strange, self._longer):
            total += weights
        return total

    def _odds(self, reading: Reading, weights: Numbers) -> Odds:
        settings, (starts, sizes) = self._model.settings, _stretches(reading)
        heights = heights_of(weights)
        whole = self._pooling.of_texts(weights, heights, starts, sizes) * settings.unit + settings.bias
        windows = self._pooling.of_windows(weights, heights, settings.window)
        best = highest(windows, starts, sizes - settings.window + 1) * np.float64(settings.unit)
        return Odds(
            np.where((sizes > MARGIN) & (sizes <= settings.whole), whole, -np.inf),
            np.where(sizes > settings.window, best + settings.bias - settings.discount, -np.inf),
        )

    def odds(self, texts: Sequence[str]) -> Odds:
        odds = Odds(*np.full((2, len(texts)), -np.inf))
        for chunk in chunks(texts):
            reading = self._reader.read(chunk.pieces)
            weights = self._summed(reading.symbols)
            for best, found in zip(odds, self._odds(reading, weights), strict=True):
                np.maximum.at(best, chunk.rows, found)
        return odds

    def score(self, texts: Sequence[str]) -> Scores:
        """Also takes a polars Series. A text with nothing to read scores 0."""
        odds = np.maximum(*self.odds(texts)).clip(min=-700)
        scores: Scores = (1 / (1 + np.exp(-odds))).astype(np.float32)
        return scores

    def explain(self, texts: Sequence[str]) -> list[list[Span]]:
        """In the text or window that gave the score. A span's weight is what it added to the log-odds."""
        spans: list[list[Span]] = [[] for _ in range(len(texts))]
        best = [-np.inf] * len(texts)
        for pieces, rows, offsets in chunks(texts):
            reading = self._reader.read(pieces, with_places=True)
            odds, shares = self._shares(reading)
            found = spans_of(pieces, reading, shares, self._model.alphabet.symbols)
            for row, offset, odd, own in zip(
                rows.tolist(), offsets.tolist(), odds.tolist(), found, strict=True
            ):
                if odd > best[row]:
                    best[row] = odd
                    spans[row] = [Span(offset + start, offset + end, weight) for start, end, weight in own]
        return spans

    def _shares(self, reading: Reading) -> tuple[Numbers, Numbers]:
        """Each text's log-odds, and what each n-gram added to them, shared out among its symbols."""
        symbols, grams, width = reading.symbols, self._model.grams, self._model.settings.window
        by_kind = self._weights(symbols, strangeness(symbols, self._model.strange), np.arange(len(grams)))
        weights, (starts, sizes) = self._summed(symbols), _stretches(reading)
        heights = heights_of(weights)
        odds, windows = self._odds(reading, weights), self._pooling.of_windows(weights, heights, width)
        tops = first_at(windows, highest(windows, starts, sizes - width + 1), starts)
        is_window = odds.window > odds.whole
        starts, sizes = np.where(is_window, tops, starts), np.where(is_window, width, sizes)
        places, shares = spread(starts, sizes), np.zeros(len(symbols))
        worth = self._pooling.worth(heights[places], np.cumsum(sizes) - sizes, sizes)
        for gram, own in zip(grams, by_kind, strict=True):
            for back in (backs := np.flatnonzero(gram[1:])):
                shares[places + MARGIN - back] += own[places] * worth / len(backs)
        return np.maximum(*odds), shares * self._model.settings.unit
