"""Put questions to models through one pool. Each answer is saved as it arrives, and never paid for again."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from shijin.errors import Incomplete
from shijin.models import Budget, Pool
from shijin.options import RequestOptions
from shijin.runner.background import BackgroundLoop
from shijin.runner.driver import work_through
from shijin.runner.progress import Tally, show_progress
from shijin.store.sidecar import Answers, answers_in

log = logging.getLogger("shijin")

Item = tuple[str, ...]


class Answer(NamedTuple):
    value: str | None
    reason: str = ""
    """Why there is no value."""


class Asker(NamedTuple):
    ask: Callable[[Sequence[Item]], Awaitable[list[Answer]]]
    batch: int
    width: int


class Question(NamedTuple):
    name: str
    key: str
    """Of all that decides its answers."""
    open: Callable[[Pool], Asker]


def too_many_missing(cause: str) -> Incomplete:
    return Incomplete(
        f"{cause}\nThe same command tries them again. To go on without them, raise max_missing."
    )


def _warn(name: str, message: str) -> None:
    log.warning("%s", message)


class _Tally(Tally):
    def __init__(self, what: str) -> None:
        super().__init__(0, 0, Budget())
        self._what = what

    def describe(self) -> str:
        """With no rate of requests: the budget's count goes back to earlier stages."""
        return f"{self._what}: {self.asked}/{self.to_ask}, {self.failed_replies.total()} failed"


class Calls:
    """Its loop has a thread of its own, so that the pool outlives the many steps of a training."""

    def __init__(self, saved: Answers, options: RequestOptions) -> None:
        self._saved, self._options = saved, options
        self._askers: dict[str, Asker] = {}
        self._pool = Pool(options, _warn)
        self._loop = BackgroundLoop()
        self.asked = 0
        """How many items were sent, being neither repeats nor saved."""

    @property
    def requests(self) -> int:
        return self._pool.budget.requests

    async def _release(self) -> None:
        for task in (running := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self._pool.aclose()

    def release(self) -> None:
        """Let go of the local models that were loaded. The count of requests goes on."""
        self._loop.run(self._release())
        budget, self._askers = self._pool.budget, {}
        self._pool = Pool(self._options, _warn)
        self._pool.budget = budget

    def close(self) -> None:
        self._loop.run(self._release())
        self._loop.close()

    async def _answer(self, question: Question, items: Sequence[Item], tally: Tally) -> list[Answer]:
        saved = {item: self._saved.get((question.key, item)) for item in dict.fromkeys(items)}
        found = {item: Answer(*answer) for item, answer in saved.items() if answer}
        if wanted := [item for item in saved if item not in found]:
            if question.key not in self._askers:
                self._askers[question.key] = question.open(self._pool)
            asker = self._askers[question.key]
            batches = (wanted[at : at + asker.batch] for at in range(0, len(wanted), asker.batch))
            tally.to_ask += len(wanted)

            async def work(batch: Sequence[Item]) -> None:
                for item, answer in zip(batch, await asker.ask(batch), strict=True):
                    found[item] = answer
                    if answer.value is None:
                        tally.failed_replies[answer.reason] += 1
                    else:
                        self._saved.add((question.key, item), answer.value)
                tally.asked += len(batch)

            await work_through(batches, work, asker.width, self._pool.budget)
        return [found.get(item, Answer(None)) for item in items]

    async def _ask(self, asks: Sequence[tuple[Question, Sequence[Item]]], what: str) -> list[list[Answer]]:
        tally = _Tally(what)
        answering = asyncio.gather(*(self._answer(*ask, tally) for ask in asks))
        await asyncio.sleep(0)  # By then each has counted its work.
        progress = asyncio.create_task(show_progress(tally)) if what and tally.total else None
        try:
            answers = await answering
        finally:
            self.asked += tally.asked
            if progress:
                progress.cancel()
                await asyncio.wait([progress])
        if reasons := self._pool.budget.reasons:
            raise reasons[0]
        return answers

    def ask(self, *asks: tuple[Question, Sequence[Item]], what: str = "") -> list[list[Answer]]:
        """All go out together. With `what`, progress is shown under that name."""
        return self._loop.run(self._ask(asks, what))

    def values(self, question: Question, items: Sequence[Item], what: str, most: float) -> list[str | None]:
        """Stops if more than the share `most` have no answer, as a later try may get them."""
        (answers,) = self.ask((question, items), what=what)
        failed = Counter(answer.reason for answer in answers if answer.value is None)
        if failed.total() > most * len(items):
            raise too_many_missing(
                f"{question.name} gave no answer for {failed.total()} of {len(items)} {what}. Most often: "
                f"{failed.most_common(1)[0][0]}"
            )
        return [answer.value for answer in answers]


@contextmanager
def calling(folder: Path, options: RequestOptions) -> Iterator[Calls]:
    with answers_in(folder) as saved, closing(Calls(saved, options)) as calls:
        yield calls
