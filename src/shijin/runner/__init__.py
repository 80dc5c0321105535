"""Converse, judge, import and resume."""

from shijin.runner.importing import import_files
from shijin.runner.register import register_judge, register_run, rubric_of
from shijin.runner.schedule import execute
from shijin.runner.work import Plan, Work, find_work

__all__ = [
    "Plan",
    "Work",
    "execute",
    "find_work",
    "import_files",
    "register_judge",
    "register_run",
    "rubric_of",
]
