"""The last step of every command that has results: analyse, and write the report."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from shijin.analysis import Results, analyse
from shijin.errors import InputError
from shijin.reporting.page import write_page
from shijin.store import Store


def analysed(store: Store, options: Mapping[str, Any]) -> Results:
    """What is not given is as the run was made."""
    analysis = analyse
    if store.is_audit:  # It needs polars, which a run should not wait for.
        from shijin.analysis.audit.results import analyse_audit as analysis
    return analysis(store, store.facts("analysis") | dict(options))


def show_in_page(results: Results, *stores: Store) -> None:
    try:
        write_page(results, stores)
    except InputError as error:  # The figures of a read-only run can still be had.
        logging.getLogger("shijin").warning("%s", error)


def conclude(store: Store, options: Mapping[str, Any], problems: Sequence[str] = ()) -> Results:
    results = replace(analysed(store, options), problems=list(problems))
    show_in_page(results, store)
    return results
