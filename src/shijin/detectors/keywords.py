"""A list of words, matched as they are written but for case. It stands for the filter that a team has now."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from shijin.detectors.checks import Scores
from shijin.files import decode, read_bytes


def read_words(path: Path) -> tuple[str, ...]:
    text = decode(path, read_bytes(path))
    return tuple(sorted({line.strip().lower() for line in text.splitlines()} - {""}))


class Keywords:
    def __init__(self, words: Sequence[str]) -> None:
        self._words = list(words)

    def score(self, texts: Sequence[str]) -> Scores:
        found = pl.Series(texts, dtype=pl.String).str.to_lowercase().str.contains_any(self._words)
        return found.to_numpy().astype(np.float32)
