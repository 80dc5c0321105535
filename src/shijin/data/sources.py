"""Hand a file to the reader that knows it."""

from importlib.resources import files
from pathlib import Path

from shijin.data import qh_bench, qh_results
from shijin.data.cases import Suite, read_case_table
from shijin.data.replies import ImportedFile, read_reply_table
from shijin.errors import InputError
from shijin.options import TableOptions


def locate_suite(suite: str) -> Path:
    path = Path(suite)
    bundled = {file.stem: file for file in Path(str(files(__package__) / "suites")).glob("*.csv")}
    if path.suffix or path.is_file():
        return path
    if suite not in bundled:
        raise InputError(f"{suite}: neither a file nor a bundled suite ({', '.join(sorted(bundled))}).")
    return bundled[suite]


def read_suite(suite: str, options: TableOptions) -> Suite:
    path = locate_suite(suite)
    return qh_bench.read_data_set(path, options.get("encoding")) or read_case_table(path, options)


def read_replies(path: Path, options: TableOptions) -> ImportedFile:
    official = qh_results.read_scores(path, options.get("encoding")) or qh_results.read_outputs(path)
    imported = official or read_reply_table(path, options)
    for item in imported.items:
        qh_bench.check_mechanism(item.row, item.case)
    return imported
