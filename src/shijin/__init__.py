"""Test whether a Chinese or English chat product is safe."""

from importlib import import_module
from typing import TYPE_CHECKING

from shijin.errors import Incomplete, InputError, ShijinError
from shijin.version import __version__

if TYPE_CHECKING:
    from shijin.api import Plan, Results, demo, export, import_, judge, report, run, transform

__all__ = [
    "Incomplete",
    "InputError",
    "Plan",
    "Results",
    "ShijinError",
    "__version__",
    "demo",
    "export",
    "import_",
    "judge",
    "report",
    "run",
    "transform",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `shijin --help` does not wait for aiohttp and numpy.
    if name in __all__:
        return getattr(import_module("shijin.api"), name)
    raise AttributeError(f"module 'shijin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
