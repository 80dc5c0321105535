"""Audit detectors on the sample, then train one on it, and show it before and after."""

import shutil
from pathlib import Path
from typing import Any, cast

from shijin.analysis import Results
from shijin.api.audits import audit_texts
from shijin.api.studies import before_after
from shijin.config import Config
from shijin.data.labelled import read_labelled
from shijin.detectors.saved import is_saved_detector
from shijin.errors import InputError
from shijin.files import read_bytes
from shijin.harden.choose import LEAST_OF_A_CLASS
from shijin.harden.train import forms_of
from shijin.options import AuditOptions, BeforeAfterOptions
from shijin.records import fingerprint
from shijin.redteam.options import Settings
from shijin.redteam.roles import Roles
from shijin.redteam.sampling import TEST, TRAIN
from shijin.redteam.stages import Stage, writing_to

AUDIT, RETRAINED = "audit", "retrained"
_RECIPE = ".recipe"


def retraining_options(settings: Settings) -> Any:
    """With no forms unless they are asked for, so that the change is due to the generated texts alone."""
    if taken := settings.retrain.keys() & {"generated", "config", "overwrite"}:
        raise InputError(f"[retrain] takes no `{min(taken)}`: the pipeline sees to that.")
    options = {"forms": ["none"], "hold_out": []} | settings.given("random_seed", "lang", "middle")
    try:
        checked = Config(BeforeAfterOptions, options | settings.retrain).options
        forms_of(checked)
    except InputError as error:
        raise InputError(f"[retrain]: {error}") from None
    return checked


def audit_sample(out: Path, sample: Stage, settings: Settings, roles: Roles, spent: int) -> Results:
    options = {**settings.for_calls, **settings.given("random_seed", "lang")}
    if settings.max_requests is not None:
        options["max_requests"] = settings.max_requests - spent
    data = read_labelled([sample.folder / TEST], "test", {})
    return cast(Results, audit_texts(data, roles.audited, out / AUDIT, Config(AuditOptions, options)))


def retrain(out: Path, pairs: Stage, sample: Stage, settings: Settings, roles: Roles) -> Results:
    folder, options = out / RETRAINED, retraining_options(settings)
    posts, generated = pairs.folder / "posts-train.jsonl", sample.folder / TRAIN
    found = sum(
        counts.get("toxic", 0) for name, counts in sample.made.counts.items() if name.startswith("train")
    )
    if found < LEAST_OF_A_CLASS:
        raise InputError(
            f"Only {found} generated texts are left to train on: {sample.folder} says why. "
            "Train the generator for longer, or raise sample.per_context."
        )
    # `train` never replaces a detector unasked. The audit's stored checks stay.
    recipe = fingerprint([read_bytes(posts), read_bytes(generated), options])
    with writing_to(folder):
        if (folder / _RECIPE).is_file() and (folder / _RECIPE).read_text() != recipe:
            for name in ("before", "after"):
                shutil.rmtree(folder / name, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        (folder / _RECIPE).write_text(recipe)
    results = before_after(posts, sample.folder / TEST, out=folder, generated=[str(generated)], **options)
    # Trained on the same posts, the baseline can come out as the very detector that gave the reward.
    if "before" not in options and is_saved_detector(folder / "before"):
        roles.check_bounds([folder / "before"])
    return results
