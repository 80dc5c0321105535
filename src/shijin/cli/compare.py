from typing import Unpack

import shijin
from shijin.cli.output import print_json, show
from shijin.options import CompareOptions


def compare(
    first: str, second: str | None = None, /, *, json: bool = False, **options: Unpack[CompareOptions]
) -> None:
    """Show what changed between two runs or two models, case by case.

    Args:
        first: The baseline: a run's folder, or DIR:MODEL. Alone, its first model is the baseline.
        second: The run, or DIR:MODEL, to compare with it.
        json: Print the results as JSON, and nothing else.
    """
    results = shijin.compare(first, second, **options)
    if json:
        print_json(results.parts())
    else:
        show(results)
