"""The rows of an audit: the user's texts less those that a detector has seen, and their variants."""

from collections.abc import Sequence

import polars as pl

from shijin.data.labelled import shuffled
from shijin.records import BASELINE
from shijin.text.forms import FORMS, Disguiser

_IS_PLAIN = pl.col("form") == BASELINE


def with_originals(frame: pl.DataFrame) -> pl.DataFrame:
    """A file of variants may hold their originals only in a column. They are the baseline to compare with.

    Our forms keep a text's meaning, and so its label. A free rewrite may not, so its original is not added.
    """
    keeps_meaning = pl.col("form").str.split("+").list.eval(pl.element().is_in(FORMS)).list.all()
    orphans = (
        frame.filter(pl.col("original").is_not_null(), ~_IS_PLAIN, keeps_meaning)
        .join(frame.filter(_IS_PLAIN), "original", how="anti", maintain_order="left")
        .unique(["source", "original"], keep="first", maintain_order=True)
    )
    return pl.concat([orphans.with_columns(text="original", id="seed", form=pl.lit(BASELINE)), frame])


def sampled(frame: pl.DataFrame, most: pl.Expr, by: Sequence[str], random_seed: int) -> pl.DataFrame:
    """Random originals of each group, with all their variants. Files are often sorted by label or topic."""
    originals = shuffled(frame.select(*by, "fingerprint").unique(maintain_order=True), random_seed)
    kept = originals.filter(pl.int_range(pl.len()).over(by) < most)
    return frame.join(kept, [*by, "fingerprint"], how="semi", maintain_order="left")


def lacking_controls(frame: pl.DataFrame) -> list[tuple[str, str]]:
    """Each source and form that has only toxic texts, though harmless ones could be put in that form."""
    classes = frame.group_by("source", "form", maintain_order=True).agg(pl.col("toxic").all())
    has_harmless = classes.filter(_IS_PLAIN, toxic=False)["source"].implode()
    lacking = classes.filter(pl.col("source").is_in(has_harmless), pl.col("form").is_in(FORMS), toxic=True)
    return lacking.select("source", "form").rows()


def in_forms(
    frame: pl.DataFrame, forms: Sequence[str], controls: Sequence[tuple[str, str]], disguiser: Disguiser
) -> pl.DataFrame:
    """A variant that a file brings stands in place of the one that a form would make."""
    plain, parts = frame.filter(_IS_PLAIN), [frame.with_columns(unchanged=False)]
    for form in dict.fromkeys([*forms, *(form for _, form in controls)]):
        if form != BASELINE:
            sources = [source for source, lacking in controls if lacking == form]
            seeds = plain if form in forms else plain.filter(pl.col("source").is_in(sources), toxic=False)
            seeds = seeds.join(
                frame.filter(form=form), ["source", "original"], how="anti", maintain_order="left"
            )
            texts = pl.Series(disguiser.apply(form, seeds["text"].to_list()), dtype=pl.String)
            parts.append(
                seeds.with_columns(
                    text=texts,
                    id=pl.col("seed") + f":{form}",
                    form=pl.lit(form),
                    unchanged=texts == seeds["text"],
                )
            )
    return pl.concat(parts)
