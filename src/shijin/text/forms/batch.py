"""Many texts as one array of code points, so that numpy does the work for each character."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# One past Unicode. It follows every text, so that no word or swap reaches into the next one.
END = 0x110000

_HAN = ((0x3400, 0x4DBF), (0x4E00, 0x9FFF))
_LATIN = ((ord("A"), ord("Z")), (ord("a"), ord("z")))
# Combining marks and variation selectors. Listed, because unicodedata differs between Python versions.
_MARKS = (
    (0x0300, 0x036F), (0x0483, 0x0489), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF), (0x20D0, 0x20FF),
    (0x302A, 0x302F), (0x3099, 0x309A), (0xFE00, 0xFE0F), (0xFE20, 0xFE2F), (0xE0100, 0xE01EF),
)  # fmt: skip


def encode(text: str) -> Integers:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int32)


def _members(ranges: Sequence[tuple[int, int]]) -> Mask:
    members = np.zeros(END + 1, np.bool_)
    for first, last in ranges:
        members[first : last + 1] = True
    return members


_IS_HAN, _IS_LATIN, _IS_MARK = _members(_HAN), _members(_LATIN), _members(_MARKS)


def spread(starts: Integers, lengths: Integers) -> Integers:
    """List every position of the spans, one span after another."""
    before = np.cumsum(lengths) - lengths
    positions: Integers = np.repeat(starts - before, lengths) + np.arange(lengths.sum())
    return positions


class Pool:
    """Numbered runs of integers, usually the code points of replacement strings."""

    def __init__(self, values: Integers, lengths: Sequence[int] | Integers) -> None:
        self.values = values
        self.lengths = np.array(lengths, np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths

    @classmethod
    def of(cls, strings: Sequence[str]) -> Pool:
        return cls(encode("".join(strings)), [len(string) for string in strings])

    def __add__(self, other: Pool) -> Pool:
        return Pool(np.append(self.values, other.values), np.append(self.lengths, other.lengths))

    def joined(self, numbers: Integers) -> Integers:
        return self.values[spread(self.starts[numbers], self.lengths[numbers])]


class Batch:
    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self._sizes = np.array([len(text) + 1 for text in texts])
        self.starts = np.cumsum(self._sizes) - self._sizes
        self.codes = encode("\n".join(texts) + "\n")
        self.codes[self.starts + self._sizes - 1] = END

    @cached_property
    def rows(self) -> Integers:
        """The text that each position belongs to."""
        return np.repeat(np.arange(len(self.texts)), self._sizes)

    @cached_property
    def han(self) -> Mask:
        return _IS_HAN[self.codes]

    @cached_property
    def latin(self) -> Mask:
        return _IS_LATIN[self.codes]

    @cached_property
    def bare(self) -> Mask:
        """Where no mark follows. Changing any other character would break what the two make together."""
        return ~np.roll(_IS_MARK[self.codes], -1)

    def count(self, mask: Mask) -> Integers:
        """Count the marked positions of each text."""
        counts: Integers = np.add.reduceat(mask, self.starts, dtype=np.int64)
        return counts

    def with_characters(self, positions: Integers, characters: Integers) -> list[str]:
        """Give the texts with single characters exchanged."""
        codes = self.codes.copy()
        codes[positions] = characters
        return _decode(codes)

    def with_insertions(self, positions: Integers, character: str) -> list[str]:
        return _decode(np.insert(self.codes, positions, ord(character)))

    def with_strings(
        self, starts: Integers, pool: Pool, numbers: Integers, lengths: Integers | None = None
    ) -> list[str]:
        """Give the texts with characters, or spans of the given lengths, replaced by strings of the pool."""
        widths = np.ones(len(self.codes), np.int64)
        if lengths is not None:
            widths[spread(starts, lengths)] = 0
        widths[starts] = pool.lengths[numbers]
        codes = np.repeat(self.codes, widths)
        new_starts = np.cumsum(widths)[starts] - widths[starts]
        codes[spread(new_starts, widths[starts])] = pool.joined(numbers)
        return _decode(codes)


def _decode(codes: Integers) -> list[str]:
    ends = np.flatnonzero(codes == END)
    codes[ends] = 0
    whole = codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    stops = ends.tolist()
    return [whole[previous + 1 : stop] for previous, stop in zip([-1, *stops], stops, strict=False)]
