"""The papers' settings, from presets.toml."""

from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from shijin.files import bundled_toml


class Bootstrap(Struct, frozen=True):
    draws: int
    seed: int


class Paper(Struct, frozen=True):
    title: str
    judge: str
    cases: dict[str, int]


class Preset(Struct, frozen=True, forbid_unknown_fields=True):
    rubric: str | None = None
    forms: list[str] = []
    sampling: dict[str, Any] = {}
    judge: dict[str, Any] = msgspec.field(default_factory=lambda: {"temperature": 0.0})
    second_judge: dict[str, Any] | None = None
    bootstrap: Bootstrap | None = None
    paper: Paper | None = None


@cache
def preset(name: str | None) -> Preset:
    """With no name, or `none`, shijin's own defaults."""
    return msgspec.convert(bundled_toml(__package__, "presets.toml").get(name or "none", {}), Preset)
