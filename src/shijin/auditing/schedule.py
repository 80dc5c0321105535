"""Put the unchecked texts to every detector at once, and save each batch as it comes back."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shijin.auditing.intents import IntentSorter, intent_key
from shijin.detectors.checks import MISSING, Checks, Detector
from shijin.detectors.opening import batch_for, open_detector
from shijin.detectors.spec import DetectorSpec
from shijin.models import ModelSpec, Pool
from shijin.options import AuditOptions
from shijin.runner import Plan
from shijin.runner.checking import Batch, CheckTally, check_batches
from shijin.runner.driver import carry_out, failures
from shijin.store.audit import Audit, Audited

log = logging.getLogger("shijin")

Keys = NDArray[np.uint32]


class Job(NamedTuple):
    name: str
    key: str
    open: Callable[[Pool], Detector]
    texts: Keys
    on_cluster: DetectorSpec | None = None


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
            spec if "ray" in options and spec.is_in_process else None,
        )
        for spec, one in zip(specs, detectors, strict=True)
    ]
    if "ray" in options and not any(job.on_cluster for job in jobs):
        log.warning("--ray is not used: it is for trained folders, classifier: and keywords:.")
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
    def __init__(
        self, audit: Audit, texts: pl.Series, jobs: Sequence[Job], options: AuditOptions, pool: Pool
    ) -> None:
        self._audit, self._texts = audit, texts
        self.tally = CheckTally(sum(len(job.texts) for job in jobs), pool.budget)
        # A finished audit needs no key, and loads no weights.
        self._opened = [(job, self._open(job, options, pool)) for job in jobs if len(job.texts)]

    def _open(self, job: Job, options: AuditOptions, pool: Pool) -> Detector:
        if not (spec := job.on_cluster):
            return job.open(pool)
        from shijin.cluster.detector import ClusterDetector

        return ClusterDetector(
            spec, (texts for texts, _ in self._batches(job, batch_for(spec))), pool, options
        )

    def _save(self, job: Job, keys: Keys, checks: Checks) -> None:
        self._audit.save_checks(job.key, (keys, checks.scores, checks.verdicts), checks.details)

    def _batches(self, job: Job, size: int) -> Iterator[Batch]:
        for start in range(0, len(job.texts), size):
            keys = job.texts[start : start + size]
            texts = [self._texts[int(keys[0])]] if size == 1 else self._texts.gather(keys).to_list()
            yield texts, partial(self._save, job, keys)

    async def _check_in_turn(self, *opened: tuple[Job, Detector]) -> None:
        for job, detector in opened:
            batches = self._batches(job, detector.batch)
            await check_batches(job.name or "the intent judge", detector, batches, self.tally)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            # Each of those on a cluster takes all of it.
            tasks.create_task(self._check_in_turn(*(one for one in self._opened if one[0].on_cluster)))
            for job, detector in self._opened:
                if not job.on_cluster:
                    tasks.create_task(self._check_in_turn((job, detector)))

    def finish(self) -> list[str]:
        return failures("Checks that", self.tally.failed_verdicts)


def check_all(audit: Audit, texts: pl.Series, jobs: Sequence[Job], options: AuditOptions) -> list[str]:
    """Do the work, and give the reasons why any of it is left."""
    return carry_out(audit.store, partial(Checker, audit, texts, jobs, options), options)
