"""From what the user typed to a detector's name, kind and settings. No model is loaded or called yet."""

import inspect
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from shijin.detectors.sources import (
    chat_spec,
    classifier_spec,
    function_spec,
    keywords_spec,
    saved_spec,
    service_spec,
)
from shijin.detectors.spec import GUARDS, IN_PROCESS, SERVICES, DetectorProfile, DetectorSpec, Kind
from shijin.errors import InputError
from shijin.files import as_path
from shijin.models import ModelArgument, checked_profile, is_at_url
from shijin.models.function import import_function
from shijin.models.providers import providers
from shijin.models.spec import Profile, Profiles, spelled, table_for, without_url

DetectorArgument = ModelArgument | os.PathLike[str]

KINDS = (
    "a folder written by `shijin train`, keywords:FILE, classifier:REPO_OR_DIR, python:module.function, "
    "qwen3guard:MODEL, llamaguard:MODEL, openai-moderation, tencent, baidu, or a chat model such as NAME@URL"
)
_CHAT_SETTINGS = set(Profile.__struct_fields__) - {"system", "suffix"}
_SETTINGS: dict[str, set[str]] = {
    "saved": {"threshold", "precision"},
    "classifier": {"threshold", "precision"},
    "keywords": set(),
    "python": {"threshold", "batch_size"},
    "openai-moderation": {"threshold", "api_key_env", "batch_size", "extra"},
    "tencent": {"api_key_env", "secret_env", "policy", "region", "extra"},
    "baidu": {"api_key_env", "secret_env", "policy", "extra"},
}
_ON_DISK = {"saved": saved_spec, "keywords": keywords_spec}


def kind_of(text: str) -> Kind:
    """By spelling alone, so `python:` may yet be a chat model, and a folder may not exist."""
    prefix, colon, _ = text.partition(":")
    if without_url(text) in SERVICES:
        return cast(Kind, without_url(text))
    if colon and prefix in ("keywords", "classifier", "python", *GUARDS):
        return cast(Kind, prefix)
    is_model = is_at_url(text) or "://" in text or (colon and prefix in ("hf", *providers()))
    return "llm" if is_model else "saved"


def _target(kind: Kind, text: str, folder: Path = Path()) -> tuple[str, tuple[str, ...]]:
    """And the labels of `classifier:NAME#LABEL,LABEL`, unless the # is in the name of a folder."""
    target = text if kind in ("saved", "llm", *SERVICES) else text.partition(":")[2]
    if kind != "classifier" or "#" not in target or (folder / as_path(target)).is_dir():
        return target, ()
    target, _, labels = target.rpartition("#")
    return target, tuple(filter(None, map(str.strip, labels.split(","))))


def detector_from(folder: Path, text: str) -> str:
    """Read the path in a config file's detector, if it has one, as being from that file's folder."""
    kind = kind_of(text)
    target, _ = _target(kind, text, folder)
    if kind not in IN_PROCESS or not target:
        return text
    path, prefix = (folder / as_path(target)).absolute(), "" if kind == "saved" else f"{kind}:"
    is_path = kind == "keywords" or path.is_dir()
    return f"{prefix}{path}{text.removeprefix(prefix + target)}" if is_path else text


def is_only_detector(text: str) -> bool:
    """As a judge, a function is a chat model, and a mistyped `PROVIDER:NAME` is told so."""
    kind = kind_of(text)
    if kind == "saved":
        return as_path(text).is_dir() or not (":" in text or "@" in text or text in providers())
    return kind not in ("llm", "python")


def first_parameter(function: Callable[..., Any]) -> str:
    try:
        return next(iter(inspect.signature(function).parameters), "")
    except ValueError:
        return ""


class Naming(NamedTuple):
    """What a command's detectors share."""

    profiles: Profiles
    rubric: str | None = None
    precision: str | None = None

    def detector(self, argument: DetectorArgument, name: str = "", key: str | None = None) -> DetectorSpec:
        if not (isinstance(argument, str | os.PathLike) or callable(argument)):
            raise InputError(f"{type(argument).__name__} is not a detector. A detector is {KINDS}.")
        given, function = spelled(os.fspath(argument) if isinstance(argument, os.PathLike) else argument)
        table = table_for(given, name, self.profiles)
        text = self.profiles.get(table, {}).get("spec") or given
        kind = "saved" if isinstance(argument, os.PathLike) else kind_of(text)
        target, labels = _target(kind, text)
        if argument == "rules":
            raise InputError(f"`rules` judges refusals only, not toxicity. A detector is {KINDS}.")
        if not target or (kind == "saved" and not as_path(target).is_dir()):
            raise InputError(f"{text}: no such folder or detector. A detector is {KINDS}.")
        called = function or (import_function(target) if kind == "python" else None)
        if called and first_parameter(called) == "messages":
            kind, target = "llm", text
        profile = self._profile(kind, table, key)
        if kind in _ON_DISK:
            spec = _ON_DISK[kind](target, profile)
        elif kind == "classifier":
            spec = classifier_spec(target, labels, profile)
        elif kind == "python" and called:
            spec = function_spec(text, called, not function, profile)
        elif kind in SERVICES:
            spec = service_spec(kind, text, profile)
        else:
            spec = chat_spec(kind, function or target, profile, self.rubric)
        return replace(spec, name=name or (given if profile.spec else spec.name), table=table)

    def _profile(self, kind: Kind, table: str, key: str | None) -> DetectorProfile:
        own = self.profiles.get(table, {})
        allowed = _SETTINGS.get(kind, _CHAT_SETTINGS) | {"spec"}
        if odd := sorted(own.keys() - allowed):
            raise InputError(
                f"[models.{table}] in the config file: this kind of detector takes no `{odd[0]}`. "
                f"Its settings are {', '.join(sorted(allowed))}."
            )
        return checked_profile(
            table, {"api_key_env": key, "precision": self.precision, **own}, DetectorProfile
        )


def _longer_name(spec: DetectorSpec) -> str:
    if spec.source.url:
        return f"{spec.name}@{spec.source.url}"
    if spec.kind in ("keywords", "classifier"):
        return f"{spec.kind}:{spec.target}"
    return str(spec.folder or spec.name)


def told_apart(specs: Sequence[DetectorSpec]) -> list[DetectorSpec]:
    """Give namesakes longer names, and refuse the same detector twice."""
    names, seen = Counter(spec.name for spec in specs), Counter[str]()
    named: list[DetectorSpec] = []
    for index, spec in enumerate(specs):
        for other in specs[:index]:
            functions = [one.function or (one.model and one.model.function) for one in (spec, other)]
            if spec.source == other.source and functions[0] == functions[1]:
                twice = spec.name if spec.name == other.name else f"{other.name}, also named {spec.name},"
                raise InputError(f"The detector {twice} is given twice.")
        name = _longer_name(spec) if names[spec.name] > 1 else spec.name
        seen[name] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        named.append(replace(spec, name=name, model=spec.model and replace(spec.model, name=name)))
    return named
