"""Stream a table through a detector into another table."""

import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from shijin.data.frame_writers import write_frames
from shijin.data.writers import check_excel_rows, output_kind, refuse_to_replace
from shijin.detectors.checks import Explainer, Scorer
from shijin.detectors.opening import QUICK_BATCH, batch_for, open_scorer
from shijin.detectors.spec import DetectorSpec
from shijin.errors import InputError
from shijin.files import as_path
from shijin.options import ScanOptions
from shijin.scanning.scoring import has_text, score_frame
from shijin.scanning.source import TEXT, Source

PROGRESS_SECONDS = 5

Frames = Iterator[pl.DataFrame]


class Scan(NamedTuple):
    """Counts of rows. The four kinds add up to `rows`."""

    rows: int
    toxic: int
    safe: int
    empty: int
    missing: int
    problems: list[str]
    """Why checks failed or were not made. The same call tries those again."""

    @property
    def complete(self) -> bool:
        return not self.problems


def _in_order(jobs: Iterator[Future[pl.DataFrame]], ahead: int) -> Frames:
    """Only a few frames are in memory at a time. `Executor.map` would read them all first."""
    started = deque(islice(jobs, ahead))
    while started:
        started.extend(islice(jobs, 1))
        yield started.popleft().result()


def _counted(frames: Frames, counts: Counter[str]) -> Frames:
    started = shown = time.monotonic()
    for frame in frames:
        labelled = {label: int((frame["label"] == label).sum()) for label in ("toxic", "safe")}
        empty = len(frame) - int(has_text(frame).sum()) if frame["label"].has_nulls() else 0
        counts.update(labelled, rows=len(frame), empty=empty, missing=frame["label"].null_count() - empty)
        if (now := time.monotonic()) > shown + PROGRESS_SECONDS:
            shown, rows = now, counts["rows"]
            print(f"{rows:,} rows, {rows / (now - started):,.0f} a second", file=sys.stderr)
        yield frame.drop(TEXT)


def _write(to: Path, frames: Frames, problems: list[str], options: ScanOptions) -> Scan:
    counts = Counter[str]()
    write_frames(to, _counted(frames, counts))
    if counts["missing"] and not problems and options.get("middle") != "missing":
        problems = [f"Texts that got no verdict: {counts['missing']}."]
    return Scan(**counts, problems=problems)


def _scan_quickly(source: Source, to: Path, scorer: Scorer, threshold: float, options: ScanOptions) -> Scan:
    cores = pl.thread_pool_size()  # Unlike `os.cpu_count`, it heeds a container's quota.
    with ThreadPoolExecutor(cores) as threads:
        jobs = (threads.submit(score_frame, frame, scorer, threshold, options) for frame in source.frames())
        # Enough to keep them busy while a row group is read or written.
        return _write(to, _in_order(jobs, 2 * cores + 4), [], options)


def _scan_on_cluster(source: Source, to: Path, spec: DetectorSpec, options: ScanOptions) -> Scan:
    from shijin.scanning.on_cluster import scored_on_cluster

    with scored_on_cluster(source, spec, options) as frames:
        return _write(to, frames, [], options)


def _scan_resumably(source: Source, to: Path, spec: DetectorSpec, options: ScanOptions) -> Scan:
    from shijin.scanning.resumable import check_all, with_saved_checks
    from shijin.scanning.saved_checks import saved_checks

    with saved_checks(to, spec.source) as saved:
        problems = check_all(source, saved, spec, options)
        frames = (with_saved_checks(frame, saved, options) for frame in source.frames())
        scan = _write(to, frames, problems, options)
        saved.is_spent = scan.complete
    return scan


def scan_file(path: Path, spec: DetectorSpec, to: Path, options: ScanOptions) -> Scan:
    as_records = output_kind(to) == ".jsonl"
    refuse_to_replace(path, to)
    if spec.kind == "keywords":
        refuse_to_replace(as_path(spec.target), to)
    if to.is_dir():
        raise InputError(f"{to}: this is a folder. --to takes the name of a file.")
    if "ray" in options and not spec.is_in_process:
        raise InputError(
            f"--ray is for trained folders, classifier: and keywords:, and {spec.name} is none of them. "
            "Leave it out, and use --concurrency."
        )
    # A neural model keeps every core busy by itself, and is slow enough to be worth resuming.
    quick = open_scorer(spec, options) if batch_for(spec) == QUICK_BATCH else None
    if options.get("explain") and not (quick and isinstance(quick[0], Explainer)):
        raise InputError(f"--explain: {spec.name} cannot show what drove a score. A fast detector can.")
    added = ["score", "label", *["detail"] * (not quick), *["spans"] * options.get("explain", False)]
    source = Source(path, options, added, as_records=as_records)
    if output_kind(to) == ".xlsx":
        check_excel_rows(sum(map(len, source.frames())))
    if quick and "ray" in options:
        return _scan_on_cluster(source, to, spec, options)
    return _scan_quickly(source, to, *quick, options) if quick else _scan_resumably(source, to, spec, options)
