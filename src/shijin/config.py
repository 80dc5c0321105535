"""Merge a call's options with its config file, check them, and name the models that they describe."""

import difflib
import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar, get_origin, get_type_hints, is_typeddict

import msgspec
from msgspec.structs import replace

import shijin.options as all_options
from shijin.detectors.naming import (
    DetectorArgument,
    Naming,
    detector_from,
    is_only_detector,
    kind_of,
    told_apart,
)
from shijin.detectors.sources import is_folder
from shijin.detectors.spec import DetectorProfile, DetectorSpec
from shijin.errors import InputError
from shijin.files import as_path, read_toml
from shijin.judges import RULES
from shijin.models import ModelArgument, ModelSpec, checked_profile, is_at_url, resolve
from shijin.options import SamplingOptions

log = logging.getLogger("shijin")

Options = TypeVar("Options")
Models = ModelArgument | Sequence[ModelArgument] | Mapping[str, ModelArgument]
Detectors = DetectorArgument | Sequence[DetectorArgument] | Mapping[str, DetectorArgument]

_ARGUMENTS = ("suite", "model", "judge", "out", "models", "data", "detector", "test")
_POSITIONAL = {"suite": "A suite", "data": "A file of labelled texts"}
_PATHS = (
    "suite",
    "rubric",
    "out",
    "lexicon",
    "data",
    "test",
    "generated",
    "validation",
    "exclude",
    "teacher",
)
_FOLDERS = ("out", "teacher")
_LEAST = {
    "concurrency": 1,
    "limit": 1,
    "repeats": 1,
    "retries": 0,
    "max_requests": 0,
    "timeout": 0.001,
    "random_seed": 0,
    "epochs": 0.001,
    "batch_size": 1,
    "learning_rate": 1e-12,
    "lora": 1,
    "size": 2,
    "threshold": 0,
    "width": 0.001,
    "false_alarm_rate": 0,
}
_MOST = {
    "concurrency": 10_000,
    "repeats": 1000,
    "random_seed": 2**31 - 1001,
    "false_alarm_rate": 1,
    "threshold": 1,
    "width": 1,
}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _reject_unknown(place: str, given: Mapping[str, Any], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            raise InputError(
                f"{place}{name!r} is not an option." + (f" Did you mean {near[0]!r}?" if near else "")
            )


def _each(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_each(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _path_from(folder: Path, name: str, value: str) -> str:
    """A name with no extension may be a bundled suite or rubric, or a known data set."""
    path = folder / as_path(value)
    is_path = name in _FOLDERS or path.suffix or (name not in ("suite", "rubric") and is_folder(path))
    return str(path) if is_path else value


def _read_config(path: Path) -> dict[str, Any]:
    config = {name.replace("-", "_"): value for name, value in read_toml(path).items()}
    kinds = filter(is_typeddict, vars(all_options).values())
    known = [*_ARGUMENTS, *(name for kind in kinds for name in kind.__optional_keys__)]
    _reject_unknown(f"{path}: ", config, known)
    shapes = {
        "suite": str,
        "out": str,
        "judge": str,
        "model": str | list[str],
        "detector": str | list[str],
        "data": str | list[str],
        "test": str | list[str],
        "models": dict[str, dict[str, Any]],
    }
    for name in shapes.keys() & config.keys():
        try:
            msgspec.convert(config[name], shapes[name])
        except msgspec.ValidationError as error:
            raise InputError(f"{path}: {name}: {error}.") from None
    for name, table in config.get("models", {}).items():
        checked_profile(
            f"[models.{name}] in {path} (a name with a dot needs quotation marks)", table, DetectorProfile
        )
        if "spec" in table:
            table["spec"] = detector_from(path.parent, table["spec"])
    # Paths are from the config file.
    for name in config.keys() & _PATHS:
        config[name] = _each(config[name], partial(_path_from, path.parent, name))
    aliases = {"rules", *(name for name, table in config.get("models", {}).items() if "spec" in table)}
    for name in config.keys() & {"detector", "judge"}:
        config[name] = _each(
            config[name], lambda one: one if one in aliases else detector_from(path.parent, one)
        )
    return config


def _checked(name: str, value: Any, shape: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, list | tuple):
        value = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    elif get_origin(shape) is list and isinstance(value, str | float):
        value = [value]
    elif name == "column" and isinstance(value, Mapping):
        value = [f"{field}={column}" for field, column in value.items()]
    try:
        value = msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{_flag(name)}: {error}.") from None
    if name in _LEAST and not _LEAST[name] <= value < math.inf:
        raise InputError(f"{_flag(name)} must be at least {_LEAST[name]}.")
    if name == "at_false_alarms" and not all(0 < rate < 1 for rate in value):
        raise InputError("--at-false-alarms takes rates above 0 and below 1, such as 0.05.")
    if name in _MOST and value > _MOST[name]:
        raise InputError(f"{_flag(name)} must be at most {_MOST[name]}.")
    return value


def _listed(given: Any) -> tuple[list[Any], list[str]]:
    """One, a list, or a dict by name, as a list of them and of their names, which may be empty."""
    if isinstance(given, Mapping):
        return list(given.values()), list(given)
    is_one = isinstance(given, str) or callable(given) or not isinstance(given, Iterable)
    arguments = [given] if is_one else list(given)
    return arguments, [""] * len(arguments)


class Config(Generic[Options]):
    """What the call gave wins over the file. The file may also hold options of other commands."""

    def __init__(self, kind: type[Options], given: Mapping[str, Any]) -> None:
        shapes = get_type_hints(kind)
        _reject_unknown("", given, list(shapes))
        chosen = {name: value for name, value in given.items() if value is not None}
        self._file = _read_config(Path(given["config"])) if given.get("config") else {}
        # In a config file `model` is what to run, never the name for imported rows.
        merged = {
            name: value for name, value in self._file.items() if name in shapes and name != "model"
        } | chosen
        self._values = {name: _checked(name, value, shapes[name]) for name, value in merged.items()}
        self.options: Options = self._values  # type: ignore[assignment]
        self._profiles = self._file.get("models", {})
        self._target_tables: set[str] = set()

    def from_file(self, name: str) -> Any:
        return self._file.get(name)

    def require(self, name: str, given: Any) -> Any:
        if value := given or self._file.get(name):
            return value
        raise InputError(f"{_POSITIONAL.get(name) or _flag(name)} is required.")

    def targets(self, given: Models | None) -> list[ModelSpec]:
        arguments, given_names = _listed(self.require("model", given))
        shared = {
            name: self._values[name] for name in get_type_hints(SamplingOptions) if name in self._values
        }
        shared["seed"] = self._values.get("random_seed")
        specs = [
            resolve(one, shared | {"api_key_env": key}, self._profiles, name)
            for one, key, name in zip(arguments, self._keys_for(arguments), given_names, strict=True)
        ]
        self._target_tables = {spec.table for spec in specs}
        names = Counter(spec.name for spec in specs)
        specs = [
            replace(spec, name=f"{spec.name}@{spec.url}") if names[spec.name] > 1 and spec.url else spec
            for spec in specs
        ]
        if len({spec.name for spec in specs}) < len(specs):
            raise InputError(
                f"The model {names.most_common(1)[0][0]} is given twice. To ask each case again, use "
                "--repeats."
            )
        return specs

    def detectors(self, given: Detectors | None) -> list[DetectorSpec]:
        arguments, names = _listed(self.require("detector", given))
        naming = Naming(self._profiles, self._values.get("rubric"), self._values.get("precision"))
        specs = list(map(naming.detector, arguments, names, self._keys_for(arguments)))
        self._target_tables = {spec.table for spec in specs}
        return told_apart(specs)

    def _keys_for(self, arguments: Sequence[DetectorArgument]) -> list[str | None]:
        """One provider's key must not reach another, so among several models it is for NAME@URL alone."""
        key = self._values.get("api_key_env")
        keys = [key if len(arguments) == 1 or self._is_at_url(argument) else None for argument in arguments]
        if key and not any(keys):
            raise InputError(
                "--api-key-env is for NAME@URL models. For each provider, set api_key_env in a config file."
            )
        return keys

    def _is_at_url(self, argument: DetectorArgument) -> bool:
        text = self._behind_alias(argument) if isinstance(argument, str) else ""
        return is_at_url(text) and kind_of(text) not in ("tencent", "baidu")  # Their keys are their own.

    def _behind_alias(self, text: str) -> str:
        return str(self._profiles.get(text, {}).get("spec", text)).strip()

    def _detector_as_judge(self, argument: DetectorArgument) -> DetectorSpec:
        naming = Naming(self._profiles, precision=self._values.get("precision"))
        spec = naming.detector(argument, key=self._values.get("judge_api_key_env"))
        if (rubric := self._values.get("rubric", "toxicity")) != "toxicity":
            raise InputError(
                f"The detector {spec.name} only says toxic or safe, so it judges by --rubric toxicity. "
                f"The rubric {rubric} needs a chat model as --judge."
            )
        # A run stores labels, not scores, so whatever settles them is part of the judge.
        settling = {name: self._values[name] for name in ("middle", "threshold") if name in self._values}
        settings = spec.source.settings | settling | {"rules": RULES.settings["version"]}
        return replace(spec, source=replace(spec.source, settings=settings))

    def judge(self, given: DetectorArgument | None) -> ModelSpec | DetectorSpec | str | None:
        """A model, a detector, "rules", or None for the rubric's default. It shares nothing with targets."""
        argument = given or self._file.get("judge")
        if argument is None or argument == "rules":
            return argument and "rules"
        if isinstance(argument, os.PathLike) or (
            isinstance(argument, str) and is_only_detector(self._behind_alias(argument))
        ):
            return self._detector_as_judge(argument)
        spec = resolve(argument, {"api_key_env": self._values.get("judge_api_key_env")}, self._profiles)
        if spec.profile.system or spec.profile.suffix:
            if spec.table not in self._target_tables:
                raise InputError(
                    f"The judge {spec.name} cannot take `system` or `suffix`. Put those words in its rubric."
                )
            spec = replace(
                spec, profile=replace(spec.profile, system=None, suffix=None)
            )  # They are the target's.
        return spec

    def warn_of_unused_tables(self, judge: ModelSpec | DetectorSpec | str | None = None) -> None:
        used = {*self._target_tables, judge.table if isinstance(judge, ModelSpec | DetectorSpec) else ""}
        for name, table in self._profiles.items():
            if name not in used and "spec" not in table:
                log.warning(
                    "[models.%s] in the config file matches no model of this run, and is not used.", name
                )
