"""A list of words, matched as they are written but for case. It stands for the filter that a team has now."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from shijin.detectors.checks import Scores, Span
from shijin.errors import InputError
from shijin.files import decode, read_bytes
from shijin.text.reasoning import storable

_HEADER = re.compile(
    r"(key ?|sensitive[ _]?|banned[ _]?)?words?|terms?|text|(敏感|关键|违禁|屏蔽)?[词字][语汇条]?", re.I
)
# If most of a list looks like this, it has been misread.
_NOT_WORDS = {
    r"\A\d+\Z": "its first column holds numbers",
    r"[^\s,，、;；|][,，、;；|]\s*\S": "its lines hold several words or values",
    r"\S\s+\d+(\.\d+)?\Z": "its lines hold a number after the word",
}


def _column_of_words(path: Path, text: str, separators: str) -> list[str]:
    separator = max(separators, key=text.count)
    try:
        rows = [
            row
            for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
            if any(row)
        ]
    except csv.Error as error:
        raise InputError(f"{path}: not a valid table: {error}.") from None
    # What stands above a header, such as a title, is not a word either. In a lone column that cannot be told.
    is_table = any(len(row) > 1 for row in rows)
    for above, row in reversed(list(enumerate(rows[: 5 if is_table else 1]))):
        for column, cell in enumerate(row):
            if _HEADER.fullmatch(cell.strip()) and (not above or len(row) > 1):
                return [row[column] for row in rows[above + 1 :] if column < len(row)]
    return [row[0] for row in rows]


def read_words(path: Path) -> tuple[str, ...]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl"):
        raise InputError(f"{path}: save the list as text with a word a line, or as CSV.")
    text = decode(path, read_bytes(path))
    if path.suffix.lower() in (".csv", ".tsv"):
        lines = _column_of_words(path, text, "\t,;" if path.suffix.lower() == ".tsv" else ",;\t")
    else:
        lines = [line.strip().partition("\t")[0] for line in text.splitlines()]
    words = {line.strip().lower() for line in lines} - {""}
    if all(word.endswith((",", "，")) for word in words):
        words = {word[:-1].strip() for word in words} - {""}
    if not words:
        raise InputError(f"{path}: the list has no words.")
    for pattern, cause in _NOT_WORDS.items():
        if 2 * sum(bool(re.search(pattern, word)) for word in words) > len(words):
            raise InputError(
                f"{path}: {cause}. Put a word on each line, or head their column of a CSV `word`."
            )
    return tuple(sorted(words))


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
