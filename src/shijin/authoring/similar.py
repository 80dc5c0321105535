"""Find the texts that nearly repeat an earlier one, exactly, and without comparing every pair.

Two texts are alike when their sets of character trigrams have a Jaccard similarity above a half, that is,
when they share over a third of their two sizes together. So, with trigrams in order of rarity, two such sets
must meet before that many are left in either (prefix filtering), and once more for each trigram by which both
prefixes are lengthened. In an alphabet many pairs meet once by chance, so a few meetings are asked for. A
bitmap of each set then rules out most of those pairs, and the few that are left are counted in full.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Integers = NDArray[np.int64]

_BLOCK = 256
_MORE_MEETINGS = 3
_MOST_BITMAP_WORDS = 32
_COUNTED_AT_ONCE = 1 << 22


class Match(NamedTuple):
    earlier: int
    similarity: float


def comparable(text: str) -> str:
    return " ".join(text.casefold().split())


def _trigrams(texts: Sequence[str]) -> tuple[Integers, Integers]:
    """Every trigram as a number, and the text that it is in. A text too short for one is one."""
    padded = [comparable(text).ljust(3) for text in texts]
    points = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)
    owners = np.repeat(np.arange(len(padded)), np.array(list(map(len, padded)), dtype=np.int64))
    is_whole = owners[:-2] == owners[2:]
    return (points[:-2] << 42 | points[1:-1] << 21 | points[2:])[is_whole], owners[2:][is_whole]


def count_trigrams(texts: Sequence[str]) -> tuple[int, int]:
    """How many are distinct, and how many there are."""
    codes = np.sort(_trigrams(texts)[0])
    return len(codes) - int(np.count_nonzero(codes[1:] == codes[:-1])), len(codes)


class _Sets:
    def __init__(self, texts: Sequence[str]) -> None:
        codes, owners = _trigrams(texts)
        _, grams, counts = np.unique(codes, return_inverse=True, return_counts=True)
        rank = np.empty_like(counts)
        rank[np.argsort(counts, kind="stable")] = np.arange(len(counts))
        whole = csr_array((np.ones(len(grams), dtype=bool), (owners, rank[grams])))
        whole.sum_duplicates()
        self.whole, self.sizes = whole, np.diff(whole.indptr)
        rows = np.repeat(np.arange(len(texts)), self.sizes)
        self._once = int(np.count_nonzero(counts == 1))
        words = min(int(self.sizes.mean()) // 16 + 1, _MOST_BITMAP_WORDS)
        bits = np.zeros((len(texts), 64 * words), dtype=bool)
        bits[rows, whole.indices % (64 * words)] = True
        self.bitmaps = np.packbits(bits, axis=1).view(np.uint64).T.copy()

    def _verified(self, ones: Integers, others: Integers) -> Iterator[tuple[int, Match]]:
        both = self.sizes[ones] + self.sizes[others]
        # Each bit that differs stands for a trigram that only one of the two has.
        differing = np.zeros(len(ones), dtype=np.int16)
        for word in self.bitmaps:
            differing += np.bitwise_count(word[ones] ^ word[others])
        left = np.flatnonzero((3 * differing < both) & (others < ones))
        for part in np.array_split(left, both[left].sum() // _COUNTED_AT_ONCE + 1) if len(left) else ():
            shared = self.whole[ones[part]].multiply(self.whole[others[part]]).sum(axis=1)
            similarity = shared / (both[part] - shared)
            for at in np.flatnonzero(similarity > 0.5):
                yield int(ones[part[at]]), Match(int(others[part[at]]), float(similarity[at]))

    def _bands(self, rows: Integers) -> list[Integers]:
        """Rows of like size. The narrower the bands, the shorter the prefixes, but the more of them."""
        return np.array_split(rows[np.argsort(self.sizes[rows])], isqrt(len(rows) // _BLOCK) + 1)

    def _prefixes(self, rows: Integers, others: Integers, more: int) -> csr_array:
        """Each row's rarest trigrams, of which any of the others that is like it has one, and `more`."""
        sizes, theirs = self.sizes[rows], self.sizes[others]
        lengths = sizes - np.maximum(sizes // 2, (sizes + theirs.min()) // 3)
        lengths = np.where((sizes >= 2 * theirs.max()) | (lengths <= 0), 0, np.minimum(lengths + more, sizes))
        owners = np.repeat(np.arange(len(rows)), lengths)
        starts = self.whole.indptr[rows] - (np.cumsum(lengths) - lengths)
        # A trigram that occurs once takes its place in a prefix, but can join no pair.
        grams = self.whole.indices[starts[owners] + np.arange(len(owners))] - self._once
        shared = grams >= 0
        shape = len(rows), self.whole.shape[1] - self._once + 1
        return csr_array((shared[shared].astype(np.int32), (owners[shared], grams[shared])), shape=shape)

    def alike(self, rows: Integers, earlier: Integers) -> list[tuple[int, Match]]:
        """Each of the rows with each earlier text that it is like, in order."""
        found: list[tuple[int, Match]] = []
        for band, theirs in (
            product(self._bands(rows), self._bands(earlier)) if len(rows) and len(earlier) else ()
        ):
            # Two short texts may be alike and have fewer trigrams than that in common.
            more = min(_MORE_MEETINGS, int(self.sizes[band].min() + self.sizes[theirs].min()) // 3)
            own, index = self._prefixes(band, theirs, more), self._prefixes(theirs, band, more).T.tocsr()
            for start in range(0, len(band), _BLOCK):
                met = own[start : start + _BLOCK] @ index
                often = np.flatnonzero(met.data > more)
                ones = np.repeat(band[start : start + _BLOCK], np.diff(np.searchsorted(often, met.indptr)))
                found += self._verified(ones, theirs[met.indices[often]])
        return sorted(found)


def near_repeats(texts: Sequence[str]) -> dict[int, Match]:
    """Each text that is like an earlier one which is itself no repeat, with the first such.

    No two of the other texts are alike. Repeats are compared no further, so a bank made from one template
    costs no more than a varied one.
    """
    if not texts:
        return {}
    sets, repeats = _Sets(texts), dict[int, Match]()

    def without_repeats(rows: Integers, earlier: Integers) -> Integers:
        for row, match in sets.alike(rows, earlier):
            if match.earlier not in repeats:
                repeats.setdefault(row, match)
        return np.array([row for row in rows.tolist() if row not in repeats], dtype=np.int64)

    def originals(rows: Integers) -> Integers:
        if len(rows) <= _BLOCK:
            return without_repeats(rows, rows)
        first = originals(rows[: len(rows) // 2])
        return np.concatenate([first, originals(without_repeats(rows[len(rows) // 2 :], first))])

    originals(np.arange(len(texts)))
    return dict(sorted(repeats.items()))
