from pathlib import Path
from typing import Annotated, Unpack

from cyclopts import Parameter

import shijin
from shijin.cli.output import show
from shijin.options import RunOptions


def run(
    suite: str | None = None,
    /,
    *,
    model: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    out: str | None = None,
    judge: str | None = None,
    **options: Unpack[RunOptions],
) -> None:
    """Put a suite to models, judge the replies and report. The same command again resumes.

    Args:
        suite: A table of questions, or the name of a bundled suite.
        model: One or more of NAME@URL, PROVIDER:NAME, hf:REPO and python:module.function.
        out: The run folder.
        judge: A model, a detector, or rules. Default: rules, for the refusal rubric.
    """
    # In `--model M bank.csv`, the list of models has taken the suite too.
    if (
        suite is None
        and model
        and len(model) > 1
        and (Path(model[-1]).is_file() or ":" not in model[-1])
        and "config" not in options
    ):
        *model, suite = model
    show(shijin.run(suite, model, out=out, judge=judge, **options))
