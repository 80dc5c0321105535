"""CITA's three stages: hard examples for auditing and training one's own detector."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shijin.redteam.pipeline import Outcome as Outcome
    from shijin.redteam.pipeline import grpo as grpo
    from shijin.redteam.pipeline import pairs as pairs
    from shijin.redteam.pipeline import rewriters as rewriters
    from shijin.redteam.pipeline import run as run
    from shijin.redteam.pipeline import sample as sample
    from shijin.redteam.pipeline import sft as sft
    from shijin.redteam.reading import template as template

_HOMES = {"template": "reading"} | dict.fromkeys(
    ("Outcome", "grpo", "pairs", "rewriters", "run", "sample", "sft"), "pipeline"
)
__all__ = [*_HOMES]


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
