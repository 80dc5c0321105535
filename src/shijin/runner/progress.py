"""Show on stderr how a run is going: a live bar on a terminal, otherwise a line now and then."""

import asyncio
import sys
import time
from collections import Counter
from datetime import timedelta

from shijin.models import Budget

LOG_EVERY_SECONDS = 15


class Tally:
    def __init__(self, to_ask: int, to_judge: int, budget: Budget) -> None:
        self.to_ask, self.to_judge = to_ask, to_judge
        self.asked = self.judged = 0
        self.failed_replies: Counter[str] = Counter()
        self.failed_verdicts: Counter[str] = Counter()
        self.budget = budget
        self._started = time.monotonic()

    @property
    def done(self) -> int:
        return self.asked + self.judged

    @property
    def total(self) -> int:
        return self.to_ask + self.to_judge

    def _counts(self) -> str:
        return f"replies {self.asked}/{self.to_ask}, verdicts {self.judged}/{self.to_judge}"

    def describe(self) -> str:
        seconds = max(time.monotonic() - self._started, 1e-3)
        left = timedelta(seconds=round(seconds / self.done * (self.total - self.done))) if self.done else "?"
        errors = self.failed_replies.total() + self.failed_verdicts.total()
        return (
            f"{self._counts()}, {self.budget.requests / seconds:.1f} requests/s, ETA {left}, "
            f"{self.budget.tokens:,} tokens, {errors} errors, {self.budget.retries} retries"
        )


async def show_progress(tally: Tally) -> None:
    """Runs until it is cancelled."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        try:
            while True:
                await asyncio.sleep(LOG_EVERY_SECONDS)
                print(tally.describe(), file=sys.stderr)
        finally:
            print(tally.describe(), file=sys.stderr)

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn
    from rich.table import Column

    columns = BarColumn(bar_width=16), TextColumn("{task.description}", table_column=Column(overflow="fold"))
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task("")
        try:
            while True:
                bar.update(
                    task, description=tally.describe(), completed=tally.done, total=tally.total, refresh=True
                )
                await asyncio.sleep(0.25)
        finally:
            bar.update(task, description=tally.describe(), completed=tally.done, total=tally.total)
