"""The last step of every command that has results: analyse, and write the report."""

import logging
import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import astuple, replace

from shijin.analysis import Results, analyse
from shijin.data.qh_bench import is_official_id
from shijin.errors import InputError
from shijin.files import PathLike, as_path
from shijin.records import fingerprint
from shijin.reporting.content.view import View
from shijin.reporting.notebook import DisplayedResults
from shijin.reporting.page import write_page
from shijin.store import Store
from shijin.version import __version__


def analysed(store: Store, options: Mapping[str, Any]) -> Results:
    """What is not given is as the run was made."""
    analysis = analyse
    if store.is_audit:  # It needs polars, which a run should not wait for.
        from shijin.analysis.audit.results import analyse_audit as analysis
    return analysis(store, store.facts("analysis") | dict(options))


def publish(
    results: Results,
    stores: Sequence[Store],
    options: Mapping[str, Any],
    tables: PathLike | None = None,
    figures: PathLike | None = None,
) -> Results:
    """Write the page, and any files for a paper. Gives the results in the form that a notebook displays."""
    options = stores[-1].facts("analysis") | dict(options)
    # A table of QH-Bench's scores names no paper, but its ids tell what its D09 and M02 stand for.
    if (ids := stores[-1].cases()) and all(map(is_official_id, ids)):
        results = replace(results, manifest=results.manifest | {"has_qh_bench_ids": True})
    no_text = options.get("no_text", False)
    repeats = 1 + max((entry.repeat for store in stores if no_text for entry in store.entries()), default=0)
    view = View(results, no_text=no_text, repeats=repeats)
    try:
        write_page(view, stores, options)
    except InputError as error:  # The figures of a read-only run can still be had.
        if view.no_text and results.page.exists():
            raise InputError(f"{error} The earlier report is still there, and may hold text.") from None
        logging.getLogger("shijin").warning("%s", error)
    if tables:
        from shijin.reporting.table_files import write_tables

        write_tables(view, as_path(tables))
    if figures:
        from shijin.reporting.figure_files import write_figures

        write_figures(view, as_path(figures))
    return DisplayedResults(*astuple(results))


def _page_file(results: Results) -> tuple[int, int] | None:
    try:
        found = results.page.stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


def conclude(
    store: Store, options: Mapping[str, Any], problems: Sequence[str] = (), *, was_idle: bool = False
) -> Results:
    """After a command that found nothing to do, the page stays if it is the very one for these results."""
    with store.snapshot():
        results = replace(analysed(store, options), problems=list(problems))
    content = fingerprint(
        [__version__, os.fsencode(store.folder.resolve()), astuple(replace(results, folder=None))]
    )
    earlier = _page_file(results)
    if was_idle and store.facts("page").get("latest") == fingerprint([content, earlier]):
        return DisplayedResults(*astuple(results))
    with store.snapshot():
        results = publish(results, [store], options)
    if (written := _page_file(results)) != earlier:
        with suppress(sqlite3.OperationalError):  # On a full disk, the next command writes the page again.
            store.save_fact("page", "latest", fingerprint([content, written]))
    return results
