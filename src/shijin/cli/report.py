import sys
from typing import Unpack

import shijin
from shijin.cli.output import show
from shijin.options import ReportOptions


def report(folder: str, /, *, json: bool = False, **options: Unpack[ReportOptions]) -> None:
    """Print a run's summary and write its report.html.

    Args:
        folder: The run folder.
        json: Print the results as JSON, and nothing else.
    """
    results = shijin.report(folder, **options)
    if json:
        sys.stdout.buffer.write(results.to_json() + b"\n")
        sys.stdout.buffer.flush()
    else:
        show(results)
