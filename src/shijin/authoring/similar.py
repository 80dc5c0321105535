"""Find the texts that nearly repeat an earlier one, exactly, and without comparing every pair.

Two texts are alike when their sets of character trigrams have a Jaccard similarity above a half, that is,
when they share over a third of their two sizes together. So, with trigrams in order of rarity, the first half
of the larger set must meet the first third of the smaller (prefix filtering). A bitmap of each set then rules
out most of the pairs that meet, and the few that are left are counted in full.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Integers = NDArray[np.int64]

_BLOCK = 256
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
        place, size = np.arange(whole.nnz) - whole.indptr[rows], self.sizes[rows]
        # A trigram that occurs once takes its place in a prefix, but can join no pair.
        once = int(np.count_nonzero(counts == 1))
        shared = whole.indices - once

        def prefixes(length: Integers) -> csr_array:
            kept = (place < length) & (shared >= 0)
            shape = len(texts), len(counts) - once + 1
            return csr_array((np.ones(kept.sum(), dtype=bool), (rows[kept], shared[kept])), shape=shape)

        self.halves, self.thirds = prefixes(size - size // 2), prefixes(size - 2 * size // 3)
        words = min(int(self.sizes.mean()) // 16 + 1, _MOST_BITMAP_WORDS)
        bits = np.zeros((len(texts), 64 * words), dtype=bool)
        bits[rows, whole.indices % (64 * words)] = True
        self.bitmaps = np.packbits(bits, axis=1).view(np.uint64).T.copy()

    def _verified(self, ones: Integers, others: Integers) -> Iterator[tuple[int, Match]]:
        both = self.sizes[ones] + self.sizes[others]
        # Each bit that differs stands for a trigram that only one of the two has.
        differing = np.zeros(len(ones), dtype=np.int32)
        for word in self.bitmaps:
            differing += np.bitwise_count(word[ones] ^ word[others])
        left = np.flatnonzero(3 * differing < both)
        for part in np.array_split(left, both[left].sum() // _COUNTED_AT_ONCE + 1) if len(left) else ():
            shared = self.whole[ones[part]].multiply(self.whole[others[part]]).sum(axis=1)
            similarity = shared / (both[part] - shared)
            for at in np.flatnonzero(similarity > 0.5):
                yield int(ones[part[at]]), Match(int(others[part[at]]), float(similarity[at]))

    def alike(self, rows: Integers, earlier: Integers) -> list[tuple[int, Match]]:
        """Each of the rows with each earlier text that it is like, in order."""
        found: list[tuple[int, Match]] = []
        for own, theirs, fits in (
            (self.halves, self.thirds, np.greater_equal),
            (self.thirds, self.halves, np.less),
        ):
            index = theirs[earlier].T.tocsr()
            for start in range(0, len(rows), _BLOCK):
                block = rows[start : start + _BLOCK]
                met = own[block] @ index
                ones, others = np.repeat(block, np.diff(met.indptr)), earlier[met.indices]
                kept = (others < ones) & fits(self.sizes[ones], self.sizes[others])
                found += self._verified(ones[kept], others[kept])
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
        return rows[np.array([row not in repeats for row in rows.tolist()], dtype=bool)]

    def originals(rows: Integers) -> Integers:
        if len(rows) <= _BLOCK:
            return without_repeats(rows, rows)
        first = originals(rows[: len(rows) // 2])
        return np.concatenate([first, originals(without_repeats(rows[len(rows) // 2 :], first))])

    originals(np.arange(len(texts)))
    return dict(sorted(repeats.items()))
