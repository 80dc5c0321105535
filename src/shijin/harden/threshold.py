"""Pick a detector's threshold on held-out texts, plain and disguised."""

import math

import numpy as np
import polars as pl

from shijin.detectors.checks import Scorer
from shijin.errors import InputError
from shijin.harden.lesson import Lesson
from shijin.options import TrainOptions
from shijin.records import Estimate
from shijin.stats.detection import Mask, best_threshold, threshold_for
from shijin.stats.intervals import Design, Integers


def check_rate_can_be_met(harmless: int, rate: float | None) -> None:
    """Before training, which may take hours."""
    if rate is not None and threshold_for(np.zeros(harmless), rate) is None:
        needed = f"at least {math.ceil(1 / rate) - 1:,}" if rate else "endless"
        raise InputError(
            f"--false-alarm-rate {rate:g} takes {needed} different harmless held-out texts, and there are "
            f"{harmless}. Give more data, or a higher rate."
        )


def _rates(texts: str, is_flagged: Mask, toxic: Mask, units: Integers) -> list[Estimate]:
    design = Design((~toxic).astype(np.int64), units, 2)
    figures = np.column_stack(design.mean((is_flagged != toxic).astype(np.float64))).tolist()
    return [
        Estimate(metric, {"texts": texts}, value, low, high, n, 0, "effective size")
        for metric, (value, low, high), n in zip(
            ("miss_rate", "false_alarm_rate"), figures, design.n.tolist(), strict=True
        )
    ]


def pick_threshold(
    scorer: Scorer, held_out: Lesson, rows: pl.DataFrame, options: TrainOptions
) -> tuple[float, str, list[Estimate]]:
    """The threshold, how it was picked, and the rates at it."""
    shown = {"plain": held_out.texts} | ({"disguised": held_out.disguised(0)} if held_out.forms else {})
    scores = {name: scorer.score(texts).astype(np.float64) for name, texts in shown.items()}
    if any(np.isnan(found).any() for found in scores.values()):
        raise InputError("Training has diverged: the model gives no scores. Try a lower --learning-rate.")
    toxic = held_out.toxic
    if (rate := options.get("false_alarm_rate")) is not None:
        # The copies and variants of a text are one piece of evidence, at their highest score.
        harmless = (
            rows.with_columns(**scores).filter(toxic=False).group_by("fingerprint").agg(pl.max(*scores))
        )
        threshold = max(threshold_for(harmless[name].to_numpy(), rate) or 0 for name in scores)
        rule = f"at most {rate * 100:g}% false alarms"
    else:
        times = len(scores)
        pooled = np.concatenate([*scores.values()])
        threshold = best_threshold(pooled, np.tile(toxic, times), np.tile(held_out.weights, times))
        rule = "the best macro-F1"
    threshold, codes = float(np.float32(threshold)), rows["unit"].rank("dense").to_numpy().astype(np.int64)
    figures = [
        one for name, found in scores.items() for one in _rates(name, found >= threshold, toxic, codes)
    ]
    return threshold, rule, figures
