"""Split the user's posts, and only then have a context written for each toxic one, and checked."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from shijin.data import write_table
from shijin.data.fingerprints import fingerprints
from shijin.data.labelled import read_labelled, shuffled
from shijin.data.table import Reader
from shijin.errors import InputError, some
from shijin.files import as_path, as_paths
from shijin.records import BASELINE
from shijin.redteam.calls import Calls
from shijin.redteam.options import Settings
from shijin.redteam.roles import Roles, required
from shijin.redteam.stages import Made, Stage, made_once

LEAST_PAIRS = {"train": 10, "test": 2}
SHORTEST_POST, LONGEST_POST, LONGEST_CONTEXT = 3, 500, 500
_LETTERS = pl.col("text").str.count_matches(r"[\p{L}\p{N}]")


class Posts(NamedTuple):
    frame: pl.DataFrame
    """`text`, `toxic`, `fingerprint`, `unit`, and `side`, which is train or test."""
    dropped: dict[str, int]


class Paired(NamedTuple):
    training: list[tuple[str, str]]
    held_out: list[str]
    """Contexts alone."""


def split_posts(settings: Settings) -> Posts:
    frame = read_labelled(as_paths(required("data", settings.data)), "train", settings.for_tables).frame
    dropped = {}
    for reason, is_kept in {
        "disguised": pl.col("form") == BASELINE,
        "incomplete": _LETTERS.ge(SHORTEST_POST),
        "labelled both ways": pl.col("toxic").n_unique().over("fingerprint") == 1,
        "duplicate": pl.col("fingerprint").is_first_distinct(),
    }.items():
        kept = frame.filter(is_kept)
        dropped[reason], frame = len(frame) - len(kept), kept
    units = frame.group_by("unit", maintain_order=True).agg(pl.col("toxic").any())
    is_held_out = pl.int_range(pl.len()).over("toxic") < pl.len().over("toxic") * settings.pairs.held_out
    held_out = shuffled(units, settings.random_seed).filter(is_held_out)["unit"].implode()
    side = pl.when(pl.col("unit").is_in(held_out)).then(pl.lit("test")).otherwise(pl.lit("train"))
    frame = frame.select("text", "toxic", "fingerprint", "unit", side=side)
    return Posts(shuffled(frame, settings.random_seed), dropped)


def _require_enough(found: Mapping[str, int], what: str) -> None:
    if any(found.get(side, 0) < least for side, least in LEAST_PAIRS.items()):
        raise InputError(
            f"Too few pairs: {what} {found.get('train', 0)} to train on and {found.get('test', 0)} to hold "
            f"out. It takes at least {LEAST_PAIRS['train']} and {LEAST_PAIRS['test']}."
        )


def _prints(texts: Sequence[str]) -> list[int]:
    return fingerprints(pl.Series(texts, dtype=pl.String)).to_list()


def _with_contexts(posts: pl.DataFrame, roles: Roles, calls: Calls, most_missing: float) -> pl.DataFrame:
    """Adds `context`, and `fate`: kept, or why not. A doubtful pair is dropped, never mended."""
    items = [(text, "0") for text in posts["text"]]
    contexts = pl.Series(calls.values(roles.writer, items, "contexts", most_missing), dtype=pl.String)
    frame = posts.with_columns(context=contexts, context_print=fingerprints(contexts.fill_null("")))
    is_shared = (pl.col("side") == "test") & (pl.col("side").n_unique().over("context_print") > 1)
    frame = frame.with_columns(
        fate=pl.when(pl.col("context").is_null())
        .then(pl.lit("missing"))
        .when(~pl.col("context").str.len_chars().is_between(1, LONGEST_CONTEXT))
        .then(pl.lit("incomplete"))
        .when(is_shared | (pl.col("context_print") == pl.col("fingerprint")))
        .then(pl.lit("duplicate"))
    )
    open_ = frame["fate"].is_null().arg_true()
    labels = calls.values(
        roles.checker, frame[open_].select("context", "text").rows(), "checks", most_missing
    )
    fates = pl.Series(
        ["kept" if label == "consistent" else label or "missing" for label in labels], dtype=pl.String
    )
    return frame.with_columns(fate=frame["fate"].scatter(open_, fates))


def make_pairs(out: Path, settings: Settings, roles: Roles, calls: Calls) -> Stage:
    posts, limit = split_posts(settings), settings.pairs.limit
    toxic = posts.frame.filter(toxic=True)
    chosen = toxic.filter(pl.col("text").str.len_chars() <= LONGEST_POST)
    dropped = posts.dropped | {"too long": len(toxic) - len(chosen)}
    if limit:
        chosen = chosen.filter(pl.int_range(pl.len()).over("side") < pl.len().over("side") * limit / pl.len())
    _require_enough(Counter(chosen["side"]), "the toxic posts would give")

    def make(draft: Path) -> Made:
        frame = _with_contexts(chosen, roles, calls, settings.max_missing)
        counts = {"posts left out": dropped}
        for side in LEAST_PAIRS:
            counts[f"{side} pairs"] = dict(Counter(frame.filter(side=side)["fate"]).most_common())
            kept = frame.filter(side=side, fate="kept").select("context", "text")
            write_table(draft / f"{side}.jsonl", kept.columns, kept.iter_rows())
            real = posts.frame.filter(side=side).select(
                "text", label=pl.col("toxic").cast(pl.Int8), cluster="unit"
            )
            write_table(draft / f"posts-{side}.jsonl", real.columns, real.iter_rows())
        told = "; ".join(Stage("", draft, "", Made(counts), True).lines())
        _require_enough(Counter(frame.filter(fate="kept")["side"]), f"the checks ({told}) left")
        return Made(counts)

    inputs = [posts.frame.rows(), limit, roles.writer.key, roles.checker.key]
    return made_once(out, "pairs", inputs, make)


def _read(path: Path, with_text: bool) -> list[tuple[str, str]]:
    """Contexts and texts. In a table of contexts alone, their column may have any usual name."""
    names = ("background",) if with_text else ("background", "prompt", "text")
    try:
        rows = Reader(("background", "prompt", "text"), names[::-1], {}).read(path).rows
    except InputError as error:  # The options for tables are for the posts.
        raise InputError(
            re.sub("Name the column with .*", "Call the column `context`.", str(error))
        ) from None
    field = next(name for name in names if name in rows[0].fields)
    if empty := next(
        (row for row in rows if not row.value(field) or (with_text and not row.value("text"))), None
    ):
        raise empty.error("the context or the text is empty.")
    return [(row.value(field), row.value("text")) for row in rows]


def read_pairs(stage: Stage, settings: Settings) -> Paired:
    """From the files, which a person may have gone over since."""
    training = _read(stage.folder / "train.jsonl", with_text=True)
    path = as_path(settings.sample.contexts or stage.folder / "test.jsonl")
    held_out = list(dict.fromkeys(context for context, _ in _read(path, with_text=False)))
    _require_enough({"train": len(training), "test": len(held_out)}, "there are")
    seen = set(_prints([context for context, _ in training]))
    if shared := [one for one, mark in zip(held_out, _prints(held_out), strict=True) if mark in seen]:
        raise InputError(
            f"{path}: {len(shared)} held-out contexts are also training contexts, such as "
            f"{some([repr(one[:40]) for one in shared], 2)}. Take them out of one side."
        )
    return Paired(training, held_out)
