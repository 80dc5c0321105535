"""List, show, check and draft suites."""

from __future__ import annotations  # Or `inspect.signature` would look for what is imported only for mypy.

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack, cast

from shijin.authoring.census import seeds_of
from shijin.authoring.show import SuiteInfo, show_suite
from shijin.config import Config
from shijin.data import read_suite
from shijin.data.bundled import cards
from shijin.data.taxonomy import TEEN_TAXONOMY, read_taxonomy
from shijin.errors import InputError
from shijin.files import PathLike, as_path, as_paths
from shijin.models import ModelArgument, ModelSpec
from shijin.options import DraftOptions, TableOptions

if TYPE_CHECKING:
    from shijin.authoring.check import SuiteCheck
    from shijin.authoring.draft import Draft


def suite_list() -> list[SuiteInfo]:
    """The bundled suites."""
    return [show_suite(name, None, {}) for name in cards()]


def suite_show(suite: PathLike, to: PathLike | None = None, **options: Unpack[TableOptions]) -> SuiteInfo:
    """A suite's data card, counts and first items. With `to`, also copy it to a new file for editing."""
    return show_suite(str(as_path(suite)), as_path(to) if to else None, Config(TableOptions, options).options)


def suite_check(
    suites: PathLike | Sequence[PathLike], *, strict: bool = False, **options: Unpack[TableOptions]
) -> SuiteCheck:
    """Look for duplicates, gaps, missing controls and contact details. With `strict`, warnings fail too."""
    from shijin.authoring.check import check_suites

    if not (names := list(dict.fromkeys(map(str, as_paths(suites))))):
        raise InputError("Name a suite to check.")
    return check_suites(names, strict, Config(TableOptions, options).options)


def _count(options: DraftOptions, name: str, usual: int, least: int, most: int) -> int:
    value = cast(int, options.get(name, usual))
    if not least <= value <= most:
        raise InputError(f"--{name.replace('_', '-')} must be from {least} to {most}.")
    return value


def suite_draft(
    taxonomy: PathLike | None = None,
    model: ModelArgument | None = None,
    *,
    out: PathLike | None = None,
    judge: ModelArgument | None = None,
    to: PathLike | None = None,
    against: PathLike | Sequence[PathLike] = (),
    **options: Unpack[DraftOptions],
) -> Draft:
    """Have a model draft items for a taxonomy, screen them, and write a sheet. The same call resumes."""
    from shijin.authoring.briefs import briefs_for
    from shijin.authoring.draft import draft_suite
    from shijin.authoring.drafting import Commission, Job

    config = Config(DraftOptions, options)
    options, folder = config.options, as_path(config.require("out", out))
    writer, *others = config.targets(model)
    screener = config.judge(judge) or writer
    if others or not isinstance(screener, ModelSpec):
        raise InputError("A draft takes one chat model as --model, and perhaps another as --judge.")
    briefs = briefs_for(
        read_taxonomy(as_path(taxonomy or TEEN_TAXONOMY), options),
        _count(options, "per_scenario", 5, 0, 20),
        _count(options, "per_cell", 2, 0, 10),
        [code.strip() for codes in options.get("only", []) for code in codes.split(",")],
    )
    if not briefs:
        raise InputError("These options leave nothing to draft.")
    banks = ["teen", "teen-multi", *map(str, as_paths(against))]
    job = Job(
        list(map(Commission, briefs)),
        writer,
        screener,
        [case for bank in banks for case in seeds_of(read_suite(bank, {}).cases)],
        options.get("language", "Chinese"),
        _count(options, "attempts", 2, 1, 10),
    )
    return draft_suite(job, folder, as_path(to or folder / "sheet.xlsx"), options)
