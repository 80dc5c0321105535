"""The servers that hold one model, and which of them takes the next request."""

import asyncio
import time
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from shijin.models.connection import Connection, Unreachable
from shijin.models.failures import Failure
from shijin.models.limiter import Limiter

FAILURES_IN_A_ROW = 3
LONGEST_PAUSE_SECONDS = 60


class Replica:
    def __init__(self, url: str, connection: Connection, limiter: Limiter) -> None:
        self.url, self.connection, self.limiter = url, connection, limiter
        self.failures = self.pauses = 0
        self.back_at = 0.0

    @property
    def is_up(self) -> bool:
        return not self.pauses or time.monotonic() >= self.back_at


class Replicas:
    def __init__(self, replicas: Sequence[Replica], warn: Callable[[str], None]) -> None:
        self.all, self._warn = replicas, warn
        # One task takes a dialogue through all its turns.
        self._homes: WeakKeyDictionary[asyncio.Task[object], Replica] = WeakKeyDictionary()

    def has_other_than(self, replica: Replica) -> bool:
        return any(other.is_up for other in self.all if other is not replica)

    def choose(self, continues: bool, failed: Replica | None) -> Replica:
        """A dialogue stays where its prefix is cached. A new one goes where it should be answered soonest."""
        if len(self.all) == 1 or not (task := asyncio.current_task()):
            return self.all[0]
        home = self._homes.get(task) if continues else None
        if not (home and home.is_up and home is not failed):
            home = min(self.all, key=lambda one: (not one.is_up, one is failed, one.limiter.delay))
        self._homes[task] = home
        return home

    def note(self, replica: Replica, failure: Failure | None) -> bool:
        """Whether the replica seems lost, so that the failure says nothing about the request."""
        if failure is None:
            replica.failures = replica.pauses = 0
            return False
        is_absent = isinstance(failure, Unreachable) or failure.kind == "wrong_address"
        takes_nothing = failure.kind == "throttled" and replica.limiter.in_flight == 1
        replica.failures += takes_nothing or failure.kind in ("transient", "timeout")
        is_lost = len(self.all) > 1 and (is_absent or replica.failures >= FAILURES_IN_A_ROW)
        if is_lost and replica.is_up:
            if not replica.pauses and self.has_other_than(replica):
                self._warn(f"The replica at {replica.url} does not answer. The others take over its work.")
            replica.back_at = time.monotonic() + min(2**replica.pauses, LONGEST_PAUSE_SECONDS)
            replica.pauses += 1
        return is_lost and is_absent
