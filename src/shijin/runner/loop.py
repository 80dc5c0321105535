"""Run a coroutine to its end from plain code, even inside a notebook's running loop."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any


def _is_loop_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def run_to_end[T](work: Coroutine[Any, Any, T]) -> T:
    if not _is_loop_running():
        return asyncio.run(work)
    caller = asyncio.current_task()
    cancellations = caller.cancelling() if caller else 0
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(loop.run_until_complete, task)
        try:
            # Under `asyncio.run`, Ctrl-C raises nothing here: it only asks the caller's task to cancel.
            while not wait([outcome], 0.1).done:
                if caller and caller.cancelling() > cancellations:
                    raise asyncio.CancelledError
            return outcome.result()
        finally:
            # After an interrupt the work must have stopped before the caller closes the run.
            loop.call_soon_threadsafe(task.cancel)
            wait([outcome])
            loop.close()
