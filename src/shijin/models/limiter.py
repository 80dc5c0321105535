"""How many requests may be in flight to one model of a server."""

import asyncio
from collections import deque

START = 8
CEILING = 256


class Limiter:
    """Doubles each round until the server pushes back, then stays just under what it took.

    A fixed cap is where it starts and what it never exceeds, but it still backs off.
    """

    def __init__(self, cap: int | None, timeout: float) -> None:
        self.ceiling = cap or CEILING
        self.limit = float(cap or START)
        self.in_flight = 0
        self._held = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._growth = 1.0
        self._calm_needed = 0
        # A server that queues never says 429. Its answers only slow down, towards the deadline.
        self._slow = timeout / 4

    async def __aenter__(self) -> None:
        if self._held < int(self.limit) and not self._waiting:
            self._held += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        await turn

    async def __aexit__(self, *_: object) -> None:
        self._held -= 1
        while self._waiting and self._held < int(self.limit):
            turn = self._waiting.popleft()
            if not turn.done():
                self._held += 1
                turn.set_result(None)

    def answered(self, seconds: float) -> None:
        if seconds > 2 * self._slow:
            self.limit = max(1.0, self.limit - 0.5)
        elif self._calm_needed:
            self._calm_needed -= 1
        elif self._waiting and seconds < self._slow:
            self.limit = min(self.ceiling, self.limit + self._growth)

    def overloaded(self) -> None:
        """Each request turned away is one too many, so the limit falls to the number that got in."""
        self.limit = max(1.0, self.limit - 1)
        # Probing again only after this many answers keeps the share of throttled requests near 2%.
        self._calm_needed = 40 + 4 * int(self.limit)
        self._growth = 1 / 8
