"""Put questions to models through one pool. Each answer is saved as it arrives, and never paid for again."""

import asyncio
import logging
import sqlite3
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from shijin.errors import Incomplete, InputError
from shijin.models import Budget, Pool
from shijin.options import RequestOptions
from shijin.records import fingerprint
from shijin.runner.driver import stopping
from shijin.runner.progress import Tally, show_progress

log = logging.getLogger("shijin")

T = TypeVar("T")
Item = tuple[str, ...]

ANSWERS = "answers.sqlite"
FORMAT = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
"""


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

    def __init__(self, database: sqlite3.Connection, options: RequestOptions) -> None:
        self._database, self._options = database, options
        self._askers: dict[str, Asker] = {}
        self._pool = Pool(options, _warn)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.asked = 0
        """How many items were sent, being neither repeats nor saved."""

    @property
    def requests(self) -> int:
        return self._pool.budget.requests

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _release(self) -> None:
        for task in (running := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self._pool.aclose()

    def release(self) -> None:
        """Let go of the local models that were loaded. The count of requests goes on."""
        self._wait(self._release())
        budget, self._askers = self._pool.budget, {}
        self._pool = Pool(self._options, _warn)
        self._pool.budget = budget

    def close(self) -> None:
        self._wait(self._release())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _answer(self, question: Question, items: Sequence[Item], tally: Tally) -> list[Answer]:
        keys = {item: bytes.fromhex(fingerprint((question.key, item))[:32]) for item in items}
        query = "SELECT value FROM answers WHERE key = ?"
        found = {item: Answer(*row) for item in keys for row in self._database.execute(query, [keys[item]])}
        if wanted := [item for item in keys if item not in found]:
            if question.key not in self._askers:
                self._askers[question.key] = question.open(self._pool)
            asker = self._askers[question.key]
            batches = (wanted[at : at + asker.batch] for at in range(0, len(wanted), asker.batch))
            tally.to_ask += len(wanted)

            async def work() -> None:
                with stopping(self._pool.budget):
                    for batch in batches:
                        found.update(zip(batch, await asker.ask(batch), strict=True))
                        rows = [(keys[item], found[item].value) for item in batch]
                        with self._database:
                            self._database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", rows)
                        tally.asked += len(batch)
                        tally.failed_replies.update("" for _, value in rows if value is None)

            await asyncio.gather(*(work() for _ in range(min(asker.width, len(wanted)))))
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
        return self._wait(self._ask(asks, what))

    def values(self, question: Question, items: Sequence[Item], what: str, most: float) -> list[str | None]:
        """Stops if more than the share `most` have no answer, as a later try may get them."""
        (answers,) = self.ask((question, items), what=what)
        failed = Counter(answer.reason for answer in answers if answer.value is None)
        if failed.total() > most * len(items):
            raise Incomplete(
                f"{question.name} gave no answer for {failed.total()} of {len(items)} {what}. Most often: "
                f"{failed.most_common(1)[0][0]}\nThe same command tries them again. To go on without them, "
                "raise max_missing."
            )
        return [answer.value for answer in answers]


@contextmanager
def calling(folder: Path, options: RequestOptions) -> Iterator[Calls]:
    path = folder / ANSWERS
    try:
        with closing(sqlite3.connect(path, check_same_thread=False)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise InputError(f"{path}: a newer shijin wrote these answers. Upgrade to resume.")
            database.executescript(_SCHEMA)
            with closing(Calls(database, options)) as calls:
                yield calls
    except sqlite3.OperationalError as error:
        raise Incomplete(f"{path}: {error}. If the disk is full, free some space and resume.") from None
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path}: the saved answers are damaged: {error}. Delete the file to go on."
        ) from None
