"""Put the unchecked texts to every detector at once, and save each batch as it comes back."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shijin.auditing.intents import IntentSorter, intent_key
from shijin.detectors.checks import MISSING, Detector
from shijin.detectors.opening import open_detector
from shijin.detectors.spec import DetectorSpec
from shijin.models import Budget, ModelSpec, Pool
from shijin.options import AuditOptions
from shijin.runner import Plan
from shijin.runner.driver import carry_out, failures, stopping
from shijin.runner.progress import Tally
from shijin.store.audit import Audit, Audited

Keys = NDArray[np.uint32]


class Job(NamedTuple):
    name: str
    key: str
    open: Callable[[Pool], Detector]
    texts: Keys


class CheckTally(Tally):
    def _counts(self) -> str:
        return f"checks {self.judged}/{self.to_judge}"

    def describe(self) -> str:
        return super().describe() if self._budget.requests else self._counts()


def _unchecked(audit: Audit, key: str, wanted: pl.Series) -> Keys:
    """What has failed before goes last, so that it cannot keep the rest from being tried."""
    wanted = wanted.unique(maintain_order=True)
    left = wanted.to_frame("key").join(audit.checks(key), "key", how="left", maintain_order="left")
    return pl.concat([left.filter(pl.col("verdict").is_null()), left.filter(verdict=MISSING)])[
        "key"
    ].to_numpy()


def find_jobs(
    audit: Audit,
    specs: Sequence[DetectorSpec],
    detectors: Sequence[Audited],
    intent_judge: ModelSpec | None,
    options: AuditOptions,
) -> list[Job]:
    items = audit.items().filter(~pl.col("unchanged"))
    jobs = [
        Job(
            one.name,
            one.key,
            partial(open_detector, spec, options=options),
            _unchecked(audit, one.key, items["key"]),
        )
        for spec, one in zip(specs, detectors, strict=True)
    ]
    if intent_judge:
        key = intent_key(intent_judge)
        toxic = items.filter("toxic").select(pl.coalesce("original_key", "key")).to_series()
        audit.store.save_fact("audit", "intents", {"name": intent_judge.name, "key": key})
        jobs.append(Job("", key, partial(IntentSorter, intent_judge), _unchecked(audit, key, toxic)))
    return jobs


def plan(jobs: Sequence[Job]) -> Plan:
    """Each text counts as a call, though some detectors take several at once."""
    return Plan(
        {job.name: len(job.texts) for job in jobs if job.name}, sum(len(j.texts) for j in jobs if not j.name)
    )


class Checker:
    def __init__(self, audit: Audit, texts: pl.Series, jobs: Sequence[Job], pool: Pool) -> None:
        self._audit, self._texts = audit, texts
        self._budget: Budget = pool.budget
        self.tally = CheckTally(0, sum(len(job.texts) for job in jobs), pool.budget)
        # A finished audit needs no key, and loads no weights.
        self._opened = [(job, job.open(pool)) for job in jobs if len(job.texts)]

    async def _check(self, job: Job, detector: Detector, batches: Iterator[Keys]) -> None:
        with stopping(self._budget):
            for keys in batches:
                texts = [self._texts[int(keys[0])]] if len(keys) == 1 else self._texts.gather(keys).to_list()
                scores, verdicts, details = await detector.check(texts)
                self._audit.save_checks(job.key, (keys, scores, verdicts), details)
                self.tally.judged += len(keys)
                self.tally.failed_verdicts.update(
                    f"{job.name or 'the intent judge'}: {details.get(place, 'no verdict')}"
                    for place in np.flatnonzero(verdicts == MISSING).tolist()
                )

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for job, detector in self._opened:
                batches = np.split(job.texts, range(detector.batch, len(job.texts), detector.batch))
                shared = iter(batches)
                for _ in range(min(detector.width, len(batches))):
                    tasks.create_task(self._check(job, detector, shared))

    def finish(self) -> list[str]:
        return failures("Checks that", self.tally.failed_verdicts)


def check_all(audit: Audit, texts: pl.Series, jobs: Sequence[Job], options: AuditOptions) -> list[str]:
    """Do the work, and give the reasons why any of it is left."""
    return carry_out(audit.store, partial(Checker, audit, texts, jobs), options)
