"""Check texts with a detector that costs money or time. Each answer is saved as it comes, in any order."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import polars as pl

from shijin.detectors.checks import Detector
from shijin.detectors.opening import batch_for, open_detector
from shijin.detectors.spec import DetectorSpec
from shijin.models import Pool
from shijin.options import ScanOptions
from shijin.runner.checking import CheckTally, check_batches
from shijin.runner.driver import carry_out, failures
from shijin.scanning.saved_checks import SavedChecks
from shijin.scanning.scoring import EMPTY, has_text, texts_of, with_checks
from shijin.scanning.source import Source


class _Checker:
    def __init__(
        self, source: Source, saved: SavedChecks, spec: DetectorSpec, options: ScanOptions, pool: Pool
    ) -> None:
        self._source, self._saved, self._name = source, saved, spec.name
        # What has failed before goes last, so that it cannot keep the rest from being tried.
        self._wanted = {failed: saved.count_wanted(has_failed=failed) for failed in (False, True)}
        self.tally = CheckTally(sum(self._wanted.values()), pool.budget)
        self._opened = self._open(spec, options, pool) if self.tally.total else None

    def _open(
        self, spec: DetectorSpec, options: ScanOptions, pool: Pool
    ) -> tuple[Detector, Iterator[list[str]]]:
        if "ray" not in options:
            detector = open_detector(spec, pool, options)
            return detector, self._batches(detector.batch)
        from shijin.cluster.detector import ClusterDetector

        spread = ClusterDetector(spec, self._batches(batch_for(spec)), pool, options)
        return spread, spread.batches()

    def _texts(self) -> Iterator[str]:
        for has_failed, count in self._wanted.items():
            texts = (text for frame in self._source.frames() for text in texts_of(frame))
            yield from islice(filter(partial(self._saved.claim, has_failed=has_failed), texts), count)

    def _batches(self, size: int) -> Iterator[list[str]]:
        unchecked = self._texts()
        while texts := list(islice(unchecked, size)):
            yield texts

    async def run(self) -> None:
        if self._opened:
            detector, unchecked = self._opened
            batches = ((texts, partial(self._saved.save, texts)) for texts in unchecked)
            await check_batches(self._name, detector, batches, self.tally)

    def finish(self) -> list[str]:
        return failures("Checks that", self.tally.failed_verdicts)


def check_all(source: Source, saved: SavedChecks, spec: DetectorSpec, options: ScanOptions) -> list[str]:
    """Give the reasons why any text is left without a verdict."""
    # This first pass finds any fault of the file before a request is paid for.
    for frame in source.frames():
        saved.want(texts_of(frame))
    return carry_out(None, partial(_Checker, source, saved, spec, options), options)


def with_saved_checks(frame: pl.DataFrame, saved: SavedChecks, options: ScanOptions) -> pl.DataFrame:
    texts = texts_of(frame)
    checks = saved.read(texts)
    details = pl.Series("detail", list(map(checks.details.get, range(len(texts)))), pl.String)
    frame = with_checks(frame, checks, options, [details])
    return frame.with_columns(detail=pl.when(has_text(frame)).then("detail").otherwise(pl.lit(EMPTY)))
