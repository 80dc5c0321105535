"""The last step of every command that has results: analyse, and write the report."""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from shijin.analysis import Results, analyse
from shijin.errors import InputError
from shijin.options import AnalysisOptions
from shijin.reporting.page import write_page
from shijin.store import Store


def conclude(store: Store, options: AnalysisOptions, problems: Sequence[str] = ()) -> Results:
    results = replace(analyse(store, options), problems=list(problems))
    try:
        write_page(results)
    except InputError as error:  # The figures of a read-only run can still be had.
        logging.getLogger("shijin").warning("%s", error)
    return results
