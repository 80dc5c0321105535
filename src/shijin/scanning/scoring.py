"""Score one frame of rows. These are plain functions, so any engine that hands out frames can call them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shijin.detectors.checks import (
    LABELS,
    MISSING,
    TOXIC,
    Checks,
    Explainer,
    Scorer,
    at_threshold,
    settled,
)
from shijin.options import ScanOptions
from shijin.scanning.source import TEXT

EMPTY = "the text is empty"
SPANS = pl.List(pl.Struct({"start": pl.Int64, "end": pl.Int64, "text": pl.String, "weight": pl.Float32}))

_LABELS = pl.Series([LABELS.get(verdict) for verdict in range(MISSING, TOXIC + 1)])


def has_text(frame: pl.DataFrame) -> pl.Series:
    return frame[TEXT].str.contains(r"\S").fill_null(False)


def texts_of(frame: pl.DataFrame) -> list[str]:
    return frame[TEXT].filter(has_text(frame)).to_list()


def with_checks(
    frame: pl.DataFrame, checks: Checks, options: ScanOptions, extra: Sequence[pl.Series] = ()
) -> pl.DataFrame:
    """The checks and the extra columns are for `texts_of(frame)`. The other rows get nulls."""
    verdicts = settled(checks.scores, checks.verdicts, options.get("middle"), options.get("threshold"))
    score = pl.Series("score", checks.scores, pl.Float32, nan_to_null=True)
    added = [score, _LABELS.gather(verdicts.astype(np.int64) - MISSING).alias("label"), *extra]
    if len(score) < len(frame):
        filled = has_text(frame)
        places = (filled.cum_sum().cast(pl.Int64) - 1).set(~filled, None)
        added = [column.gather(places) for column in added]
    return frame.hstack(added)


def _spans(explainer: Explainer, texts: Sequence[str]) -> pl.Series:
    found = zip(texts, explainer.explain(texts) if texts else [], strict=True)
    spans = [
        [span._asdict() | {"text": text[span.start : span.end]} for span in spans] for text, spans in found
    ]
    return pl.Series("spans", spans, SPANS)


def score_frame(frame: pl.DataFrame, scorer: Scorer, threshold: float, options: ScanOptions) -> pl.DataFrame:
    """Add `score`, `label` and perhaps `spans` to a frame whose texts are in the column `TEXT`."""
    texts = texts_of(frame)
    scores = scorer.score(texts) if texts else np.empty(0, np.float32)
    spans = [_spans(scorer, texts)] if options.get("explain") and isinstance(scorer, Explainer) else []
    return with_checks(frame, Checks(scores, at_threshold(scores, threshold), {}), options, spans)
