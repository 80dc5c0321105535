"""Turn what each symbol added to a score into spans of the text as it was given."""

from collections.abc import Sequence

import numpy as np

from shijin.detectors.checks import Span
from shijin.detectors.fast.pooling import Numbers
from shijin.text.uncloak.alphabet import EDGE, UNSEEN, Symbols
from shijin.text.uncloak.reader import MARGIN, Reading

_MOST = 5
# Of the weightiest symbol's or span's weight. Less than this is background.
_NOTABLE = 0.25


def spans_of(texts: Sequence[str], reading: Reading, shares: Numbers, symbols: Symbols) -> list[list[Span]]:
    """`shares` is by place in the reading, and `symbols` by code point."""
    shares = np.where(reading.symbols == EDGE, 0, shares)
    floors = np.maximum.reduceat(shares, reading.starts[:-1]) * _NOTABLE
    is_notable = shares[MARGIN:] > np.repeat(floors, np.diff(reading.starts))
    turns = np.flatnonzero(np.diff(is_notable, prepend=False)) + MARGIN
    firsts, stops = turns[::2], turns[1::2]
    owners = np.searchsorted(reading.starts, firsts, "right") - 1
    origins = reading.places[reading.starts[owners] - 1] + 1
    bounds = reading.places[np.stack([firsts, stops - 1, stops])] - origins
    weights = np.add.reduceat(shares, turns)[::2]

    found: list[list[Span]] = [[] for _ in texts]
    for owner, weight, start, last, end in zip(
        owners.tolist(), weights.tolist(), *bounds.tolist(), strict=True
    ):
        while end > last + 1 and symbols[ord(texts[owner][end - 1])] <= UNSEEN:
            end -= 1
        spans = found[owner]
        if spans and spans[-1].end > start:  # Both reach into one emoji's name.
            start, weight = spans[-1].start, weight + spans.pop().weight
        spans.append(Span(start, max(end, last + 1), weight))
    ranked = (sorted(spans, key=lambda span: -span.weight)[:_MOST] for spans in found)
    return [[span for span in spans if span.weight >= _NOTABLE * spans[0].weight] for spans in ranked]
