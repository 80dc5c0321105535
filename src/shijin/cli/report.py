from typing import Unpack

import shijin
from shijin.cli.output import print_json, show
from shijin.options import ReportOptions


def report(
    folder: str,
    /,
    *,
    json: bool = False,
    tables: str | None = None,
    figures: str | None = None,
    **options: Unpack[ReportOptions],
) -> None:
    """Print a run's summary and write its report.html.

    Args:
        folder: The run folder.
        json: Print the results as JSON, and nothing else.
        tables: Also write each table into this folder, as Markdown, CSV and LaTeX.
        figures: Also write each figure into this folder, as SVG and PNG.
    """
    results = shijin.report(folder, tables=tables, figures=figures, **options)
    if json:
        print_json(results.parts())
    else:
        show(results)
