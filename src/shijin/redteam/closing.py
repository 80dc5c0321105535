"""Audit detectors on the sample, then train one on it, and show it before and after."""

import shutil
from pathlib import Path
from typing import Any, cast

from shijin.analysis import Results
from shijin.api.audits import audit_texts
from shijin.api.studies import before_after, train_both
from shijin.config import Config
from shijin.data.labelled import read_labelled
from shijin.detectors.saved import is_saved_detector, read_card
from shijin.errors import InputError
from shijin.files import as_path, as_paths, read_bytes
from shijin.harden.choose import LEAST_OF_A_CLASS
from shijin.harden.train import checked_kind, forms_of, replace_detector
from shijin.options import AuditOptions, BeforeAfterOptions
from shijin.records import fingerprint
from shijin.redteam.options import Settings
from shijin.redteam.roles import Roles, required
from shijin.redteam.sampling import TEST, TRAIN
from shijin.redteam.stages import UNFINISHED, Stage, writing_to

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
        if checked_kind(checked) == "llm":
            required("base", checked.get("base"))
    except InputError as error:
        raise InputError(f"[retrain]: {error}") from None
    return checked


def check_retraining(settings: Settings) -> None:
    options = retraining_options(settings)
    for name in options.keys() & {"validation", "exclude"}:
        read_labelled(as_paths(options[name]), "held out", options)
    if "teacher" in options:
        read_card(as_path(options["teacher"]))


def audit_sample(out: Path, sample: Stage, settings: Settings, roles: Roles, spent: int) -> Results:
    options = {**settings.for_calls, **settings.given("random_seed", "lang")}
    if settings.max_requests is not None:
        options["max_requests"] = settings.max_requests - spent
    data = read_labelled([sample.folder / TEST], "test", {})
    config = Config(AuditOptions, options)
    # A detector that was audited before may be a reward by now.
    return cast(Results, audit_texts(data, roles.audited, out / AUDIT, config, keeps_earlier=False))


def _swap_in(draft: Path, folder: Path, recipe: str) -> None:
    with writing_to(folder):
        folder.mkdir(exist_ok=True)
        (folder / _RECIPE).unlink(missing_ok=True)
        for name in ("before", "after"):
            replace_detector(folder / name, draft / name if is_saved_detector(draft / name) else None)
        (folder / _RECIPE).write_text(recipe)
        shutil.rmtree(draft.parent)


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
    recipe = fingerprint([read_bytes(posts), read_bytes(generated), options])
    options |= {"generated": [str(generated)]}
    if not (folder / _RECIPE).is_file() or read_bytes(folder / _RECIPE).decode() != recipe:
        # The old detectors stay until the new ones are whole. The audit's stored checks stay after that too.
        train_both([posts], draft := out / UNFINISHED / RETRAINED / recipe[:16], options)
        _swap_in(draft, folder, recipe)
    results = before_after(posts, sample.folder / TEST, out=folder, **options)
    # Trained on the same posts, the baseline can come out as the very detector that gave the reward.
    if "before" not in options and is_saved_detector(folder / "before"):
        roles.check_bounds([folder / "before"])
    return results
