"""Ask every model at once, and judge each transcript as soon as it is finished."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from shijin.errors import Incomplete, InputError, ShijinError
from shijin.judges import LlmJudge, RulesJudge, verdict_by_rule
from shijin.models import Pool
from shijin.options import JudgeOptions
from shijin.records import Judge, Model
from shijin.runner.converse import Conversations
from shijin.runner.loop import run_to_end
from shijin.runner.progress import Tally, show_progress
from shijin.runner.work import Work, is_settled
from shijin.store import Entry, Store

log = logging.getLogger("shijin")


class Scheduler:
    def __init__(self, store: Store, work: Work, pool: Pool) -> None:
        self._store, self._work, self._budget = store, work, pool.budget
        self.tally = Tally(sum(map(len, work.to_ask.values())), work.count_to_judge(), pool.budget)
        self._conversations = {spec.name: Conversations(store, spec) for spec in work.specs}
        # A finished run needs no key, and loads no weights.
        self._models = {spec.name: pool.open(spec) for spec in work.specs if work.to_ask[spec.name]}
        self._llm = LlmJudge(pool.open(work.judge)) if work.judge and self.tally.to_judge else None
        self._judge: Judge = self._llm or RulesJudge()
        self._versions = work.rater.versions
        # Entries only: the replies wait on disk, however far the judge falls behind.
        self._finished: asyncio.Queue[Entry | None] = asyncio.Queue()

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        try:
            yield
        except ShijinError:
            pass  # A model has been halted, and the budget keeps the reason.
        except Exception:
            # As on a full disk. Cancelling takes a moment, in which no more requests may be paid for.
            self._budget.halt_all(Incomplete("A reply could not be saved."))
            raise

    async def _ask(self, name: str, model: Model, entries: Iterator[Entry]) -> None:
        with self._stopping():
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
            with self._stopping():  # A judge that has stopped still leaves the verdicts that rules give.
                await self._rate(entry)

    async def run(self) -> None:
        for entry in self._work.to_judge:
            self._finished.put_nowait(entry)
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

    async def reread(self) -> None:
        for conversations in self._conversations.values():
            for entry in conversations.reread_cut_replies():
                if entry.case.kind in self._versions:
                    self.tally.to_judge += 1
                    # With no LLM open, the next resume judges what still has text.
                    if self._llm or not self._work.judge:
                        with self._stopping():
                            await self._rate(entry)

    def note_who_judged(self) -> None:
        if self._llm and self._llm.served_by:
            name = self._work.rater.name
            earlier = self._store.facts("judge_served_by").get(name, [])
            self._store.save_fact("judge_served_by", name, sorted({*earlier, *self._llm.served_by}))


def _failures(what: str, reasons: Counter[str]) -> list[str]:
    return (
        [f"{what} failed: {reasons.total()}. Most often: {reasons.most_common(1)[0][0]}"] if reasons else []
    )


async def _execute(store: Store, work: Work, options: JudgeOptions) -> list[str]:
    def warn(name: str, message: str) -> None:
        log.warning("%s", message)
        store.save_fact("warning", message, name)

    async with Pool(options, warn) as pool:
        scheduler = Scheduler(store, work, pool)
        tally = scheduler.tally
        progress = asyncio.create_task(show_progress(tally)) if tally.total else None
        try:
            await scheduler.run()
            await scheduler.reread()
        except ExceptionGroup as group:
            error: BaseException = group
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise error from None
        finally:
            if progress:
                progress.cancel()
                await asyncio.wait([progress])
            scheduler.note_who_judged()
    reasons = pool.budget.reasons
    if wrong := next((reason for reason in reasons if isinstance(reason, InputError)), None):
        raise wrong
    problems = [
        *map(str, reasons),
        *_failures("Replies that", tally.failed_replies),
        *_failures("Verdicts that", tally.failed_verdicts),
    ]
    return problems or ([] if tally.done == tally.total else ["Some transcripts are not judged yet."])


def execute(store: Store, work: Work, options: JudgeOptions) -> list[str]:
    """Do the work, and give the reasons why any of it is left."""
    return run_to_end(_execute(store, work, options))
