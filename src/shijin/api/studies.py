"""Train detectors and audit them in one step: before and after hardening, and source against source."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack, cast

import polars as pl

from shijin.analysis import Results
from shijin.api.audits import audit_texts
from shijin.auditing.items import sampled
from shijin.config import Config
from shijin.data.labelled import read_labelled
from shijin.errors import InputError
from shijin.files import PathLike, as_path, as_paths
from shijin.harden.train import forms_of, train_detector
from shijin.options import AuditOptions, BeforeAfterOptions, StudyOptions, TrainOptions
from shijin.records import BASELINE

Paths = PathLike | Sequence[PathLike]

HELD_OUT = ["swap", "split"]
# The paper's test sets have 1,000 toxic texts and 500 harmless ones.
MOST_TOXIC_TESTS = 1000
# A source with no test file of its own must keep some texts for the test.
MOST_TRAINING_SHARE = 0.6


def _only(kind: Any, options: Mapping[str, Any]) -> Any:
    return {name: value for name, value in options.items() if name in kind.__optional_keys__}


def _training(options: BeforeAfterOptions) -> TrainOptions:
    return cast(TrainOptions, {"hold_out": HELD_OUT} | _only(TrainOptions, options))


def train_both(paths: Sequence[Path], folder: Path, options: BeforeAfterOptions) -> None:
    """`after`, and `before` unless the user has one."""
    training = _training(options)
    if "before" not in options:
        added = ("hold_out", "generated", "teacher")
        plain = {name: value for name, value in training.items() if name not in added}
        train_detector(paths, folder / "before", cast(TrainOptions, plain | {"forms": []}))
    train_detector(paths, folder / "after", training)


def before_after(
    data: Paths | None = None,
    test: Paths | None = None,
    *,
    out: PathLike | None = None,
    **options: Unpack[BeforeAfterOptions],
) -> Results:
    """Train a detector on disguises, and audit it beside one that was not, in every form."""
    config = Config(BeforeAfterOptions, options)
    folder, paths, options = (
        as_path(config.require("out", out)),
        as_paths(config.require("data", data)),
        config.options,
    )
    forms, held_out = forms_of(_training(options))
    if not (forms or options.keys() & {"before", "generated", "teacher"}):
        raise InputError("No form is left to train on, so there would be no difference. Hold out fewer.")
    auditing = Config(AuditOptions, _only(AuditOptions, options) | {"forms": [BASELINE, *forms, *held_out]})
    tests = read_labelled(as_paths(config.require("test", test)), "test", options)
    if "before" in options:
        auditing.detectors({"before": options["before"]})  # A mistyped name should not wait for the training.
    train_both(paths, folder, options)
    specs = auditing.detectors(
        {"before": options.get("before", folder / "before"), "after": folder / "after"}
    )
    return cast(Results, audit_texts(tests, specs, folder, auditing))


def _class_sizes(frame: pl.DataFrame) -> pl.DataFrame:
    plain = frame.filter(form=BASELINE).unique(["source", "fingerprint"])
    return plain.group_by("source").agg(toxic=pl.col("toxic").sum(), safe=(~pl.col("toxic")).sum())


def _equal_tests(frame: pl.DataFrame, random_seed: int) -> pl.DataFrame:
    sizes = _class_sizes(frame)
    harmless = min(MOST_TOXIC_TESTS // 2, *(min(toxic // 2, safe) for _, toxic, safe in sizes.rows()))
    if not harmless:
        raise InputError("Each test source needs toxic and harmless texts that were not trained on.")
    most = pl.when("toxic").then(2 * harmless).otherwise(harmless)
    return sampled(frame.filter(form=BASELINE), most, ["source", "toxic"], random_seed)


def matrix(
    data: Paths | None = None,
    test: Paths | None = None,
    *,
    out: PathLike | None = None,
    **options: Unpack[StudyOptions],
) -> Results:
    """Train on each source, and on their mix, at equal size and class balance. Test each on every source."""
    config = Config(StudyOptions, options)
    folder, paths, options = (
        as_path(config.require("out", out)),
        as_paths(config.require("data", data)),
        config.options,
    )
    frame = read_labelled(paths, "train", options).frame
    tests = read_labelled(as_paths(test or config.from_file("test") or paths), "test", options)
    sources = frame["source"].unique(maintain_order=True).to_list()
    sizes = {
        source: min(toxic, safe) * (MOST_TRAINING_SHARE if source in tests.frame["source"] else 1)
        for source, toxic, safe in _class_sizes(frame).rows()
    }
    if taken := {"mixed", "CITD"} & set(sources):
        raise InputError(f"A source cannot be called {taken.pop()}, as a row of the matrix is. Rename it.")
    if lacking := [source for source in sources if not sizes.get(source)]:
        raise InputError(f"{lacking[0]} has one class only. Each source needs toxic and harmless texts.")
    training = {"size": 2 * int(min(sizes.values())), "forms": []} | _only(TrainOptions, options)
    generated = training.pop("generated", None)
    rows: dict[str, tuple[Any, str | None]] = {source: (training, source) for source in sources}
    rows |= {"mixed": (training, None)} if len(sources) > 1 else {}
    rows |= {"CITD": (training | {"generated": generated}, None)} if generated else {}
    folders = {
        name: folder / "detectors" / f"{number}-{re.sub(r'[^-a-zA-Z0-9]+', '-', name)[:40]}"
        for number, name in enumerate(rows, 1)
    }
    for name, (settings, source) in rows.items():
        train_detector(paths, folders[name], settings, source)
    auditing = Config(AuditOptions, _only(AuditOptions, options) | {"forms": []})
    select = partial(_equal_tests, random_seed=options.get("random_seed", 0))
    return cast(Results, audit_texts(tests, auditing.detectors(folders), folder, auditing, select))
