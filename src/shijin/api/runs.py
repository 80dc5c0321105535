"""Runs: converse, judge, import, report and export."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from shijin.analysis import Results
from shijin.api.conclude import analysed, conclude, publish
from shijin.config import Config, Models
from shijin.data import disguiser_for, locate_suite, read_suite
from shijin.data.writers import refuse_to_replace
from shijin.detectors.naming import DetectorArgument
from shijin.detectors.spec import DetectorSpec
from shijin.errors import InputError, ShijinError
from shijin.files import PathLike, as_path, as_paths
from shijin.judges import load_rubric
from shijin.models import ModelSpec
from shijin.options import (
    DEMO_FOLDER,
    DEMO_MODEL,
    AnalysisOptions,
    ImportOptions,
    JudgeOptions,
    ReportOptions,
    RunOptions,
    TransformOptions,
)
from shijin.presets import preset
from shijin.records import Rater
from shijin.reporting.export import export_run
from shijin.reporting.export_target import check_export_target
from shijin.runner import (
    Plan,
    Rubrics,
    Work,
    choose_cases,
    execute,
    find_work,
    import_files,
    keep_rubrics,
    note_command,
    register_judge,
    register_run,
    rubrics_of,
    transform_file,
    under_stored_name,
    with_preset,
)
from shijin.store import Store, reading, rehearsing, write_manifest, writing
from shijin.text.forms import parse_forms


def _enter_judge(
    store: Store, judge: ModelSpec | DetectorSpec | str | None, rubrics: Rubrics, options: JudgeOptions
) -> tuple[tuple[int, Rater], ModelSpec | DetectorSpec | None]:
    note_command(store, options)
    store.delete_raters_without_labels()
    judge = with_preset(store, judge) if isinstance(judge, ModelSpec) else judge
    rater = register_judge(store, judge, rubrics, options.get("allow_new_url", False))
    return rater, None if isinstance(judge, str) else judge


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
    return conclude(store, options, problems, was_idle=not (work.to_judge or any(work.to_ask.values())))


def run(
    suite: PathLike | None = None,
    model: Models | None = None,
    *,
    out: PathLike | None = None,
    judge: DetectorArgument | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """Put a suite to one or more models, judge the replies and write the report. The same call resumes.

    A model is a string such as `NAME@URL`, or a function from chat messages to text. Give one, a list, or a
    dict by name. Returns `Results`, whose `problems` say why any work is left, or with `dry_run` a `Plan`.
    """
    config = Config(RunOptions, options)
    options = config.options
    folder = as_path(config.require("out", out))
    targets, chosen_judge = config.targets(model), config.judge(judge)
    config.warn_of_unused_tables(chosen_judge)
    bank = read_suite(str(as_path(config.require("suite", suite))), options)
    named_rubric = load_rubric(options["rubric"]) if "rubric" in options else bank.rubric
    with (rehearsing if options.get("dry_run") else writing)(folder) as store:
        paper = preset(options.get("preset") or store.facts("analysis").get("preset"))
        specs = [under_stored_name(store, replace(spec, preferred=paper.sampling)) for spec in targets]
        cases = choose_cases(bank, paper.forms, options)
        rubric = named_rubric or load_rubric(paper.rubric or preset(bank.paper).rubric or bank.usual_rubric)
        rubrics: Rubrics = {case.track: rubric for case in cases}
        with store.transaction():
            register_run(store, bank, cases, specs, options)
            keep_rubrics(store, rubrics)
            rater, to_open = _enter_judge(store, chosen_judge, rubrics, options)
        work = find_work(store, rater, to_open, specs, cases, options.get("repeats", 1))
        return _carry_out(store, work, options)


def judge(folder: PathLike, judge: DetectorArgument | None = None, **options: Unpack[JudgeOptions]) -> Any:
    """Judge a run's stored replies, calling no target. Returns `Results`, or with `dry_run` a `Plan`."""
    config = Config(JudgeOptions, options)
    options = config.options
    chosen_judge = config.judge(judge) or "rules"
    with (rehearsing if options.get("dry_run") else writing)(as_path(folder), create=False) as store:
        with store.transaction():
            rater, to_open = _enter_judge(
                store, chosen_judge, rubrics_of(store, options.get("rubric")), options
            )
        return _carry_out(store, find_work(store, rater, to_open), options)


def import_(
    files: PathLike | Sequence[PathLike], out: PathLike | None = None, **options: Unpack[ImportOptions]
) -> Results:
    """Add tables of replies or labels to a new or an existing run."""
    config = Config(ImportOptions, options)
    paths = as_paths(files)
    if not paths:
        raise InputError("Name a file to import.")
    with writing(as_path(config.require("out", out))) as store:
        import_files(store, paths, config.options)
        write_manifest(store)
        return conclude(store, config.options)


def report(
    folder: PathLike,
    *,
    tables: PathLike | None = None,
    figures: PathLike | None = None,
    **options: Unpack[ReportOptions],
) -> Results:
    """Compute a run's results and write its report.html, calling no model.

    The folder `tables` gets each table as Markdown, CSV and LaTeX, and `figures` each figure as SVG and PNG.
    """
    options = Config(ReportOptions, options).options
    with reading(as_path(folder)) as store:
        return publish(analysed(store, options), [store], options, tables, figures)


def export(folder: PathLike, to: PathLike) -> Path:
    """Write a row for each transcript and rater, as .jsonl, .csv, .tsv, .xlsx or .parquet."""
    with reading(as_path(folder)) as store:
        check_export_target(store, as_path(to))
        if store.is_audit:
            from shijin.reporting.audit_export import export_audit

            export_audit(store, as_path(to))
        else:
            export_run(store, as_path(to))
    return as_path(to)


def transform(
    file: PathLike, forms: str | Sequence[str], to: PathLike, **options: Unpack[TransformOptions]
) -> tuple[int, int]:
    """Write each text of a table in several forms. Returns the rows written, and how many are unchanged."""
    options = Config(TransformOptions, options).options
    names = parse_forms([forms] if isinstance(forms, str) else forms)
    if "lexicon" in options:
        refuse_to_replace(as_path(options["lexicon"]), as_path(to))
    return transform_file(
        locate_suite(str(as_path(file))), as_path(to), names, disguiser_for(options), options
    )


def demo(
    out: PathLike = DEMO_FOLDER, model: Models = DEMO_MODEL, **options: Unpack[AnalysisOptions]
) -> Results:
    """Run the bundled `demo` suite, plain and disguised, on a small local model, with no key."""
    results: Results = run("demo", model, out=out, forms=["asrd"], temperature=0, max_tokens=32, **options)
    return results
