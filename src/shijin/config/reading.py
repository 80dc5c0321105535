"""Read a config file. Its paths are from its own folder."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, is_typeddict

import msgspec

import shijin.options as all_options
from shijin.config.checking import reject_unknown
from shijin.detectors.naming import detector_from
from shijin.detectors.spec import DetectorProfile
from shijin.errors import InputError
from shijin.files import as_path, read_toml
from shijin.models import checked_profile

_ARGUMENTS = ("suite", "model", "judge", "out", "models", "data", "detector", "test")
_FOLDERS = ("out", "teacher")
_FILES = ("data", "test", "generated", "validation", "exclude", "lexicon", "prompts", "contexts")
_MAY_BE_BUNDLED = ("suite", "rubric")
_DETECTORS = ("detector", "detectors", "judge", "before")


def changed(table: Mapping[str, Any], change: Callable[[str, Any], Any], depth: int = 2) -> dict[str, Any]:
    """Each value of each table. What lies deeper, a model's `extra`, is the service's affair."""
    return {
        name: changed(value, change, depth - 1)
        if isinstance(value, Mapping) and depth
        else change(name, value)
        for name, value in table.items()
    }


def _is_path(name: str, path: Path) -> bool:
    """A name with no extension may be a bundled suite or rubric, or a known data set."""
    if name in _FILES:
        return bool(path.suffix) or os.path.lexists(path)
    return name in _FOLDERS or (path.is_dir() if name == "base" else bool(path.suffix))


def _from(folder: Path, aliases: Collection[str], name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_from(folder, aliases, name, one) for one in value]
    if not isinstance(value, str):
        return value
    if name in (*_FOLDERS, *_FILES, *_MAY_BE_BUNDLED, "base"):
        return str(path) if _is_path(name, path := folder / as_path(value)) else value
    is_detector = name == "spec" or (name in _DETECTORS and value not in aliases)
    return detector_from(folder, value) if is_detector else value


def from_folder(folder: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings, checked or not, with their paths made to lead from its folder."""
    models = settings["models"] if isinstance(settings.get("models"), dict) else {}
    aliases = {name for name, table in models.items() if isinstance(table, dict) and "spec" in table}
    return changed(settings, partial(_from, folder, {"rules", *aliases}))


def read_config(path: Path) -> dict[str, Any]:
    config = {name.replace("-", "_"): value for name, value in read_toml(path).items()}
    kinds = filter(is_typeddict, vars(all_options).values())
    known = [*_ARGUMENTS, *(name for kind in kinds for name in kind.__optional_keys__)]
    reject_unknown(f"{path}: ", config, known)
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
    return from_folder(path.parent, config)
