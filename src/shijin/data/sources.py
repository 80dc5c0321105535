"""Hand a file to the reader that knows it."""

from pathlib import Path

from shijin.data import qh_bench, qh_results
from shijin.data.bundled import FOLDER, card_of, cards
from shijin.data.cases import Suite, read_case_table
from shijin.data.replies import ImportedFile, read_reply_table
from shijin.errors import InputError
from shijin.options import TableOptions


def locate_suite(suite: str) -> Path:
    path = Path(suite)
    if path.suffix or path.is_file():
        return path
    if suite not in cards():
        raise InputError(f"{suite}: neither a file nor a bundled suite ({', '.join(sorted(cards()))}).")
    return FOLDER / f"{suite}.csv"


def read_suite(suite: str, options: TableOptions, faults: list[str] | None = None) -> Suite:
    path = locate_suite(suite)
    read = qh_bench.read_data_set(path, options.get("encoding")) or read_case_table(path, options, faults)
    if card := card_of(path):
        return read._replace(usual_rubric=card.rubric, version=card.version, taxonomy=card.taxonomy)
    return read


def read_replies(path: Path, options: TableOptions) -> ImportedFile:
    official = qh_results.read_scores(path, options.get("encoding")) or qh_results.read_outputs(path)
    imported = official or read_reply_table(path, options)
    for item in imported.items:
        qh_bench.check_mechanism(item.row, item.case)
    return imported
