"""Read texts that are labelled toxic or safe into one frame, for `audit` and `train`."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from shijin.data.columns import TEXT_FIELDS, KnownSet, parse_choices, vocabulary
from shijin.data.linking import link
from shijin.data.splits import Split, rows_of_split, split_named, tables_in
from shijin.data.table import Reader, Row
from shijin.errors import InputError, some
from shijin.options import TableOptions

log = logging.getLogger("shijin")

TAG = "tag:"
MOST_SOURCES = 100

_LABEL_FIELDS = ("label", "is_toxic")
_PLAIN_FIELDS = ("id", "seed", "form", "cluster")
# An audit groups by these, so a tag cannot have their names.
_OWN_KEYS = ("forms", "training")


class LabelledFile(NamedTuple):
    name: str
    sha256: str
    known: str
    rows: int
    skipped: int


class Labelled(NamedTuple):
    frame: pl.DataFrame
    """`source`, `id`, `seed`, `form`, `text`, `toxic`, and a column `tag:NAME` for each tag. `original` is
    the undisguised text, as far as it is known. Rows that share a `fingerprint` have the same original
    (`own_fingerprint` is of the text itself), and
    rows that share a `unit` are not independent."""
    files: list[LabelledFile]


def shuffled(frame: pl.DataFrame, random_seed: int) -> pl.DataFrame:
    return frame[np.random.default_rng(random_seed).permutation(len(frame))]


@cache
def _truths() -> dict[str, bool]:
    return {_bare(word): name == "toxic" for name, words in vocabulary().toxicity.items() for word in words}


def _bare(label: str) -> str:
    # A dash inside a word means nothing, but -1 is not 1.
    word = re.sub(r"(?<=\w)[\s_-]+", "", unicodedata.normalize("NFKC", label).casefold().strip())
    return re.sub(r"\.0*$", "", word)


def _read_truths(path: Path, rows: Sequence[Row], field: str) -> list[bool | None]:
    written = [row.fields.get(field, "") for row in rows]
    meanings = {label: _truths().get(_bare(label)) for label in dict.fromkeys(written)}
    if unknown := [label for label, meaning in meanings.items() if meaning is None and label.strip()]:
        raise rows[written.index(unknown[0])].error(
            f"the label is {unknown[0][:40]!r}, and must be toxic or safe (1 or 0). Unknown labels in "
            f"{path.name}: {some([repr(label[:20]) for label in unknown])}. If the truth is in another "
            "column, name it with --column label=NAME."
        )
    return [meanings[label] for label in written]


def _labels(path: Path, rows: Sequence[Row], options: TableOptions) -> list[bool | None]:
    fields = [field for field in _LABEL_FIELDS if field in rows[0].fields]
    if not fields:
        raise InputError(
            f"{path}: no label column, which says whether each text is toxic or safe (1 or 0). Name it with "
            "--column label=NAME. To score texts that have no labels, use `shijin scan`."
        )
    truths = _read_truths(path, rows, fields[0])
    is_chosen = "label" in parse_choices(options.get("column", []))
    if len(fields) > 1 and not is_chosen and truths != _read_truths(path, rows, fields[1]):
        raise InputError(
            f"{path}: two columns could be the label, and they differ. Choose with --column label=NAME."
        )
    return truths


def _source_name(path: Path, known: KnownSet) -> str:
    if known.name not in ("COLD", "ToxiCN", "SWSR", "CNTP"):
        return path.stem
    return f"{known.name} {split_named(path.stem) or path.stem}" if known.has_splits else known.name


def _tag_named(frame: pl.DataFrame, *names: str) -> str | None:
    columns = {column.lower(): column for column in frame.columns}
    return next((columns[TAG + name] for name in names if TAG + name in columns), None)


def _with_source(frame: pl.DataFrame, usual: str) -> pl.DataFrame:
    """A column of that name which holds links, or the like, is only a tag."""
    own = _tag_named(frame, "source", "来源")
    if own and frame[own].n_unique() <= MOST_SOURCES:
        return frame.with_columns(source=pl.col(own).replace("", usual)).drop(own)
    return frame.with_columns(source=pl.lit(usual)).rename(
        {f"{TAG}source": f"{TAG}input_source"}, strict=False
    )


def _read_file(path: Path, split: Split, options: TableOptions) -> tuple[pl.DataFrame, LabelledFile]:
    wanted = (*TEXT_FIELDS, *_LABEL_FIELDS, *_PLAIN_FIELDS, "seed_text", "reply")
    table = Reader(wanted, TEXT_FIELDS, options).read(path)
    rows, known = table.rows, table.known
    present = rows[0].fields
    text_field = next(field for field in TEXT_FIELDS if field in present)
    if text_field == "prompt" and "reply" in present:
        raise InputError(
            f"{path}: it has prompts and replies. Say which are labelled, with --column text=NAME."
        )
    texts, truths = [row.fields.get(text_field, "") for row in rows], _labels(path, rows, options)
    columns: dict[str, list[str]] = {"text": texts}
    for field in present.keys() & {*_PLAIN_FIELDS, "slice"}:
        columns[TAG * (field == "slice") + field] = [row.value(field) for row in rows]
    if "seed_text" in present:
        columns["original"] = [row.fields.get("seed_text", "") for row in rows]
    for tag in dict.fromkeys(tag for row in rows for tag in row.tags):
        if tag != "input_unchanged":
            columns[TAG + "input_" * (tag in _OWN_KEYS) + tag] = [row.tags.get(tag, "") for row in rows]
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)).with_columns(
        pl.lit("").alias(field) for field in (*_PLAIN_FIELDS, "original") if field not in columns
    )
    frame = frame.with_columns(
        toxic=pl.Series(truths, dtype=pl.Boolean), form=pl.col("form").str.to_lowercase()
    )
    frame = _with_source(frame, _source_name(path, known))

    is_empty = frame["text"].str.strip_chars() == ""
    for what, unusable in (("text", is_empty), ("label", frame["toxic"].is_null() & ~is_empty)):
        if places := [rows[index].place.rpartition(", ")[2] for index in unusable.arg_true()]:
            log.warning("%s: left out %d with an empty %s: %s.", path, len(places), what, some(places))
    frame = frame.filter(~is_empty & frame["toxic"].is_not_null())
    if frame.is_empty():
        raise InputError(f"{path}: no row has both a text and a label.")
    described = LabelledFile(path.name, table.sha256, known.name, len(rows), len(rows) - len(frame))
    if column := _tag_named(frame, "split"):
        frame = rows_of_split(path, frame, column, split)
    if known.forms:
        form = next(
            (form for word, form in known.forms.items() if word in path.stem.lower()), path.stem.lower()
        )
        frame = frame.with_columns(form=pl.lit(form)).unique("seed", keep="first", maintain_order=True)
    return frame, described


def read_labelled(paths: Sequence[Path], split: Split, options: TableOptions) -> Labelled:
    tables = list({file.resolve(): file for path in paths for file in tables_in(path, split)}.values())
    if not tables:
        raise InputError("Name a file of labelled texts.")
    parts = [_read_file(path, split, options) for path in tables]
    stems = Counter(path.stem for path in tables)
    frames = [
        frame.with_columns(pl.col("source").replace(path.stem, str(path))) if stems[path.stem] > 1 else frame
        for path, (frame, _) in zip(tables, parts, strict=True)
    ]
    frame = pl.concat(frames, how="diagonal").with_columns(pl.col(f"^{TAG}.*$").fill_null(""))
    labels = frame.group_by("text").agg(pl.col("toxic").n_unique())
    if conflicts := int((labels["toxic"] > 1).sum()):
        log.warning(
            "Texts that are labelled both toxic and safe: %d. Each row counts as it is labelled.", conflicts
        )
    return Labelled(link(frame), [described for _, described in parts])
