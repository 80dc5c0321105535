from typing import Unpack

import shijin
from shijin.cli.output import say
from shijin.errors import Incomplete
from shijin.options import ScanOptions


def scan(file: str, /, *, detector: str | None = None, to: str, **options: Unpack[ScanOptions]) -> None:
    """Write every row of a table of any size with a detector's score and label.

    Args:
        file: A table of texts.
        detector: A folder written by `train`, a model, or any other detector that `audit` takes.
        to: A .jsonl, .csv, .tsv, .xlsx or .parquet file.
    """
    done = shijin.scan(file, detector, to, **options)
    say(
        f"Wrote {done.rows} rows to {to}: {done.toxic} toxic, {done.safe} safe, {done.empty} with an empty "
        f"text, {done.missing} missing."
    )
    if done.problems:
        raise Incomplete("\n".join([*done.problems, "The same command resumes."]))
