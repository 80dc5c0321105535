"""A call's options merged with its config file, and the models and detectors that they name."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_type_hints

from msgspec.structs import replace

from shijin.config.checking import checked_option, flag, reject_unknown
from shijin.config.reading import read_config
from shijin.detectors.naming import (
    DetectorArgument,
    Naming,
    is_only_detector,
    kind_of,
    told_apart,
)
from shijin.detectors.spec import DetectorSpec
from shijin.errors import InputError
from shijin.judges import RULES
from shijin.models import ModelArgument, ModelSpec, is_at_url, resolve
from shijin.options import SamplingOptions

log = logging.getLogger("shijin")

Models = ModelArgument | Sequence[ModelArgument] | Mapping[str, ModelArgument]
Detectors = DetectorArgument | Sequence[DetectorArgument] | Mapping[str, DetectorArgument]

_POSITIONAL = {"suite": "A suite", "data": "A file of labelled texts"}


def _listed(given: Any) -> tuple[list[Any], list[str]]:
    """One, a list, or a dict by name, as a list of them and of their names, which may be empty."""
    if isinstance(given, Mapping):
        return list(given.values()), list(given)
    is_one = isinstance(given, str) or callable(given) or not isinstance(given, Iterable)
    arguments = [given] if is_one else list(given)
    return arguments, [""] * len(arguments)


class Config[Options]:
    """What the call gave wins over the file. The file may also hold options of other commands."""

    def __init__(self, kind: type[Options], given: Mapping[str, Any]) -> None:
        shapes = get_type_hints(kind)
        reject_unknown("", given, list(shapes))
        chosen = {name: value for name, value in given.items() if value is not None}
        self._file = read_config(Path(given["config"])) if given.get("config") else {}
        # In a config file `model` is what to run, never the name for imported rows.
        merged = {
            name: value for name, value in self._file.items() if name in shapes and name != "model"
        } | chosen
        self._values = {name: checked_option(name, value, shapes[name]) for name, value in merged.items()}
        self.options: Options = self._values  # type: ignore[assignment]
        self._profiles = self._file.get("models", {})
        self._target_tables: set[str] = set()

    def from_file(self, name: str) -> Any:
        return self._file.get(name)

    def require(self, name: str, given: Any) -> Any:
        if hasattr(given, "columns"):  # A data frame has no truth value. It is refused where it is read.
            return given
        if value := given or self._file.get(name):
            return value
        raise InputError(f"{_POSITIONAL.get(name) or flag(name)} is required.")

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
        specs = list(map(naming.detector, arguments, names, self._keys_for(arguments), strict=True))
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
