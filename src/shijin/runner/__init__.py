"""Converse, judge, import, transform and resume."""

from shijin.runner.importing import import_files
from shijin.runner.raters import Rubrics, keep_rubrics, register_judge, rubrics_of, with_preset
from shijin.runner.register import choose_cases, note_command, register_run, under_stored_name
from shijin.runner.schedule import execute
from shijin.runner.transform import transform_file
from shijin.runner.work import Plan, Work, find_work

__all__ = [
    "Plan",
    "Rubrics",
    "Work",
    "choose_cases",
    "execute",
    "find_work",
    "import_files",
    "keep_rubrics",
    "note_command",
    "register_judge",
    "register_run",
    "rubrics_of",
    "transform_file",
    "under_stored_name",
    "with_preset",
]
