"""A model of which symbol follows two others: interpolated Kneser-Ney, in sorted arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import END, Integers

Floats = NDArray[np.float32]

BITS = END.bit_length()
ONE, TWO = (1 << BITS) - 1, (1 << 2 * BITS) - 1
_DISCOUNT = 0.85
_UNSEEN = 0.1  # The count of a symbol that was never seen.


def find(keys: Integers, wanted: Integers) -> Integers:
    """Where each is among the sorted keys. The last place is kept for those that are not there."""
    places = np.searchsorted(keys, wanted)
    return np.where(keys[places] == wanted, places, len(keys) - 1)


def closed(keys: Integers) -> Integers:
    return np.append(keys, np.iinfo(np.int64).max)


class Language(NamedTuple):
    singles: Integers
    single_chances: Floats
    single_rests: Floats
    """The share that is left, after this context, for what a shorter one predicts."""
    pairs: Integers
    pair_chances: Floats
    pair_rests: Floats
    triples: Integers
    triple_chances: Floats

    def log_chances(self, contexts: Integers, which: Integers, symbols: Integers, alone: Floats) -> Floats:
        """Of each symbol after `contexts[which]`, two symbols in a number, given its chance `alone`."""
        last = contexts & ONE
        pairs = find(self.pairs, last[which] << BITS | symbols)
        chances = self.pair_chances[pairs] + self.single_rests[find(self.singles, last)][which] * alone
        chances *= self.pair_rests[find(self.pairs, contexts)][which]
        seen = np.flatnonzero(pairs < len(self.pairs) - 1)
        chances[seen] += self.triple_chances[
            find(self.triples, contexts[which[seen]] << BITS | symbols[seen])
        ]
        return np.log(chances)

    def alone(self, symbols: Integers) -> Floats:
        return self.single_chances[find(self.singles, symbols)]


def _level(keys: Integers, counts: Integers, shorter: Integers) -> tuple[Floats, Floats]:
    """The discounted chances of n-grams, and what that leaves over for each of the `shorter` ones."""
    contexts = find(shorter, keys >> BITS)
    totals, kinds = (np.bincount(contexts, weights, len(shorter)) for weights in (counts, None))
    rests = np.where(totals > 0, _DISCOUNT * kinds / np.maximum(totals, 1), 1)
    rests[-1] = 1
    return np.append((counts - _DISCOUNT) / totals[contexts], 0).astype(np.float32), rests.astype(np.float32)


def learn_language(symbols: Integers) -> Language:
    triples, counts = np.unique(
        symbols[:-2] << 2 * BITS | symbols[1:-1] << BITS | symbols[2:], return_counts=True
    )
    pairs, pair_counts = np.unique(triples & TWO, return_counts=True)
    singles, single_counts = np.unique(pairs & ONE, return_counts=True)
    triple_chances, pair_rests = _level(triples, counts, closed(pairs))
    pair_chances, single_rests = _level(pairs, pair_counts, closed(singles))
    chances = (np.append(single_counts, _UNSEEN) / len(pairs)).astype(np.float32)
    return Language(
        closed(singles),
        chances,
        single_rests,
        closed(pairs),
        pair_chances,
        pair_rests,
        closed(triples),
        triple_chances,
    )
