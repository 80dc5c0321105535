"""Choose which places of a text to change: a share of them, or those inside a lexicon's words."""

from collections.abc import Sequence

import numpy as np

from shijin.text.forms.batch import Batch, Integers, Mask, spread
from shijin.text.forms.randomness import draw, text_keys
from shijin.text.forms.words import WordFinder


class Chooser:
    def __init__(self, random_seed: int, share: float, lexicon: Sequence[str]) -> None:
        self.random_seed = random_seed
        self.share = share
        self.lexicon = WordFinder(lexicon) if lexicon else None

    def scope(self, batch: Batch, form: str) -> Scope:
        return Scope(self, batch, form)


class Scope:
    """The parts of a batch that one form may change. A part is a text, or one match of the lexicon."""

    def __init__(self, chooser: Chooser, batch: Batch, form: str) -> None:
        self.batch = batch
        self._share = chooser.share
        self._by_lexicon = chooser.lexicon is not None
        self._keys = text_keys(batch.texts, chooser.random_seed, form)
        self.parts = batch.rows
        if chooser.lexicon is not None:
            starts, lengths, _ = chooser.lexicon.find(batch.codes)
            self.parts = np.full(len(batch.codes), -1)
            self.parts[spread(starts, lengths)] = np.repeat(np.arange(len(starts)), lengths)
        self.open: Mask = (self.parts >= 0) & batch.bare

    def neighbours(self, mask: Mask) -> Mask:
        """Where a marked character and the next one may be changed together."""
        allowed = mask & self.open
        together: Mask = allowed & np.roll(allowed, -1) & (self.parts == np.roll(self.parts, -1))
        return together

    def draws(self, positions: Integers, stream: int = 1) -> Integers:
        """A random number for each position. Stream 0 ranks the places, and stream 1 picks substitutes."""
        rows = self.batch.rows[positions]
        return draw(self._keys[rows], 2 * (positions - self.batch.starts[rows]) + stream)

    def choose(self, changeable: Mask, width: Integers | int = 1, of: Mask | None = None) -> Integers:
        """Give the positions to change, in order.

        Places are taken at random until they cover the share of a text's Han characters (or of those
        marked in `of`), and at least one is. `width` is how many characters each place covers.
        """
        places = np.flatnonzero(changeable & self.open)
        if self._by_lexicon:
            return places
        rows = self.batch.rows[places]
        # A stable sort breaks ties by position, and so in the same way in every batch.
        ranked = places[np.argsort(rows << 32 | self.draws(places, stream=0), kind="stable")]
        widths = np.broadcast_to(width, changeable.shape)[ranked]
        covered = np.cumsum(widths) - widths
        covered -= covered[np.searchsorted(rows, np.arange(len(self._keys)))[rows]]
        sizes = self.batch.count(self.batch.han if of is None else of)
        quotas = np.maximum(np.floor(sizes * self._share + 0.5), 1)
        is_taken: Mask = covered < quotas[rows]
        return np.sort(ranked[is_taken])
