"""Ask every model at once, and judge each transcript as soon as it is finished."""

import asyncio
from collections.abc import Iterator
from functools import partial

from shijin.detectors.spec import DetectorSpec
from shijin.judges import LlmJudge, RulesJudge, verdict_by_rule
from shijin.models import ModelSpec, Pool
from shijin.options import JudgeOptions
from shijin.records import Judge, Model
from shijin.runner.converse import Conversations
from shijin.runner.driver import carry_out, failures, stopping
from shijin.runner.progress import Tally
from shijin.runner.work import Work, is_settled
from shijin.store import Entry, Store

RULES_BATCH = 1000


def _open_judge(spec: ModelSpec | DetectorSpec, pool: Pool) -> Judge:
    if isinstance(spec, ModelSpec):
        return LlmJudge(pool.open(spec))
    from shijin.detectors.judge import DetectorJudge

    return DetectorJudge(spec, pool)


class Scheduler:
    def __init__(self, store: Store, work: Work, pool: Pool) -> None:
        self._store, self._work, self._budget = store, work, pool.budget
        self.tally = Tally(sum(map(len, work.to_ask.values())), work.count_to_judge(), pool.budget)
        self._conversations = {spec.name: Conversations(store, spec) for spec in work.specs}
        # A finished run needs no key, and loads no weights.
        self._models = {spec.name: pool.open(spec) for spec in work.specs if work.to_ask[spec.name]}
        self._opened = _open_judge(work.judge, pool) if work.judge and self.tally.to_judge else None
        self._judge = self._opened or RulesJudge()
        self._versions = work.rater.versions
        # Entries only: the replies wait on disk, however far the judge falls behind.
        self._finished: asyncio.Queue[Entry | None] = asyncio.Queue()

    async def _ask(self, name: str, model: Model, entries: Iterator[Entry]) -> None:
        with stopping(self._budget):
            for entry in entries:
                transcript = await self._conversations[name].finish(model, entry)
                self.tally.asked += 1
                is_for_judge = entry.case.kind in self._versions
                if transcript.status == "error":
                    self.tally.failed_replies[f"{name}: {transcript.replies[-1].detail}"] += 1
                    self.tally.to_judge -= is_for_judge
                elif is_for_judge:
                    self._finished.put_nowait(entry)

    async def _rate(self, entry: Entry) -> None:
        transcript, rubric = self._store.transcript(entry), self._work.rater.rubrics[entry.case.kind]
        verdict = verdict_by_rule(transcript, rubric) or await self._judge.judge(transcript, rubric)
        self._store.save_verdict(entry.key, self._work.rater_key, self._versions[entry.case.kind], verdict)
        self.tally.judged += 1
        if not is_settled(verdict):
            self.tally.failed_verdicts[verdict.reason] += 1

    async def _rate_finished(self) -> None:
        while entry := await self._finished.get():
            # A judge that has stopped still leaves the verdicts that rules give.
            with stopping(self._budget):
                await self._rate(entry)

    async def _rate_by_rules(self, entries: list[Entry]) -> None:
        """These verdicts cost nothing to give again, so many share a commit."""
        for start in range(0, len(entries), RULES_BATCH):
            with self._store.transaction():
                for entry in entries[start : start + RULES_BATCH]:
                    await self._rate(entry)
            await asyncio.sleep(0)  # For the progress bar, and Ctrl-C.

    async def run(self) -> None:
        if self._work.judge:
            for entry in self._work.to_judge:
                self._finished.put_nowait(entry)
        else:
            await self._rate_by_rules(self._work.to_judge)
        async with asyncio.TaskGroup() as judging:
            judges = [
                judging.create_task(self._rate_finished())
                for _ in range(min(self._judge.width, self.tally.to_judge))
            ]
            async with asyncio.TaskGroup() as asking:
                for name, model in self._models.items():
                    entries = iter(self._work.to_ask[name])
                    for _ in range(min(model.width, len(self._work.to_ask[name]))):
                        asking.create_task(self._ask(name, model, entries))
            for _ in judges:
                self._finished.put_nowait(None)
        await self._reread()

    async def _reread(self) -> None:
        for conversations in self._conversations.values():
            for entry in conversations.reread_cut_replies():
                if entry.case.kind in self._versions:
                    self.tally.to_judge += 1
                    # With no judge open, the next resume judges what still has text.
                    if self._opened or not self._work.judge:
                        with stopping(self._budget):
                            await self._rate(entry)

    def finish(self) -> list[str]:
        if isinstance(self._judge, LlmJudge) and self._judge.served_by:
            name = self._work.rater.name
            earlier = self._store.facts("judge_served_by").get(name, [])
            self._store.save_fact("judge_served_by", name, sorted({*earlier, *self._judge.served_by}))
        failed = self.tally.failed_replies, self.tally.failed_verdicts
        return [*failures("Replies that", failed[0]), *failures("Verdicts that", failed[1])]


def execute(store: Store, work: Work, options: JudgeOptions) -> list[str]:
    """Do the work, and give the reasons why any of it is left."""
    return carry_out(store, partial(Scheduler, store, work), options)
