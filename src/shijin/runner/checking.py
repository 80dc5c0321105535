"""Keep a detector as busy as it can be. `audit` and `scan` each bring their batches, and a place to save."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from shijin.detectors.checks import MISSING, Checks, Detector
from shijin.models import Budget
from shijin.runner.driver import work_through
from shijin.runner.progress import Tally

Batch = tuple[Sequence[str], Callable[[Checks], None]]
"""Texts, and what saves their checks."""


class CheckTally(Tally):
    def __init__(self, total: int, budget: Budget) -> None:
        super().__init__(0, total, budget)

    def _counts(self) -> str:
        return f"checks {self.judged}/{self.to_judge}"

    def describe(self) -> str:
        return super().describe() if self.budget.requests else self._counts()


async def check_batches(name: str, detector: Detector, batches: Iterator[Batch], tally: CheckTally) -> None:
    async def check(batch: Batch) -> None:
        texts, save = batch
        save(checks := await detector.check(texts))
        tally.judged += len(texts)
        failed = np.flatnonzero(checks.verdicts == MISSING).tolist()
        tally.failed_verdicts.update(f"{name}: {checks.details.get(place, 'no verdict')}" for place in failed)

    await work_through(batches, check, detector.width, tally.budget)
