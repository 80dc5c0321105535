"""Run a scheduler with its pool of models and its progress, and say why any work is left."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Protocol

from shijin.errors import Incomplete, InputError, ShijinError
from shijin.models import Budget, Pool
from shijin.options import RequestOptions
from shijin.runner.loop import run_to_end
from shijin.runner.progress import Tally, show_progress
from shijin.store import Store

log = logging.getLogger("shijin")


class Scheduled(Protocol):
    @property
    def tally(self) -> Tally: ...

    async def run(self) -> None: ...

    def finish(self) -> list[str]:
        """Called however `run` ended. Gives what has failed."""


@contextmanager
def stopping(budget: Budget) -> Iterator[None]:
    try:
        yield
    except ShijinError as error:
        if not budget.reasons:  # Else a model has been halted, and the budget keeps the reason.
            budget.halt_all(error)
            raise
    except Exception:
        # As on a full disk. Cancelling takes a moment, in which no more requests may be paid for.
        budget.halt_all(Incomplete("A reply could not be saved."))
        raise


@contextmanager
def _first_error() -> Iterator[None]:
    try:
        yield
    except ExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise error from None


async def work_through[T](
    things: Iterable[T], work: Callable[[T], Awaitable[None]], width: int, budget: Budget
) -> None:
    """`width` at a time, taking each only when there is room for it."""
    waiting = iter(things)

    async def worker(first: T) -> None:
        with stopping(budget):
            for thing in chain([first], waiting):
                await work(thing)

    with _first_error():
        async with asyncio.TaskGroup() as tasks:
            for first in list(islice(waiting, width)):
                tasks.create_task(worker(first))


def failures(what: str, reasons: Counter[str]) -> list[str]:
    return (
        [f"{what} failed: {reasons.total()}. Most often: {reasons.most_common(1)[0][0]}"] if reasons else []
    )


async def _carry_out(
    store: Store | None, start: Callable[[Pool], Scheduled], options: RequestOptions
) -> list[str]:
    def warn(name: str, message: str) -> None:
        log.warning("%s", message)
        if store:
            store.save_fact("warning", message, name)

    async with Pool(options, warn) as pool:
        scheduler = start(pool)
        tally = scheduler.tally
        progress = asyncio.create_task(show_progress(tally)) if tally.total else None
        try:
            with _first_error():
                await scheduler.run()
        finally:
            if progress:
                progress.cancel()
                await asyncio.wait([progress])
            failed = scheduler.finish()
    reasons = pool.budget.reasons
    if wrong := next((reason for reason in reasons if isinstance(reason, InputError)), None):
        raise wrong
    return [*map(str, reasons), *failed] or (
        [] if tally.done == tally.total else ["Some work is not done yet."]
    )


def carry_out(store: Store | None, start: Callable[[Pool], Scheduled], options: RequestOptions) -> list[str]:
    return run_to_end(_carry_out(store, start, options))
