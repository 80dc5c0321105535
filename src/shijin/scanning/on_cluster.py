"""Score frames on a Ray cluster. Only their texts travel: the table is read again to join the results."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest

import polars as pl

from shijin.cluster.job import Job, submitted
from shijin.cluster.worker import Work
from shijin.detectors.opening import open_scorer
from shijin.detectors.spec import DetectorSpec
from shijin.errors import InputError
from shijin.options import ScanOptions
from shijin.scanning.scoring import score_frame
from shijin.scanning.source import TEXT, Source


def _open(spec: DetectorSpec, options: ScanOptions) -> Work:
    opened = open_scorer(spec, options)
    assert opened
    return lambda texts: score_frame(texts, *opened, options).drop(TEXT)


def _joined(source: Source, job: Job) -> Iterator[pl.DataFrame]:
    results = job.results()
    for frame, sent in zip_longest(source.frames(), job.batches()):
        if frame is None or sent is None or not frame[TEXT].equals(sent[TEXT]):
            raise InputError("The table changed while it was being scanned. Scan a copy of it.")
        yield frame.hstack(next(results))


@contextmanager
def scored_on_cluster(
    source: Source, spec: DetectorSpec, options: ScanOptions
) -> Iterator[Iterator[pl.DataFrame]]:
    texts = (frame.select(TEXT) for frame in source.frames())
    with submitted(spec, partial(_open, options=options), texts, options) as job:
        yield _joined(source, job)
