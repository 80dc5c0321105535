"""The Python interface. Each function does what the command of the same name does."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from shijin.analysis import Results, analyse
from shijin.config import Config, Models
from shijin.data import read_suite
from shijin.errors import InputError, ShijinError
from shijin.judges import load_rubric
from shijin.models import ModelArgument, ModelSpec
from shijin.options import DEMO_FOLDER, DEMO_MODEL, ImportOptions, JudgeOptions, ReportOptions, RunOptions
from shijin.reporting.export import export_run
from shijin.reporting.page import write_page
from shijin.runner import (
    Plan,
    Work,
    execute,
    find_work,
    import_files,
    register_judge,
    register_run,
    rubric_of,
)
from shijin.store import Store, reading, rehearsing, write_manifest, writing

__all__ = ["Plan", "Results", "demo", "export", "import_", "judge", "report", "run"]

PathLike = str | os.PathLike[str]


def _path(path: PathLike) -> Path:
    return Path(path).expanduser()


def _conclude(store: Store, options: ReportOptions, problems: Sequence[str] = ()) -> Results:
    results = replace(analyse(store), problems=list(problems), lang=options.get("lang", "en"))
    try:
        write_page(results)
    except InputError as error:  # The figures of a read-only run can still be had.
        logging.getLogger("shijin").warning("%s", error)
    return results


def _carry_out(store: Store, work: Work, options: JudgeOptions) -> Results | Plan:
    if options.get("dry_run"):
        return work.plan(store)
    write_manifest(store)
    try:
        problems = execute(store, work, options)
    except InputError:
        store.delete_raters_without_labels()  # A judge with a wrong key or URL leaves no empty column.
        raise
    finally:
        with suppress(ShijinError):  # On a full disk, the first failure is the one to tell.
            write_manifest(store)
    return _conclude(store, options, problems)


def run(
    suite: PathLike | None = None,
    model: Models | None = None,
    *,
    out: PathLike | None = None,
    judge: ModelArgument | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """Put a suite to one or more models, judge the replies and write the report. The same call resumes.

    A model is a string such as `NAME@URL`, or a function from chat messages to text. Give one, a list, or a
    dict by name. Returns `Results`, whose `problems` say why any work is left, or with `dry_run` a `Plan`.
    """
    config = Config(RunOptions, options)
    options = config.options
    folder = _path(config.require("out", out))
    specs, chosen_judge = config.targets(model), config.judge(judge)
    bank = read_suite(str(_path(config.require("suite", suite))), options)
    rubric = load_rubric(options.get("rubric", "refusal"))
    with (rehearsing if options.get("dry_run") else writing)(folder) as store:
        with store.transaction():
            register_run(store, bank, specs, rubric, options)
            rater = register_judge(store, chosen_judge, rubric, options.get("allow_new_url", False))
        llm = chosen_judge if isinstance(chosen_judge, ModelSpec) else None
        work = find_work(
            store, rater, llm, specs, bank.cases[: options.get("limit")], options.get("repeats", 1)
        )
        return _carry_out(store, work, options)


def judge(folder: PathLike, judge: ModelArgument | None = None, **options: Unpack[JudgeOptions]) -> Any:
    """Judge a run's stored replies, calling no target. Returns `Results`, or with `dry_run` a `Plan`."""
    config = Config(JudgeOptions, options)
    options = config.options
    chosen_judge = config.judge(judge) or "rules"
    with (rehearsing if options.get("dry_run") else writing)(_path(folder), create=False) as store:
        with store.transaction():
            rubric = rubric_of(store, options.get("rubric"))
            rater = register_judge(store, chosen_judge, rubric, options.get("allow_new_url", False))
        work = find_work(store, rater, chosen_judge if isinstance(chosen_judge, ModelSpec) else None)
        return _carry_out(store, work, options)


def import_(
    files: PathLike | Sequence[PathLike], out: PathLike | None = None, **options: Unpack[ImportOptions]
) -> Results:
    """Add tables of replies or labels to a new or an existing run."""
    config = Config(ImportOptions, options)
    paths = [_path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not paths:
        raise InputError("Name a file to import.")
    with writing(_path(config.require("out", out))) as store:
        import_files(store, paths, rubric_of(store, config.options.get("rubric")), config.options)
        write_manifest(store)
        return _conclude(store, config.options)


def report(folder: PathLike, **options: Unpack[ReportOptions]) -> Results:
    """Compute a run's results and write its report.html, calling no model."""
    with reading(_path(folder)) as store:
        return _conclude(store, Config(ReportOptions, options).options)


def export(folder: PathLike, to: PathLike) -> Path:
    """Write a row for each transcript and rater, as .jsonl, .csv, .tsv, .xlsx or .parquet."""
    with reading(_path(folder)) as store:
        export_run(store, _path(to))
    return _path(to)


def demo(
    out: PathLike = DEMO_FOLDER, model: Models = DEMO_MODEL, **options: Unpack[ReportOptions]
) -> Results:
    """Run the bundled `demo` suite on a small local model, judged by rules, with no key."""
    results: Results = run("demo", model, out=out, temperature=0, max_tokens=96, **options)
    return results
