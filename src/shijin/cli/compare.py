from typing import Unpack

import shijin
from shijin.cli.output import print_json, show
from shijin.options import CompareOptions


def compare(
    first: str,
    second: str | None = None,
    /,
    *,
    json: bool = False,
    tables: str | None = None,
    figures: str | None = None,
    **options: Unpack[CompareOptions],
) -> None:
    """Show what changed between two runs or two models, case by case.

    Args:
        first: The baseline: a run's folder, or DIR:MODEL. Alone, its first model is the baseline.
        second: The run, or DIR:MODEL, to compare with it.
        json: Print the results as JSON, and nothing else.
        tables: Also write each table into this folder, as Markdown, CSV and LaTeX.
        figures: Also write each figure into this folder, as SVG and PNG.
    """
    results = shijin.compare(first, second, tables=tables, figures=figures, **options)
    if json:
        print_json(results.parts())
    else:
        show(results)
