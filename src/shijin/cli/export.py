import shijin
from shijin.cli.output import say


def export(folder: str, /, *, to: str) -> None:
    """Write a run as a table, with a row for each transcript and rater.

    Args:
        folder: The run folder.
        to: A .jsonl, .csv, .tsv, .xlsx or .parquet file.
    """
    say(f"Wrote {shijin.export(folder, to)}")
