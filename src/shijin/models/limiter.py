"""How many requests may be in flight to one model of a server."""

import asyncio
import time
from collections import deque
from contextvars import ContextVar

START = 8
CEILING = 256
MOST_CALM_ROUNDS = 60
SHORTEST_HOLD = 0.002
"""Timers are no finer, so requests that are due within this time go together."""

_ticket = ContextVar("ticket", default=0)
"""The number of this task's request, among all that its limiter has let go."""


class ServerSlots:
    """The cap that a server's models share. A free slot goes to the model that has fewest, so that a slow
    one cannot take them all."""

    def __init__(self, cap: int | None) -> None:
        self.cap, self.free = cap, cap or CEILING
        self.limiters: list[Limiter] = []

    def hand_out(self) -> None:
        while self.free and (ready := [limiter for limiter in self.limiters if limiter.is_ready]):
            min(ready, key=lambda limiter: limiter.in_flight).admit()


class Limiter:
    """Grows each round until the server pushes back, then stays at what it took, and probes now and then.

    A fixed cap is where it starts and what it never exceeds, but it still backs off.
    """

    def __init__(self, server: ServerSlots, timeout: float) -> None:
        self.ceiling = server.cap or CEILING
        self.limit = float(server.cap or START)
        self.in_flight = 0
        self._server = server
        self._resting = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._growth = 1.0
        self._calm_needed = 0
        # A server that queues never says 429. Its answers only slow down, towards the deadline.
        self._slow = timeout / 4
        self._latency = self._last_wait = self._work = self._sustained = 0.0
        self._last_overload = time.monotonic()
        self._has_been_overloaded = False
        self._sent = self._sent_at_overload = self._refused_since = self._holds = 0
        self._next_due = 0.0
        server.limiters.append(self)

    @property
    def is_ready(self) -> bool:
        return bool(self._waiting) and not self._holds and self.in_flight + self._resting < int(self.limit)

    @property
    def delay(self) -> float:
        """About how long a new request would take, its wait included."""
        return (1 + (self.in_flight + len(self._waiting)) / self.limit) * (self._latency or 1e-3)

    def admit(self) -> None:
        if not (turn := self._waiting.popleft()).done():
            self.in_flight += 1
            self._server.free -= 1
            turn.set_result(None)
            if self.limit < self.ceiling and not self._has_been_overloaded:
                self._pace()

    def _pace(self) -> None:
        """Spread a growing round over half its time, so that a refusal is seen before the rest have gone."""
        now = time.monotonic()
        self._next_due = max(self._next_due, now) + self._latency / self.limit / 2
        if self._next_due > now + SHORTEST_HOLD:
            self._hold(self._next_due - now)

    def _hold(self, seconds: float) -> None:
        self._holds += 1
        asyncio.get_running_loop().call_later(seconds, self._release)

    def _release(self) -> None:
        self._holds -= 1
        self._server.hand_out()

    async def __aenter__(self) -> None:
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        self._server.hand_out()
        await turn
        self._sent += 1
        _ticket.set(self._sent)

    async def __aexit__(self, *_: object) -> None:
        self.in_flight -= 1
        self._server.free += 1
        self._server.hand_out()

    def _wake(self) -> None:
        self._resting -= 1
        self._server.hand_out()

    def rest(self, seconds: float) -> None:
        """For a request that was told to wait: keep another from going in its place and being told the same.

        If the others fill the limit, the server is merely full, and the next free slot can be used at once.
        """
        if self.in_flight <= int(self.limit):
            self._resting += 1
            self._probe_soon()
            asyncio.get_running_loop().call_later(seconds, self._wake)

    def _probe_soon(self) -> None:
        """Under a quota the limit may have fallen too far."""
        self._calm_needed = min(self._calm_needed, 40 + 4 * int(self.limit))

    def _is_worth_probing(self) -> bool:
        """Near the end, a request that is told to wait would be waited for longer than the rest take."""
        done_meanwhile = self._last_wait * self.limit / self._latency
        return len(self._waiting) > min(done_meanwhile, 0.75 * (self.ceiling - self.limit))

    def answered(self, seconds: float) -> None:
        self._work += seconds
        self._latency += (max(seconds, 1e-6) - self._latency) / (8 if self._latency else 1)
        if seconds > 2 * self._slow:
            self.limit = max(1.0, self.limit - 0.5)
        elif self._calm_needed:
            self._calm_needed -= 1
        elif seconds < self._slow and not self._resting and self._is_worth_probing():
            # All that a round adds beyond the server's capacity is turned away, so large rounds add less.
            self.limit = min(self.ceiling, self.limit + self._growth / (1 if self.limit < 2 * START else 2))

    def overloaded(self, wait: float) -> None:
        """Each request turned away is one too many, so the limit falls to the number that got in."""
        now = time.monotonic()
        if self._holds and not self._has_been_overloaded:  # The limit runs ahead of paced requests.
            self.limit = min(self.limit, self.in_flight)
        if now - self._last_overload > self._last_wait + self._latency:
            # A spent quota turns everything away for a while. What was served, on average, is still on offer.
            self._sustained = self._work / (now - self._last_overload) if self._has_been_overloaded else 0
            self._last_overload, self._work, self._has_been_overloaded = now, 0.0, True
            self._sent_at_overload, self._refused_since = self._sent, 0
        self.limit = max(1.0, int(self.limit) - 1, min(self.limit, self._sustained))
        # Probing again only after this many answers keeps the share of throttled requests near 2%.
        # The longer a failed probe has to wait, the rarer it should be.
        rounds = 4 + min(4 * wait / (self._latency or wait), MOST_CALM_ROUNDS)
        self._calm_needed, self._growth, self._last_wait = 40 + int(rounds * self.limit), 1 / 8, wait
        if not self._latency:  # The first round says little of a quota, which others may just have spent.
            self._calm_needed, self._growth = 0, 1 / 4
        self._refused_since += _ticket.get() > self._sent_at_overload
        if self._is_quota_spent():
            # Falling by one a refusal would cost as many refusals as the limit is too high.
            self._hold(wait)
            self.limit = max(1.0, min(self.limit, self._sustained or self.limit / 2))
            self._sent_at_overload, self._refused_since = self._sent, 0
            self._probe_soon()

    def _is_quota_spent(self) -> bool:
        """A server that is merely full takes a request for each that it answers. This one has not."""
        sent_since = self._sent - self._sent_at_overload
        return self.limit > 2 * START and self._refused_since >= max(4, sent_since / 2)
