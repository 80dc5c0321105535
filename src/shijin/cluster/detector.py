"""A job on the cluster as a `Detector`, so that its checks are counted and saved like any other's."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import polars as pl

from shijin.cluster.job import submitted
from shijin.cluster.worker import open_checker
from shijin.detectors.checks import Checks
from shijin.detectors.opening import batch_for
from shijin.detectors.spec import DetectorSpec
from shijin.models import Pool
from shijin.options import ClusterOptions


class ClusterDetector:
    """Ray Data needs its whole input first. So `check` must get the same `batches` again, in their order."""

    width = 1

    def __init__(
        self, spec: DetectorSpec, batches: Iterable[Sequence[str]], pool: Pool, options: ClusterOptions
    ) -> None:
        self.batch = batch_for(spec)
        frames = (pl.DataFrame({"text": texts}, {"text": pl.String}) for texts in batches)
        self._job = pool.enter_context(
            submitted(spec, partial(open_checker, options=options), frames, options)
        )
        self._results = self._job.results()
        self._thread = pool.enter_context(ThreadPoolExecutor(1))
        pool.callback(self._stop)

    def _stop(self) -> None:
        """The thread must end before the connection does, and may be only just starting the job."""
        is_idle = self._thread.submit(bool)
        while not wait([is_idle], 0.1).done:
            self._job.stop()

    def batches(self) -> Iterator[list[str]]:
        return (frame.to_series().to_list() for frame in self._job.batches())

    async def check(self, texts: Sequence[str]) -> Checks:
        # A StopIteration cannot pass through a future.
        found = await asyncio.get_running_loop().run_in_executor(self._thread, next, self._results, None)
        assert found is not None and len(found) == len(texts)
        details = {place: detail for place, detail in enumerate(found["detail"]) if detail is not None}
        return Checks(found["score"].to_numpy(), found["verdict"].to_numpy(), details)
