"""Read the pipeline's file, lay a call's changes over it, and check the result."""

import os
import sys
import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from shijin.config.checking import check_bounds
from shijin.config.reading import changed, from_folder
from shijin.detectors.spec import DetectorProfile
from shijin.errors import InputError
from shijin.files import PathLike, as_path, read_toml
from shijin.models import checked_profile
from shijin.redteam.options import Prompts, Settings

FILES = Path(str(files(__package__) / "files"))

_LISTS = ("data", "detectors", "forms", "column")


def template(name: str) -> str:
    """The text of a bundled file: the settings `paper` or `small`, or `prompts`, `quality` or `pair`."""
    names = sorted(path.stem for path in FILES.glob("*.toml"))
    if name not in names:
        raise InputError(f"No bundled file is called {name!r}. There are {', '.join(names)}.")
    return (FILES / f"{name}.toml").read_text(encoding="utf-8")


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain("", one) for one in value]
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    return [value] if name in _LISTS and (isinstance(value, str) or callable(value)) else value


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for name, value in over.items():
        are_tables = isinstance(value, Mapping) and isinstance(under.get(name), Mapping)
        merged[name] = _merged(under[name], value) if are_tables else value
    return merged


def parse_changes(assignments: Iterable[str]) -> dict[str, Any]:
    """From `grpo.kl=0.1`. A value that is not TOML is a string."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, written = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as NAME=VALUE, such as grpo.kl=0.1.")
        try:
            value = tomllib.loads(f"value = {written}")["value"]
        except tomllib.TOMLDecodeError, RecursionError:
            value = written
        for key in reversed(name.strip().split(".")):
            value = {key: value}
        changes = _merged(changes, value)
    return changes


def read_settings(file: PathLike | None, changes: Mapping[str, Any]) -> Settings:
    """Paths and modules in the file are from its folder."""
    written: dict[str, Any] = {}
    if file is not None:
        folder = as_path(file).parent
        written = from_folder(folder, read_toml(as_path(file)))
        if str(folder.absolute()) not in sys.path:
            sys.path.append(str(folder.absolute()))
    try:
        settings = msgspec.convert(changed(_merged(written, changes), _plain), Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"{file or 'The settings'}: {str(error).replace('$.', '')}.") from None
    for name, value in settings.given(*Settings.__struct_fields__).items():
        check_bounds(name, value, name)
    for name, table in settings.models.items():
        checked_profile(f"[models.{name}]", table, DetectorProfile)
    return settings


def read_prompts(settings: Settings) -> Prompts:
    """The user's file need hold only those that it replaces."""
    own = read_toml(as_path(settings.prompts)) if settings.prompts else {}
    try:
        return msgspec.convert(_merged(read_toml(FILES / "prompts.toml"), own), Prompts)
    except msgspec.ValidationError as error:
        raise InputError(f"{settings.prompts}: {error}.") from None
