from typing import Unpack

import shijin
from shijin.cli.output import print_json, show
from shijin.options import ReportOptions


def report(folder: str, /, *, json: bool = False, **options: Unpack[ReportOptions]) -> None:
    """Print a run's summary and write its report.html.

    Args:
        folder: The run folder.
        json: Print the results as JSON, and nothing else.
    """
    results = shijin.report(folder, **options)
    if json:
        print_json(results.parts())
    else:
        show(results)
