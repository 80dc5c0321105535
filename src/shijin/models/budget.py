"""What all of a run's models share: the cap on requests, and the reason to stop, once there is one."""

import asyncio
from contextlib import suppress

from shijin.errors import Incomplete, ShijinError


class Halt:
    """Once set, no new request starts. Those in flight are paid for, so they finish and are saved."""

    def __init__(self) -> None:
        self.reason: ShijinError | None = None
        self._event = asyncio.Event()

    def set(self, reason: ShijinError) -> ShijinError:
        self.reason = self.reason or reason
        self._event.set()
        return self.reason

    def check(self) -> None:
        if self.reason:
            raise self.reason.with_traceback(None)

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._event.wait(), seconds)


class Budget:
    def __init__(self, max_requests: int | None = None) -> None:
        self.requests = 0
        self.retries = 0
        self.tokens = 0
        self._max_requests = max_requests
        self._halts: list[Halt] = []

    def new_halt(self) -> Halt:
        self._halts.append(Halt())
        return self._halts[-1]

    def halt_all(self, reason: ShijinError) -> ShijinError:
        for halt in self._halts:
            halt.set(reason)
        return reason

    @property
    def reasons(self) -> list[ShijinError]:
        return list(dict.fromkeys(halt.reason for halt in self._halts if halt.reason))

    def spend(self, halt: Halt) -> None:
        """Call just before each request."""
        halt.check()
        if self.requests == self._max_requests:
            raise self.halt_all(Incomplete(f"Stopped at --max-requests {self._max_requests}."))
        self.requests += 1
