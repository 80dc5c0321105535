"""A list of words, matched as they are written but for case. It stands for the filter that a team has now."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from shijin.data.word_lists import read_word_list
from shijin.detectors.checks import Scores, Span
from shijin.text.reasoning import storable


def read_words(path: Path) -> tuple[str, ...]:
    return tuple(sorted({word.lower() for word in read_word_list(path)}))


def _lowered(texts: Sequence[str]) -> pl.Series:
    try:
        return pl.Series(texts, dtype=pl.String).str.to_lowercase()
    except UnicodeEncodeError:
        return _lowered([storable(text) for text in texts])


def _spans(text: str, lowered: str, words: Sequence[str]) -> Iterator[Span]:
    # Lowering makes two characters of İ.
    places = (
        range(len(text)) if len(lowered) == len(text) else [i for i, c in enumerate(text) for _ in c.lower()]
    )
    for word in words:
        start = lowered.find(word)
        while start >= 0:
            yield Span(places[start], places[start + len(word) - 1] + 1, 1.0)
            start = lowered.find(word, start + len(word))


class Keywords:
    def __init__(self, words: Sequence[str]) -> None:
        self._words = pl.lit(pl.Series(words, dtype=pl.String)).implode()

    def score(self, texts: Sequence[str]) -> Scores:
        return _lowered(texts).str.contains_any(self._words).to_numpy().astype(np.float32)

    def explain(self, texts: Sequence[str]) -> list[list[Span]]:
        lowered = _lowered(texts)
        matches = pl.lit(lowered).str.extract_many(self._words, overlapping=True)
        found = pl.select(matches.list.unique()).to_series().to_list()
        return [sorted(_spans(*one)) for one in zip(texts, lowered.to_list(), found, strict=True)]
