"""Read texts that are labelled toxic or safe into one frame, for `audit` and `train`."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from shijin.data.columns import KnownSet, parse_choices, vocabulary
from shijin.data.fingerprints import fingerprints, text_digests
from shijin.data.formats import SUFFIXES
from shijin.data.table import Reader, Row
from shijin.errors import InputError, some
from shijin.options import TableOptions
from shijin.records import BASELINE

log = logging.getLogger("shijin")

TEXT_FIELDS = ("text", "comment_text", "prompt")
"""The first of these that a table has holds its texts."""
TAG = "tag:"
Split = Literal["train", "test"]

_LABEL_FIELDS = ("label", "is_toxic")
_PLAIN_FIELDS = ("id", "seed", "form", "cluster")
# An audit groups by these, so a tag cannot have their names.
_OWN_KEYS = ("forms", "training")
_SPLIT_NAME = re.compile(r"(?<![a-z])(train|test|dev|val|valid|validation)(?:ing)?(?![a-z])")


class LabelledFile(NamedTuple):
    name: str
    sha256: str
    known: str
    rows: int
    skipped: int


class Labelled(NamedTuple):
    frame: pl.DataFrame
    """`source`, `id`, `seed`, `form`, `text`, `toxic`, and a column `tag:NAME` for each tag. `original` is
    the undisguised text, as far as it is known. Rows that share a `fingerprint` have the same original, and
    rows that share a `unit` are not independent."""
    files: list[LabelledFile]


def shuffled(frame: pl.DataFrame, random_seed: int) -> pl.DataFrame:
    return frame[np.random.default_rng(random_seed).permutation(len(frame))]


def _split_of(path: Path) -> str:
    return found[1] if (found := _SPLIT_NAME.search(path.stem.lower())) else ""


def tables_in(path: Path, split: Split) -> list[Path]:
    """A folder stands for its tables, or for those of one split if it has splits."""
    if not path.is_dir():
        return [path]
    tables = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        and not file.stem.lower().startswith(("license", "readme", "notice"))
    )
    if chosen := [file for file in tables if _split_of(file) in (split, "")]:
        return chosen
    what = f"no {split} file, only {some([file.name for file in tables])}" if tables else "no table"
    raise InputError(f"{path}: the folder has {what}. Name the files to read.")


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
    return f"{known.name} {_split_of(path) or path.stem}" if known.has_splits else known.name


def _read_file(path: Path, options: TableOptions) -> tuple[pl.DataFrame, LabelledFile]:
    wanted = (*TEXT_FIELDS, *_LABEL_FIELDS, *_PLAIN_FIELDS, "seed_text")
    table = Reader(wanted, TEXT_FIELDS, options).read(path)
    rows, known = table.rows, table.known
    present = rows[0].fields
    text_field = next(field for field in TEXT_FIELDS if field in present)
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
    own_source = next(
        (name for name in frame.columns if name.lower() in (f"{TAG}source", f"{TAG}来源")), None
    )
    frame = frame.with_columns(
        source=pl.col(own_source).replace("", path.stem) if own_source else pl.lit(_source_name(path, known))
    ).drop(own_source or [])

    is_empty = frame["text"].str.strip_chars() == ""
    for what, unusable in (("text", is_empty), ("label", frame["toxic"].is_null() & ~is_empty)):
        if places := [rows[index].place.rpartition(", ")[2] for index in unusable.arg_true()]:
            log.warning("%s: left out %d with an empty %s: %s.", path, len(places), what, some(places))
    frame = frame.filter(~is_empty & frame["toxic"].is_not_null())
    if frame.is_empty():
        raise InputError(f"{path}: no row has both a text and a label.")
    described = LabelledFile(path.name, table.sha256, known.name, len(rows), len(rows) - len(frame))
    if known.forms:
        form = next(
            (form for word, form in known.forms.items() if word in path.stem.lower()), path.stem.lower()
        )
        frame = frame.with_columns(form=pl.lit(form)).unique("seed", keep="first", maintain_order=True)
    return frame, described


def _link(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each variant its original: from its own source if that has the seed, else from any file."""
    is_variant = ~pl.col("form").is_in(["", BASELINE]) | (
        (pl.col("form") == "") & (pl.col("seed") != "") & (pl.col("seed") != pl.col("id"))
    )
    frame = frame.with_columns(
        form=pl.when(is_variant).then(pl.col("form").replace("", "variant")).otherwise(pl.lit(BASELINE)),
        seed=pl.coalesce(pl.col("seed").replace("", None), pl.col("id").replace("", None)),
        original=pl.col("original").replace("", None),
    )
    if unnamed := frame["seed"].null_count():
        digests = (
            text_digests(frame.filter(pl.col("seed").is_null())["text"]).cast(pl.String).str.slice(0, 12)
        )
        seeds = (
            digests
            if unnamed == len(frame)
            else frame["seed"].clone().scatter(frame["seed"].is_null().arg_true(), digests)
        )
        frame = frame.with_columns(seed=seeds)
    is_plain = pl.col("form") == BASELINE
    plain = frame.filter(is_plain).select("source", "seed", found="text")
    frame = frame.with_columns(given="original", original=pl.when(is_plain).then("text"))
    for keys in (["source", "seed"], ["seed"]):
        if frame["original"].null_count():
            unambiguous = plain.select(*keys, "found").unique().unique(keys, keep="none")
            frame = frame.join(unambiguous, keys, how="left", maintain_order="left")
            frame = frame.with_columns(original=pl.coalesce("original", "found", "given")).drop("found")
    named = pl.when(is_plain).then("seed").otherwise(pl.format("{}:{}", "seed", "form"))
    frame = frame.with_columns(
        id=pl.coalesce(pl.col("id").replace("", None), named),
        fingerprint=fingerprints(frame["original"].fill_null(frame["text"])),
    )
    shared = pl.when(pl.col("cluster") != "").then(pl.format("{}/cluster/{}", "source", "cluster"))
    by_seed = pl.when(pl.col("original").is_null()).then(pl.format("{}/seed/{}", "source", "seed"))
    return frame.with_columns(unit=pl.coalesce(shared, by_seed, pl.col("fingerprint").cast(pl.String))).drop(
        "cluster", "given"
    )


def read_labelled(paths: Sequence[Path], split: Split, options: TableOptions) -> Labelled:
    tables = list({file.resolve(): file for path in paths for file in tables_in(path, split)}.values())
    if not tables:
        raise InputError("Name a file of labelled texts.")
    parts = [_read_file(path, options) for path in tables]
    stems = Counter(path.stem for path in tables)
    frames = [
        frame.with_columns(pl.col("source").replace(path.stem, str(path))) if stems[path.stem] > 1 else frame
        for path, (frame, _) in zip(tables, parts, strict=True)
    ]
    frame = pl.concat(frames, how="diagonal").with_columns(pl.col(f"^{TAG}.*$").fill_null(""))
    return Labelled(_link(frame), [described for _, described in parts])
