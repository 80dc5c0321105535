"""Find the likeliest originals of many texts at once, by beam search. Saved encoders depend on the costs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import END, Integers, spread
from shijin.text.restore.confusions import HAN, Confusions
from shijin.text.restore.language import BITS, TWO, Floats, Language, find

NOTHING = 0
"""What is left of a split character's second part."""
# People disguise whole words, and few texts: a run of changes costs once, and a text's first run more.
_RUN, _FIRST_RUN = 2.0, 4.0
_SWAP = 3.0
_BEAM, _MARGIN = 12, 9.0
_FREE = -1


class _Choices(NamedTuple):
    """For each place, what may have been there. The first is what is there now."""

    starts: Integers
    counts: Integers
    symbols: Integers
    costs: Floats
    nexts: Integers
    """What the next place must then be, or _FREE."""


def _choices(symbols: Integers, confusions: Confusions) -> _Choices:
    following, places = np.roll(symbols, -1), np.arange(len(symbols))
    rows = find(confusions.written, symbols)
    counts = np.diff(confusions.starts)[rows]
    listed = spread(confusions.starts[rows], counts)
    wholes = confusions.wholes[find(confusions.parts, symbols << BITS | following)]
    is_han = (symbols >= HAN.start) & (symbols < HAN.stop)
    split, swapped = (
        np.flatnonzero(wholes),
        np.flatnonzero(is_han & np.roll(is_han, -1) & (symbols != following)),
    )
    kinds: list[tuple[Any, ...]] = [
        (places, symbols, 0, _FREE),
        (np.repeat(places, counts), confusions.meant[listed], confusions.costs[listed], _FREE),
        (split, wholes[split], 0, NOTHING),
        (swapped, following[swapped], _SWAP, symbols[swapped]),
    ]
    at, meant, costs, nexts = map(
        np.concatenate, zip(*(np.broadcast_arrays(*kind) for kind in kinds), strict=True)
    )
    order, counts = np.argsort(at, kind="stable"), np.bincount(at)
    return _Choices(np.cumsum(counts) - counts, counts, meant[order], costs[order], nexts[order])


def _survivors(texts: Integers, states: Integers, costs: NDArray[np.floating[Any]]) -> Integers:
    """The cheapest few of each text, and of those that will go on alike only one."""
    firsts = np.flatnonzero(np.diff(texts, prepend=-1))
    least = np.repeat(np.minimum.reduceat(costs, firsts), np.diff(firsts, append=len(texts)))
    kept = np.flatnonzero(costs <= least + _MARGIN)
    kept = kept[np.lexsort((costs[kept], states[kept], texts[kept]))]
    kept = kept[(np.diff(texts[kept], prepend=-1) != 0) | (np.diff(states[kept], prepend=-1) != 0)]
    kept = kept[np.lexsort((costs[kept], texts[kept]))]
    best: Integers = kept[np.arange(len(kept)) - np.searchsorted(texts[kept], texts[kept]) < _BEAM]
    return best


def likeliest(symbols: Integers, language: Language, confusions: Confusions) -> Integers:
    """`symbols` holds texts that each close with END. Gives a symbol, or NOTHING, for each place."""
    choices = _choices(symbols, confusions)
    alone = language.alone(choices.symbols)
    # Each guess has its next place, its last two symbols, what it owes that place, and its costs.
    places = np.append(0, np.flatnonzero(symbols == END)[:-1] + 1)
    contexts, owed = np.full(len(places), END << BITS | END), np.full(len(places), _FREE)
    costs: NDArray[Any] = np.zeros(len(places))
    tolls = np.full(len(places), _FIRST_RUN)
    trail, alive = [], np.arange(len(places))
    while len(places):
        is_free = owed == _FREE
        counts = np.where(is_free, choices.counts[places], 1)
        parents, picked = np.repeat(np.arange(len(places)), counts), spread(choices.starts[places], counts)
        meant, chances, bound = choices.symbols[picked], alone[picked], (np.cumsum(counts) - 1)[~is_free]
        meant[bound], chances[bound] = owed[~is_free], language.alone(owed[~is_free])
        places = places[parents]
        is_change, is_there = meant != symbols[places], meant != NOTHING
        costs = costs[parents] + choices.costs[picked] + is_change * (tolls * is_free)[parents]
        costs -= is_there * language.log_chances(contexts, parents, meant, chances)
        contexts = np.where(is_there, (contexts[parents] << BITS | meant) & TWO, contexts[parents])
        owed = choices.nexts[picked]
        kept = _survivors(places, contexts << BITS | (owed + 1), costs)
        parents = parents[kept]
        tolls = np.where(is_change[kept], 0, np.maximum(tolls[parents], _RUN))
        trail.append((places[kept], meant[kept], alive[parents]))
        alive = np.flatnonzero(meant[kept] != END)
        places, contexts, owed, costs = (one[kept[alive]] for one in (places + 1, contexts, owed, costs))
        tolls = tolls[alive]

    # Back from the cheapest guess at each text's end.
    restored, best = symbols.copy(), np.zeros(0, np.int64)
    for places, meant, parents in reversed(trail):
        best = np.append(best, np.flatnonzero((meant == END) & (np.diff(places, prepend=-1) != 0)))
        restored[places[best]], best = meant[best], parents[best]
    return restored
