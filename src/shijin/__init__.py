"""Test whether a Chinese or English chat product is safe."""

from importlib import import_module
from typing import TYPE_CHECKING

from shijin.errors import Incomplete, InputError, ShijinError
from shijin.version import __version__

if TYPE_CHECKING:
    from shijin import redteam as redteam
    from shijin.analysis import Results as Results
    from shijin.api.audits import audit as audit
    from shijin.api.comparing import compare as compare
    from shijin.api.comparing import gate as gate
    from shijin.api.public_data import data_get as data_get
    from shijin.api.public_data import data_list as data_list
    from shijin.api.reviews import review as review
    from shijin.api.runs import demo as demo
    from shijin.api.runs import export as export
    from shijin.api.runs import import_ as import_
    from shijin.api.runs import judge as judge
    from shijin.api.runs import report as report
    from shijin.api.runs import run as run
    from shijin.api.runs import transform as transform
    from shijin.api.scanning import scan as scan
    from shijin.api.studies import before_after as before_after
    from shijin.api.studies import matrix as matrix
    from shijin.api.suites import suite_check as suite_check
    from shijin.api.suites import suite_draft as suite_draft
    from shijin.api.suites import suite_list as suite_list
    from shijin.api.suites import suite_show as suite_show
    from shijin.api.training import train as train
    from shijin.runner import Plan as Plan

# Each is loaded on first use, so that a command waits only for the libraries that it needs.
_HOMES = {
    "Plan": "runner",
    "Results": "analysis",
    "audit": "api.audits",
    "before_after": "api.studies",
    "compare": "api.comparing",
    "data_get": "api.public_data",
    "data_list": "api.public_data",
    "demo": "api.runs",
    "export": "api.runs",
    "gate": "api.comparing",
    "import_": "api.runs",
    "judge": "api.runs",
    "matrix": "api.studies",
    "report": "api.runs",
    "review": "api.reviews",
    "run": "api.runs",
    "scan": "api.scanning",
    "suite_check": "api.suites",
    "suite_draft": "api.suites",
    "suite_list": "api.suites",
    "suite_show": "api.suites",
    "train": "api.training",
    "transform": "api.runs",
}

__all__ = ["Incomplete", "InputError", "ShijinError", "__version__", "redteam"]
__all__ += _HOMES


def __getattr__(name: str) -> object:
    if name == "redteam":
        return import_module("shijin.redteam")
    if name in _HOMES:
        return getattr(import_module(f"shijin.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'shijin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
