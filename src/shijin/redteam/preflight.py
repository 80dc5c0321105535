"""Check all that can be checked first. A mistake in the last table should not wait for a day of training."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from shijin.detectors.spec import IN_PROCESS, DetectorSpec
from shijin.errors import InputError, missing_extra
from shijin.files import as_path
from shijin.redteam import closing, team
from shijin.redteam.options import Settings, Tuning
from shijin.redteam.rewriting import disguiser_of
from shijin.redteam.roles import Roles, required
from shijin.redteam.stages import UNFINISHED

_EXTRA = ("torch", "transformers", "accelerate", "datasets", "peft", "trl")
_REPOSITORY = re.compile(r"\w[\w.-]*(/[\w.-]+)?")


def _check_outside(setting: str, target: str, out: Path) -> None:
    # An `out` that is not ours is refused later, for that reason.
    path, is_ours = as_path(target), (out / UNFINISHED).is_dir()
    if is_ours and os.path.lexists(path) and path.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{setting}: {target} is inside {out}, where it may be replaced. Copy it elsewhere.")


def _check_base(setting: str, given: str | None, out: Path) -> None:
    base = os.fspath(required(setting, given))
    _check_outside(setting, base, out)
    if not (as_path(base).is_dir() or _REPOSITORY.fullmatch(base)):
        raise InputError(f"{setting}: there is no folder {base}.")


def _check_batch(table: str, tuning: Tuning) -> None:
    if tuning.batch_size % team.size():
        raise InputError(
            f"{table}.batch_size is {tuning.batch_size}, which {team.size()} processes cannot share."
        )


def check_settings(wanted: set[str], out: Path, settings: Settings, roles: Roles) -> None:
    kind, grpo = settings.rewriters.kind, settings.grpo
    trains = "sft" in wanted or ("rewriters" in wanted and kind == "tuned") or team.size() > 1
    if trains and (lacking := [name for name in _EXTRA if not find_spec(name)]):
        raise missing_extra(f"Training needs {', '.join(lacking)}", "train")
    if "pairs" in wanted:
        _ = roles.writer, roles.checker
    if "sft" in wanted:
        _check_base("sft.base", settings.sft.base, out)
        _check_batch("sft", settings.sft)
    if "grpo" in wanted:
        if grpo.batch_size % grpo.rollouts:
            raise InputError(
                f"grpo.batch_size is {grpo.batch_size}, which {grpo.rollouts} rollouts do not divide. "
                "It counts texts, so it must be a multiple of grpo.rollouts."
            )
        _check_batch("grpo", grpo)
        _ = roles.reward
        roles.check_bounds()
    if "rewriters" in wanted:
        disguiser_of(settings)
        if kind in ("tuned", "untuned"):
            _check_base("rewriters.base", settings.rewriters.base, out)
        if kind == "tuned":
            _check_batch("rewriters", settings.rewriters)
    if "sample" in wanted:
        _ = roles.judge
    if "run" in wanted:
        closing.check_retraining(settings)
        for name in settings.retrain.keys() & {"base", "teacher"}:
            _check_base(f"retrain.{name}", settings.retrain[name], out)
    for role, spec in roles.named:
        for one in (spec, spec.model) if isinstance(spec, DetectorSpec) else (spec,):
            if one and one.kind in (*IN_PROCESS, "hf"):
                _check_outside(role, one.target, out)


def check_keys(wanted: set[str], out: Path, roles: Roles) -> None:
    """Of the roles that `check_settings` has named."""
    tables = wanted | ({"audit", "retrain"} if "run" in wanted else set())
    if (out / "pairs").exists():  # They may have been made on another machine.
        tables -= {"pairs"}
    for role, spec in roles.named:
        model = spec.model if isinstance(spec, DetectorSpec) else spec
        if model and role.partition(".")[0] in tables:
            for variables in filter(None, (model.key_env, model.secret_env)):
                from shijin.models.connection import read_key

                read_key(model.name, variables)
