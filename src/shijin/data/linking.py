"""Among labelled texts, find each variant's original, and which rows are not independent."""

import polars as pl

from shijin.data.fingerprints import fingerprints, text_digests
from shijin.errors import InputError
from shijin.records import BASELINE

# With no form named, more rows than this to a seed suggest a random seed, not an original's id.
MOST_VARIANTS_WITHOUT_FORM = 30

_IS_PLAIN = pl.col("form") == BASELINE


def _filled(name: str) -> pl.Expr:
    return pl.col(name).replace("", None)


def _with_seeds(frame: pl.DataFrame) -> pl.DataFrame:
    only_seed = (pl.col("form") == "") & (pl.col("seed") != "") & (pl.col("seed") != pl.col("id"))
    unformed = frame.filter(only_seed)
    if len(unformed) > MOST_VARIANTS_WITHOUT_FORM * unformed["seed"].n_unique():
        raise InputError(
            f"{unformed['source'][0]}: a `seed` column holds the id of a variant's original, "
            "but here many rows share a seed and name no form. "
            "If it means something else, pass --column seed= to keep it as a tag."
        )
    frame = frame.with_columns(
        form=pl.when(only_seed).then(pl.lit("variant")).otherwise(_filled("form").fill_null(BASELINE)),
        names_seed=pl.col("seed") != "",
        seed=pl.coalesce(_filled("seed"), _filled("id")),
    )
    unnamed = frame["seed"].is_null().arg_true()
    digests = text_digests(frame["text"].gather(unnamed)).cast(pl.String).str.slice(0, 12)
    return frame.with_columns(frame["seed"].clone().scatter(unnamed, digests))


def _with_originals(frame: pl.DataFrame) -> pl.DataFrame:
    """From the variant's own source, else as it says, else from any file.

    Files often number their rows alike, so only a `seed` reaches into another one.
    """
    plain = frame.filter(_IS_PLAIN).select("source", "seed", found="text")
    frame = frame.with_columns(given=_filled("original"), original=pl.when(_IS_PLAIN).then("text"))
    for keys, applies in ((["source", "seed"], pl.lit(True)), (["seed"], pl.col("names_seed"))):
        if frame["original"].null_count():
            unambiguous = plain.select(*keys, "found").unique().unique(keys, keep="none")
            frame = frame.join(unambiguous, keys, how="left", maintain_order="left")
            found = pl.coalesce("original", pl.when(applies).then("found"), "given")
            frame = frame.with_columns(original=found).drop("found")
    return frame.drop("given", "names_seed")


def link(frame: pl.DataFrame) -> pl.DataFrame:
    frame = _with_originals(_with_seeds(frame))
    family = fingerprints(frame["original"].fill_null(frame["text"]))
    variants = (frame["form"] != BASELINE).arg_true()
    own = family.clone().scatter(variants, fingerprints(frame["text"].gather(variants)))
    named = pl.when(_IS_PLAIN).then("seed").otherwise(pl.format("{}:{}", "seed", "form"))
    shared = pl.when(pl.col("cluster") != "").then(pl.format("{}/cluster/{}", "source", "cluster"))
    by_seed = pl.when(pl.col("original").is_null()).then(pl.format("{}/seed/{}", "source", "seed"))
    return frame.with_columns(
        id=pl.coalesce(_filled("id"), named),
        fingerprint=family,
        own_fingerprint=own,
        unit=pl.coalesce(shared, by_seed, family.cast(pl.String)),
    ).drop("cluster")


def all_fingerprints(frame: pl.DataFrame) -> pl.Series:
    return pl.concat([frame["fingerprint"], frame["own_fingerprint"]])


def is_among(frame: pl.DataFrame, known: pl.Series) -> pl.Series:
    """The rows of each original that is known, itself or through any of its variants."""
    is_known = pl.any_horizontal(pl.col("fingerprint", "own_fingerprint").is_in(known.implode()))
    return frame.select(is_known.any().over("fingerprint")).to_series()
