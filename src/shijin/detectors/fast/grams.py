"""Hash the n-grams that end at each symbol. Saved weights depend on every detail."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import Mask
from shijin.text.uncloak.alphabet import ITSELF, Symbols
from shijin.text.uncloak.reader import MARGIN

Hashes = NDArray[np.uint32]
Grams = NDArray[np.uint32]
"""A row for each kind of n-gram: its view, then a factor for a symbol and for each of the two before it.
A factor of 0 leaves that symbol out, and equal factors make the order not matter."""

PAIR = np.array([ITSELF, 0x9E3779B1, 0x85EBCA77, 0], np.uint32)


def slots(viewed: Symbols, gram: Grams, size: int) -> Hashes:
    """For each symbol past the first margin, a place in a table whose size is a power of two."""
    values = viewed.view(np.uint32)
    terms = (values[MARGIN - back : len(values) - back] * k for back, k in enumerate(gram[1:]) if k)
    hashes: Hashes = next(terms)
    for term in terms:
        hashes += term
    hashes >>= 33 - size.bit_length()
    return hashes


def strangeness(symbols: Symbols, strange: Mask) -> Mask:
    """Where a symbol seldom followed the one before it in training, as is so of most disguises."""
    return strange.take(slots(symbols, PAIR, len(strange)), mode="wrap")


def weight_slots(
    symbols: Symbols, is_strange: Mask, views: Symbols, grams: Grams, size: int
) -> Iterator[Hashes]:
    """For each kind of n-gram, places among `size` weights for usual places and as many for strange ones."""
    indices, half = symbols.astype(np.intp), is_strange * np.uint32(size)
    viewed = {view: views[view].take(indices, mode="wrap") for view in {*grams[:, 0].tolist()} - {ITSELF}}
    for gram in grams:
        found = slots(viewed.get(gram[0], symbols), gram, size)
        found += half
        yield found
