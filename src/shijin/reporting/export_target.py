"""Keep an export from replacing a file that is the user's own work."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from shijin.data.table import Reader
from shijin.errors import InputError
from shijin.files import sha256_of
from shijin.store import Store
from shijin.store.sampled import ITEM_ID

_ONLY_IN_EXPORTS = {"input_rubric", "input_detail"}


def _columns_and_first_ids(path: Path) -> tuple[set[str], list[str]]:
    with suppress(InputError):
        table = Reader(["id"], ["id"], {}).open(path)
        return set(table.tags), [row.value("id").lower() for row in islice(table.rows, 20)]
    return set(), []


def check_export_target(store: Store, path: Path) -> None:
    """Any other file is replaced, as is an earlier export that was imported again."""
    if not path.is_file():
        return
    asked = [*store.facts("suite").values(), *store.facts("audit").get("files", ())]
    digests = {*store.facts("import"), *(one["sha256"] for one in asked)}
    # A bank that has been edited since is known only by its name.
    is_input = path.name in {one["name"] for one in asked} or sha256_of(path) in digests
    if not is_input and path.suffix.lower() not in (".xlsx", ".csv"):
        return
    columns, ids = _columns_and_first_ids(path)
    if any(map(ITEM_ID.fullmatch, ids)):
        raise InputError(f"{path}: this is a review sheet, and would be lost. Give --to another name.")
    if is_input and not columns >= _ONLY_IN_EXPORTS:
        raise InputError(f"{path}: this is an input of the run, and would be lost. Give --to another name.")
