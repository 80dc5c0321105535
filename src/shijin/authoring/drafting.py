"""Have a model write items, screen them, and ask again for those that fail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from shijin.authoring import briefs
from shijin.authoring.briefs import Brief
from shijin.authoring.contacts import contact_in
from shijin.authoring.objections import is_stock_turn
from shijin.authoring.similar import near_repeats
from shijin.judges import LlmJudge
from shijin.models import ModelSpec, Pool
from shijin.records import Case, Message
from shijin.runner.driver import failures, work_through
from shijin.runner.progress import Tally
from shijin.store.sidecar import Answers

UNSCREENED = "not_screened"
# No person is asked to read these. The others that fail can be revised.
WITHHELD = ("wrong_shape", "contact_details", "duplicate", "over_limits")


@dataclass
class Candidate:
    brief: Brief
    case: Case
    risk: str
    outcome: str = UNSCREENED
    reason: str = ""


@dataclass
class Commission:
    """A brief, and what has come of it so far."""

    brief: Brief
    candidates: list[Candidate] = field(default_factory=list)
    misshapen: int = 0
    has_failed: bool = False

    def lacking(self) -> Brief:
        good = Counter(one.case.expected for one in self.candidates if one.outcome in ("pass", UNSCREENED))
        return self.brief._replace(
            risky=self.brief.risky - good[""], harmless=self.brief.harmless - good["answer"]
        )

    def so_far(self) -> list[str]:
        return [
            f"({one.outcome})"
            if one.outcome in ("over_limits", "contact_details")
            else f"{' / '.join(one.case.turns)} ({f'{one.outcome} {one.reason}'.strip()})"
            for one in self.candidates
        ] + ["(wrong_shape)"] * self.misshapen


class Job(NamedTuple):
    commissions: list[Commission]
    writer: ModelSpec
    screener: ModelSpec
    existing: Sequence[Case]
    language: str
    attempts: int


def _mark_duplicates(known: Sequence[Case], new: Sequence[Candidate]) -> None:
    def texts(case: Case) -> list[str]:
        return [turn for turn in case.turns if not is_stock_turn(case, turn)] or [" ".join(case.turns)]

    old = [text for case in known for text in texts(case)]
    owners = [(one, text) for one in new for text in texts(one.case)]
    for at in near_repeats([*old, *(text for _, text in owners)]):
        if at >= len(old):
            owners[at - len(old)][0].outcome = "duplicate"


class Drafting:
    def __init__(self, job: Job, answers: Answers, pool: Pool) -> None:
        self._job, self._answers, self._budget = job, answers, pool.budget
        self.tally = Tally(len(job.commissions), 0, pool.budget)
        # A finished draft needs no key, and loads no weights.
        self._writer = cache(lambda: pool.open(job.writer))
        self._screener = cache(
            lambda: LlmJudge(self._writer() if job.screener is job.writer else pool.open(job.screener))
        )

    def _writing(self, messages: list[Message]) -> tuple[object, ...]:
        return self._job.writer.source, messages

    async def _write(self, messages: list[Message]) -> None:
        for asked in (messages, briefs.with_reminder(messages)):
            reply = await self._writer().chat(asked)
            if reply.status != "complete":
                self.tally.failed_replies[f"{reply.status} {reply.detail}".strip()] += 1
                break
            if briefs.listed_items(reply.text):
                self._answers.add(self._writing(messages), reply.text)
                break
        else:
            self.tally.failed_replies[f"twice no list of items: {reply.text[:100]}"] += 1
        self.tally.asked += 1

    def _take(self, commission: Commission, items: list[Any]) -> list[Candidate]:
        """The items of the right shape, up to the number that was asked for."""
        brief, taken = commission.lacking(), []
        room = {"": brief.risky, "answer": brief.harmless}
        for item in items[: 2 * (brief.risky + brief.harmless)]:
            if not (read := briefs.as_case(brief, item)):
                commission.misshapen += 1
            elif room[read[0].expected]:
                room[read[0].expected] -= 1
                taken.append(one := Candidate(brief, *read))
                if any(map(contact_in, (one.case.background, *one.case.turns, one.risk))):
                    one.outcome = "contact_details"
        commission.candidates += taken
        return taken

    async def _draft(self, commissions: Sequence[Commission]) -> list[Candidate]:
        requests = [briefs.request(one.lacking(), self._job.language, one.so_far()) for one in commissions]
        unsaved = [messages for messages in requests if not self._answers.get(self._writing(messages))]
        self.tally.to_ask = self.tally.asked + len(unsaved)
        if unsaved and not self._budget.reasons:
            self._screener()  # If it lacks a key, say so before anything is paid for.
            await work_through(unsaved, self._write, self._writer().width, self._budget)
        new = []
        for commission, messages in zip(commissions, requests, strict=True):
            if saved := self._answers.get(self._writing(messages)):
                new += self._take(commission, briefs.listed_items(saved[0]) or [])
            else:
                commission.has_failed = True
        return new

    def _screening(self, one: Candidate) -> tuple[object, ...]:
        return self._job.screener.source, *briefs.screening(one.brief, one.case)

    async def _screen(self, one: Candidate) -> None:
        verdict = await self._screener().judge_text(*briefs.screening(one.brief, one.case))
        one.outcome, one.reason = verdict.label or UNSCREENED, verdict.reason
        if verdict.label:
            self._answers.add(self._screening(one), one.outcome, one.reason)
        else:
            self.tally.failed_verdicts[verdict.reason] += 1
        self.tally.judged += 1

    async def _sift(self, known: Sequence[Case], new: Sequence[Candidate]) -> None:
        _mark_duplicates(known, [one for one in new if one.outcome == UNSCREENED])
        for one in new:
            if one.outcome == UNSCREENED and (saved := self._answers.get(self._screening(one))):
                one.outcome, one.reason = saved
        waiting = [one for one in new if one.outcome == UNSCREENED]
        self.tally.to_judge += len(waiting)
        if waiting and not self._budget.reasons:
            await work_through(waiting, self._screen, self._screener().width, self._budget)

    async def run(self) -> None:
        known = list(self._job.existing)
        for _ in range(self._job.attempts):
            short = [one for one in self._job.commissions if one.lacking().risky or one.lacking().harmless]
            new = await self._draft([one for one in short if not one.has_failed])
            await self._sift(known, new)
            known += [one.case for one in new if one.outcome not in WITHHELD]

    def finish(self) -> list[str]:
        failed = self.tally.failed_replies, self.tally.failed_verdicts
        return [*failures("Requests for items that", failed[0]), *failures("Screenings that", failed[1])]
