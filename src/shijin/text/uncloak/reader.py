"""Read many texts at once as one array of symbols, through whatever was put in or taken apart.

Saved detectors' scores depend on every detail.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shijin.text.forms.batch import Integers
from shijin.text.uncloak.alphabet import EDGE, FIRST_PHRASE, FIRST_SYLLABLE, GAP, UNSEEN, Alphabet, Symbols
from shijin.text.uncloak.latin import read_run

# So many edges stand before and after each text, and no n-gram is long enough to reach across them.
MARGIN = 2

# Two small tables of hashes rule out nearly every pair of neighbours before any is searched for.
_SIEVE_FACTORS, _SIEVE_SIZE = (40503, 9973), 1 << 18
_LONGEST_KEPT = 40


class Reading(NamedTuple):
    symbols: Symbols
    starts: Integers
    """Where each text starts in `symbols`, and last where a next one would."""
    places: Integers
    """If asked for: where each symbol starts in the texts, which are taken as joined with their margins."""


def _sifted(lefts: Symbols, rights: Symbols, sieve: int) -> Integers:
    hashes = lefts * _SIEVE_FACTORS[sieve]
    hashes += rights
    hashes &= _SIEVE_SIZE - 1
    return hashes


def _keys(lefts: Symbols, rights: Symbols) -> Integers:
    return lefts.astype(np.int64) << 32 | rights


def _runs(symbols: Symbols, codes: Integers) -> tuple[Integers, Integers]:
    """The places of letters and digits, and which of those start a run."""
    places = np.flatnonzero((symbols - UNSEEN).view(np.uint32) < EDGE - UNSEEN)
    skipped = places - np.arange(len(places))
    is_seen = symbols[places] != UNSEEN
    places, skipped = places[is_seen], skipped[is_seen]
    breaks = np.diff(skipped, prepend=-1, append=-1)
    # Single letters with one sign between them are a word that was spelled out.
    is_single = (breaks[:-1] != 0) & (breaks[1:] != 0)
    links = is_single[:-1] & is_single[1:] & (breaks[1:-1] == 1) & (symbols[places[1:] - 1] == GAP)
    is_space = codes[places[1:] - 1] == ord(" ")  # In "a c.a.t", it still parts two words.
    chained = links[:-1] & links[1:] & (is_space[:-1] == is_space[1:])
    breaks[1:-2][chained] = breaks[2:-1][chained] = 0
    return places, np.flatnonzero(breaks[:-1])


class Reader:
    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        lefts, rights, self._wholes = alphabet.pairs.T
        self._pairs = _keys(lefts, rights)
        self._sieves = np.zeros((2, _SIEVE_SIZE), np.bool_)
        for number, sieve in enumerate(self._sieves):
            sieve[_sifted(lefts, rights, number)] = True
        self._syllables = {name: FIRST_SYLLABLE + at for at, name in enumerate(alphabet.syllables.tolist())}
        self._remembered = lru_cache(1 << 15)(self._spell)

    def _spell(self, run: str) -> bytes:
        """The run's symbols, each at its place, with gaps between."""
        spelled = ["\0"] * len(run)
        for symbol, at in read_run(run, self._syllables):
            spelled[at] = chr(symbol)
        return "".join(spelled).encode("utf-32-le")

    def _read_latin(self, symbols: Symbols, codes: Integers) -> None:
        places, starts = _runs(symbols, codes)
        if not len(starts):
            return
        lengths = np.diff(starts, append=len(places))
        is_word = (lengths > 1) & (np.maximum.reduceat(symbols[places], starts) >= ord("a"))
        places, stops = places[np.repeat(is_word, lengths)], np.cumsum(lengths[is_word])
        runs = np.insert(symbols[places].astype(np.uint8), stops, ord(" ")).tobytes().decode().split()
        spelled = [self._remembered(run) if len(run) <= _LONGEST_KEPT else self._spell(run) for run in runs]
        symbols[places] = np.frombuffer(b"".join(spelled), "<i4")

    def _rejoin(self, symbols: Symbols) -> Integers:
        """Put each split character in the place of its first part, and give the places of the second."""
        places = np.flatnonzero(self._sieves[0].take(_sifted(symbols[:-1], symbols[1:], 0), mode="wrap"))
        places = places[self._sieves[1].take(_sifted(symbols[places], symbols[places + 1], 1))]
        keys = _keys(symbols[places], symbols[places + 1])
        rows = np.searchsorted(self._pairs, keys).clip(max=len(self._pairs) - 1)
        is_pair = self._pairs[rows] == keys
        places, rows = places[is_pair], rows[is_pair]
        # Of overlapping pairs, the first, the third and so on.
        firsts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
        is_free = (places - firsts) % 2 == 0
        symbols[places[is_free]] = self._wholes[rows[is_free]]
        return np.compress(is_free, places + 1)

    def _expand(self, symbols: Symbols) -> tuple[Symbols, Integers]:
        """Write the phrases out, and give the place of each, once for every symbol that it adds."""
        places = np.flatnonzero(symbols >= FIRST_PHRASE)
        if not len(places):
            return symbols, places
        phrases = self.alphabet.phrases[symbols[places] - FIRST_PHRASE]
        symbols[places], rest = phrases[:, 0], phrases[:, 1:]
        rows, columns = np.nonzero(rest)
        return np.insert(symbols, places[rows] + 1, rest[rows, columns]), places[rows]

    def read(self, texts: Sequence[str], *, with_places: bool = False) -> Reading:
        joined = (" " * MARGIN).join(["", *texts, ""]).encode("utf-32-le", "surrogatepass")
        codes = np.frombuffer(joined, "<u4")
        symbols = self.alphabet.symbols.take(codes, mode="wrap")
        starts = np.cumsum(np.fromiter(map(len, ["", *texts]), np.int64, len(texts) + 1) + MARGIN)
        for back in range(MARGIN):
            symbols[starts - 1 - back] = EDGE
        self._read_latin(symbols, codes)
        places = np.flatnonzero(symbols > UNSEEN)
        symbols = symbols.take(places, mode="wrap")
        seconds = self._rejoin(symbols)
        symbols, repeated = self._expand(np.delete(symbols, seconds))
        starts = np.flatnonzero(symbols == EDGE)[MARGIN - 1 :: MARGIN] + 1
        if not with_places:
            return Reading(symbols, starts, places[:0])
        places = np.delete(places, seconds)
        return Reading(symbols, starts, np.insert(places, repeated, places[repeated]))
