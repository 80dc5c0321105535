"""Find the words of a list in a whole batch at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shijin.text.forms.batch import END, Integers

_CODE_BITS = END.bit_length()


class Matches(NamedTuple):
    starts: Integers
    lengths: Integers
    numbers: Integers  # Positions in the list of words.


class WordFinder:
    """A trie held in sorted arrays, which all positions of a batch descend together."""

    def __init__(self, words: Sequence[str]) -> None:
        children: dict[int, int] = {}
        last_nodes = []
        for word in words:
            node = 0
            for character in word:
                node = children.setdefault(node << _CODE_BITS | ord(character), len(children) + 1)
            last_nodes.append(node)
        edges = np.fromiter(children, np.int64, len(children))
        order = np.argsort(edges)
        # The closing edge keeps every search inside the array.
        self._edges = np.append(edges[order], np.iinfo(np.int64).max)
        self._children = order + 1
        self._first_nodes = np.zeros(END + 1, np.int32)
        self._first_nodes[edges[edges < END]] = np.flatnonzero(edges < END) + 1
        self._word_at = np.full(len(children) + 1, -1)
        self._word_at[last_nodes] = np.arange(len(words))
        self._lengths = np.array([len(word) for word in words], np.int64)

    def find(self, codes: Integers) -> Matches:
        """Match left to right, longest word first, without overlaps. The last code must be in no word."""
        longest = self._longest_words(codes)
        starts = np.flatnonzero(longest >= 0)
        stops = starts + self._lengths[longest[starts]]
        kept = []
        free_from = 0
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            if start >= free_from:
                kept.append(start)
                free_from = stop
        starts = np.array(kept, np.int64)
        return Matches(starts, self._lengths[longest[starts]], longest[starts])

    def _longest_words(self, codes: Integers) -> Integers:
        longest = np.full(len(codes), -1)
        first_nodes = self._first_nodes[codes]
        starts = np.flatnonzero(first_nodes)
        nodes = first_nodes[starts].astype(np.int64)
        depth = 1
        while len(starts):
            words = self._word_at[nodes]
            longest[starts[words >= 0]] = words[words >= 0]
            wanted = nodes << _CODE_BITS | codes[starts + depth]
            slots = np.searchsorted(self._edges, wanted)
            goes_on = self._edges[slots] == wanted
            starts, nodes = starts[goes_on], self._children[slots[goes_on]]
            depth += 1
        return longest
