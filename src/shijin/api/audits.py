"""Audit detectors."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from shijin.analysis import Results
from shijin.api.conclude import conclude
from shijin.auditing.register import Selection, has_checks, register_detectors, register_texts
from shijin.auditing.schedule import check_all, find_jobs, plan
from shijin.config import Config, Detectors
from shijin.data.labelled import TAG, Labelled, read_labelled
from shijin.detectors.spec import DetectorSpec
from shijin.errors import InputError, ShijinError
from shijin.files import PathLike, as_path, as_paths
from shijin.models import ModelSpec
from shijin.options import AuditOptions
from shijin.presets import preset
from shijin.runner import Plan, note_command
from shijin.store import rehearsing, write_manifest, writing
from shijin.store.audit import Audit


def _intent_judge(config: Config[Any], data: Labelled) -> ModelSpec | None:
    if "intent_judge" not in config.options:
        return None
    judge = config.judge(config.options["intent_judge"])
    if not isinstance(judge, ModelSpec):
        raise InputError("--intent-judge takes a chat model.")
    if f"{TAG}intent" in data.frame.columns:
        raise InputError("The data has an `intent` column of its own, so leave out --intent-judge.")
    return judge.preferring(**preset(None).judge)


def audit_texts(
    data: Labelled,
    specs: Sequence[DetectorSpec],
    folder: Path,
    config: Config[Any],
    select: Selection | None = None,
    *,
    keeps_earlier: bool = True,
) -> Results | Plan:
    """Without `keeps_earlier`, the results leave out the detectors of earlier commands."""
    options, intent_judge = config.options, _intent_judge(config, data)
    with (rehearsing if options.get("dry_run") else writing)(folder, audit=True) as store:
        audit = Audit(store)
        with store.transaction():
            note_command(store, options)
            detectors = register_detectors(audit, specs, options)
            texts = register_texts(audit, data, options, select)
            keys = audit.items()["key"]
            audit.save_detectors(
                [
                    one
                    for one in audit.detectors()
                    if one in detectors or (keeps_earlier and has_checks(audit, one, keys))
                ]
            )
            jobs = find_jobs(audit, specs, detectors, intent_judge, options)
        if options.get("dry_run"):
            return plan(jobs)
        try:
            problems = check_all(audit, texts, jobs, options)
        finally:
            with suppress(ShijinError):  # On a full disk, the first failure is the one to tell.
                write_manifest(store)
        return conclude(store, options, problems)


def audit(
    data: PathLike | Sequence[PathLike] | None = None,
    detector: Detectors | None = None,
    *,
    out: PathLike | None = None,
    **options: Unpack[AuditOptions],
) -> Any:
    """Measure what detectors miss in labelled texts, and what they wrongly flag. The same call resumes.

    A detector is a string, a trained folder, or a function from a text to a verdict or a score. Give one, a
    list, or a dict by name. Returns `Results`, or with `dry_run` a `Plan`.
    """
    config = Config(AuditOptions, options)
    folder, specs = as_path(config.require("out", out)), config.detectors(detector)
    if "intent_judge" not in config.options:
        config.warn_of_unused_tables()
    return audit_texts(
        read_labelled(as_paths(config.require("data", data)), "test", config.options), specs, folder, config
    )
