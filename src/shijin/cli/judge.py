from typing import Unpack

import shijin
from shijin.cli.output import show
from shijin.options import JudgeOptions


def judge(folder: str, /, *, judge: str | None = None, **options: Unpack[JudgeOptions]) -> None:
    """Judge a run's stored replies, calling no target.

    Args:
        folder: The run folder.
        judge: A model, a detector, or rules. Default: rules.
    """
    show(shijin.judge(folder, judge, **options))
