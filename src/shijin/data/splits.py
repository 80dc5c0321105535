"""Tell training files and rows from those for development and test, so that a folder can stand for either."""

import logging
import re
from pathlib import Path
from typing import Literal

import polars as pl

from shijin.data.formats import SUFFIXES
from shijin.errors import InputError, some

log = logging.getLogger("shijin")

Split = Literal["train", "dev", "test", "held out"]
"""`held out` is both dev and test."""

_NAMES = {"train": "train(?:ing)?|训练", "dev": "dev|val|valid|validation|验证", "test": "test(?:ing)?|测试"}
_PATTERNS = {
    split: re.compile(rf"(?<![a-z])(?:{names})(?:set|data|集)?(?![a-z])") for split, names in _NAMES.items()
}


def split_named(name: str) -> str:
    """The one split that a name speaks of, or nothing."""
    found = [split for split, pattern in _PATTERNS.items() if pattern.search(name.lower())]
    return found[0] if len(found) == 1 else ""


def _is_wanted(found: str, split: Split) -> bool:
    return found in ("", split) or (split == "held out" and found != "train")


def tables_in(path: Path, split: Split) -> list[Path]:
    """A folder stands for its tables, or for those of one split if it has splits."""
    if not path.is_dir():
        return [path]
    named: dict[Path, str] = {}
    for file in sorted(path.rglob("*")):
        parts = [*file.relative_to(path).parts[:-1], file.stem]
        is_aside = any(part.lower().startswith((".", "~$", "license", "readme", "notice")) for part in parts)
        if file.suffix.lower() in SUFFIXES and not is_aside:
            named[file] = next(filter(split_named, reversed(parts)), "")
    others = [file for file, name in named.items() if not _is_wanted(split_named(name), split)]
    if len(others) == len(named):
        what = f"no {split} file, only {some([file.name for file in named])}" if named else "no table"
        raise InputError(f"{path}: the folder has {what}. Name the files to read.")
    # A name such as dev_forum may not mean a split at all.
    if doubtful := [
        f.name for f in others if not _PATTERNS[split_named(named[f])].fullmatch(named[f].lower())
    ]:
        log.warning(
            "%s: passed over %s, as not %s data. Name them to read them.", path, some(doubtful), split
        )
    return [file for file in named if file not in others]


def rows_of_split(path: Path, frame: pl.DataFrame, column: str, split: Split) -> pl.DataFrame:
    """One table may hold several splits, and say in a column which each row is of."""
    splits = {value: split_named(value) for value in frame[column].unique()}
    if len(set(splits.values()) - {""}) < 2:
        return frame
    kept = frame.filter(
        pl.col(column).is_in([value for value, found in splits.items() if _is_wanted(found, split)])
    )
    if kept.is_empty():
        raise InputError(f"{path}: its split column has no {split} rows.")
    log.warning(
        "%s: read the %d %s rows of %d, as its split column says.", path, len(kept), split, len(frame)
    )
    return kept
