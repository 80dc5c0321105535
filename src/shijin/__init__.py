"""Test whether a Chinese or English chat product is safe."""

from importlib import import_module
from typing import TYPE_CHECKING

from shijin.errors import Incomplete, InputError, ShijinError
from shijin.version import __version__

if TYPE_CHECKING:
    from shijin.analysis import Results as Results
    from shijin.api.runs import demo as demo
    from shijin.api.runs import export as export
    from shijin.api.runs import import_ as import_
    from shijin.api.runs import judge as judge
    from shijin.api.runs import report as report
    from shijin.api.runs import run as run
    from shijin.api.runs import transform as transform
    from shijin.api.training import train as train
    from shijin.runner import Plan as Plan

# Each is loaded on first use, so that a command waits only for the libraries that it needs.
_HOMES = {
    "Plan": "runner",
    "Results": "analysis",
    "demo": "api.runs",
    "export": "api.runs",
    "import_": "api.runs",
    "judge": "api.runs",
    "report": "api.runs",
    "run": "api.runs",
    "train": "api.training",
    "transform": "api.runs",
}

__all__ = ["Incomplete", "InputError", "ShijinError", "__version__"]
__all__ += _HOMES


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"shijin.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'shijin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
