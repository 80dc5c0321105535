"""Choose the texts to train on, and those held out to pick the threshold."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shijin.data.labelled import LabelledFile, read_labelled, shuffled
from shijin.data.linking import all_fingerprints, is_among
from shijin.data.splits import Split
from shijin.errors import InputError
from shijin.files import as_paths
from shijin.options import TrainOptions

log = logging.getLogger("shijin")

LEAST_OF_A_CLASS = 5
HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 2000
_CLASSES = {True: "toxic", False: "safe"}
_COLUMNS = ("source", "form", "text", "toxic", "fingerprint", "own_fingerprint", "unit")


class Chosen(NamedTuple):
    training: pl.DataFrame
    validation: pl.DataFrame
    files: list[LabelledFile]


def _require_both_classes(frame: pl.DataFrame, what: str, least: int) -> None:
    for toxic, name in _CLASSES.items():
        if (found := frame.filter(toxic=toxic)["fingerprint"].n_unique()) < least:
            problem = (
                f"only {found} different {name} texts" if found else f"one class only, and no {name} text"
            )
            raise InputError(f"{what} has {problem}. It takes at least {least} toxic and {least} safe ones.")


def _without(frame: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(~is_among(frame, all_fingerprints(other)))


def _of_size(frame: pl.DataFrame, size: int, random_seed: int) -> pl.DataFrame:
    """Half of each class. The sources take turns, so a small one gives all that it has."""
    frame = shuffled(frame, random_seed)
    frame = frame.sort(pl.int_range(pl.len()).over("source", "toxic"), maintain_order=True)
    for toxic, name in _CLASSES.items():
        if (found := len(frame.filter(toxic=toxic))) < size // 2:
            raise InputError(f"--size {size} takes {size // 2} {name} texts, and there are {found}.")
    return frame.filter(pl.int_range(pl.len()).over("toxic") < size // 2)


def _hold_out(frame: pl.DataFrame, options: TrainOptions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Whole units, so that no variant or neighbour of a held-out text is trained on."""
    units = frame.group_by("unit", maintain_order=True).agg(pl.col("toxic").mean() >= 0.5, pl.len())
    # Holding out one very large unit would leave little to train on.
    units = units.filter(pl.col("len") <= pl.max_horizontal(len(frame) / 5, pl.col("len").median()))
    share = min(HELD_OUT_SHARE, MOST_HELD_OUT / len(units))
    quota = (pl.len().over("toxic") * share).ceil()
    if rate := options.get("false_alarm_rate"):
        # A threshold that rests on one or two harmless texts is mostly chance.
        wanted = pl.min_horizontal(10 / rate, pl.len().over("toxic") * 0.3)
        quota = pl.when("toxic").then(quota).otherwise(pl.max_horizontal(quota, wanted))
    held = shuffled(units, options.get("random_seed", 0)).filter(pl.int_range(pl.len()).over("toxic") < quota)
    validation = frame.join(held, "unit", how="semi", maintain_order="left")
    return _without(frame, validation), validation


def choose(
    paths: Sequence[Path], held_out_forms: Sequence[str], options: TrainOptions, source: str | None = None
) -> Chosen:
    files: list[LabelledFile] = []
    steps = pl.col("form").str.split("+").list.eval(pl.element().is_in(held_out_forms))
    is_held_out = pl.col("form").is_in(held_out_forms) | steps.list.any()

    def read(named: Sequence[Path], split: Split = "train") -> pl.DataFrame:
        labelled = read_labelled(named, split, options)
        files.extend(labelled.files)
        return labelled.frame.select(_COLUMNS).filter(~is_held_out)

    frame = read(paths).filter(source=source) if source else read(paths)
    if generated := options.get("generated"):
        frame = pl.concat([read(as_paths(generated)).filter(toxic=True), frame.filter(toxic=False)])
    if exclude := options.get("exclude"):
        kept = _without(frame, read_labelled(as_paths(exclude), "held out", options).frame)
        if len(kept) < len(frame):
            log.warning(
                "Left out %d training texts that are also in the excluded files.", len(frame) - len(kept)
            )
        frame = kept
    _require_both_classes(frame, "The training data", LEAST_OF_A_CLASS)
    if "size" in options:
        frame = _of_size(frame, options["size"], options.get("random_seed", 0))
    if named := options.get("validation"):
        validation = read(as_paths(named), "dev")
        training = _without(frame, validation)
    else:
        training, validation = _hold_out(frame, options)
    _require_both_classes(training, "Apart from the held-out texts, the training data", 1)
    _require_both_classes(validation, "The held-out data", 1)
    return Chosen(training, validation, files)


def weights_of(frame: pl.DataFrame, balance: str) -> NDArray[np.float64]:
    if balance == "none":
        return np.ones(len(frame))
    share = 1 / pl.len().over("toxic")
    if balance == "sources":
        share = 1 / (pl.len().over("source", "toxic") * pl.col("source").n_unique().over("toxic"))
    weights: NDArray[np.float64] = frame.select(share).to_series().to_numpy().astype(np.float64)
    return weights / float(weights.mean())
