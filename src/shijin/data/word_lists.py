"""Read a list of words: a word a line, or one column of a CSV."""

import csv
import io
import re
from pathlib import Path

from shijin.errors import InputError
from shijin.files import decode, read_bytes

_HEADER = re.compile(
    r"(key ?|sensitive[ _]?|banned[ _]?)?words?|terms?|text|(敏感|关键|违禁|屏蔽)?[词字][语汇条]?", re.I
)
_NUMBER = r"\A\d+\Z"
# If most of a list looks like this, it has been misread.
_NOT_WORDS = {
    _NUMBER: "its first column holds numbers",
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


def read_word_list(path: Path, *, may_be_numbers: bool = False) -> set[str]:
    """`may_be_numbers` holds only where each line is one word, so that no column can have been mistaken."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl"):
        raise InputError(f"{path}: save the list as text with a word a line, or as CSV.")
    text = decode(path, read_bytes(path))
    if path.suffix.lower() in (".csv", ".tsv"):
        lines = _column_of_words(path, text, "\t,;" if path.suffix.lower() == ".tsv" else ",;\t")
    else:
        lines = [line.strip().partition("\t")[0] for line in text.splitlines()]
    words = {line.strip() for line in lines} - {""}
    if all(word.endswith((",", "，")) for word in words):
        words = {word[:-1].strip() for word in words} - {""}
    if not words:
        raise InputError(f"{path}: the list has no words.")
    for pattern, cause in _NOT_WORDS.items():
        if pattern == _NUMBER and may_be_numbers and words == set(text.split()):
            continue
        if 2 * sum(bool(re.search(pattern, word)) for word in words) > len(words):
            raise InputError(
                f"{path}: {cause}. Put a word on each line, or head their column of a CSV `word`."
            )
    return words
