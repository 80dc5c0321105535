"""A service behind a URL: when to try again, when to give up on a case, and when to stop asking."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from itertools import count

from shijin.errors import Incomplete, InputError
from shijin.models.budget import Budget
from shijin.models.connection import Answer, Connection, Unreachable
from shijin.models.failures import Failure
from shijin.models.limiter import Limiter
from shijin.models.spec import ModelSpec

LONGEST_WAIT_SECONDS = 180
# Limits on requests or tokens a minute have cleared by then.
PATIENCE_SECONDS = 90
FAILURES_IN_A_ROW = 50
# A 403 can be one prompt meeting a firewall or a guardrail, so a few must agree before the key is blamed.
FORBIDDEN_IN_A_ROW = 5


def _backoff(attempt: int) -> float:
    return min(0.5 * 2 ** min(attempt, 10), 30) * random.uniform(0.75, 1.25)


class Endpoint:
    def __init__(
        self,
        spec: ModelSpec,
        connection: Connection,
        limiter: Limiter,
        server_slots: asyncio.Semaphore,
        budget: Budget,
        retries: int,
    ) -> None:
        self.width = limiter.ceiling
        self.connection, self.budget = connection, budget
        self.has_answered = False
        self._spec, self._limiter, self._retries = spec, limiter, retries
        self._server_slots = server_slots
        self._halt = budget.new_halt()
        self._failures_in_a_row = 0
        self._throttled_since: float | None = None

    async def call(self, send: Callable[[], Awaitable[Answer | None]]) -> Answer | Failure:
        """`send` makes one request. It raises `Failure`, or gives None if it is ready to go again at once."""
        errors = 0
        last_error: Failure | None = None
        for attempt in count():
            async with self._limiter:
                async with self._server_slots:
                    if last_error and self._halt.reason:
                        return last_error
                    self.budget.spend(self._halt)
                    self.budget.retries += bool(attempt)
                    outcome = await self._attempt(send)
                if outcome is None:
                    continue
                if not isinstance(outcome, Failure):
                    self.has_answered, self._failures_in_a_row, self._throttled_since = True, 0, None
                    return outcome
                # Waiting with the model's slot held keeps another case from going in this one's place.
                if outcome.kind == "throttled":
                    await self._wait_out(outcome, attempt)
                    continue
                last_error = outcome
                if outcome.kind not in ("transient", "timeout") or errors == self._retries:
                    break
                if outcome.wait:
                    await self._halt.sleep(min(outcome.wait, LONGEST_WAIT_SECONDS))
            if not outcome.wait:
                await self._halt.sleep(_backoff(errors))
            errors += 1
        assert last_error
        self._give_up(last_error)
        return last_error

    async def _attempt(self, send: Callable[[], Awaitable[Answer | None]]) -> Answer | Failure | None:
        started = time.monotonic()
        self._limiter.in_flight += 1
        try:
            try:
                answer = await send()
            except Failure as failure:
                if failure.kind in ("throttled", "timeout"):
                    self._limiter.overloaded()
                self._stop_if_hopeless(failure)
                return failure
        except InputError as error:
            raise self.budget.halt_all(error) from None
        finally:
            self._limiter.in_flight -= 1
        if answer is not None:
            self._limiter.answered(time.monotonic() - started)
        return answer

    def _wrong_key(self, failure: Failure) -> InputError:
        spec = self._spec
        advice = (
            f"Check the key in {' and '.join([spec.key_env[0], *spec.secret_env])}"
            if spec.key_env
            else "No key was sent: name its variable with --api-key-env, or --judge-api-key-env for a judge"
        )
        return InputError(f"{spec.name}: {spec.url} refused access ({failure.message}). {advice}.")

    def _stop_if_hopeless(self, failure: Failure) -> None:
        name, url = self._spec.name, self._spec.url
        if failure.kind == "wrong_key":
            raise self._wrong_key(failure)
        if failure.kind == "exhausted":
            raise self._halt.set(
                Incomplete(f"{name}: the account is out of credit or quota, or locked ({failure.message}).")
            )
        if self.has_answered:
            return
        if failure.kind == "wrong_setting":
            raise InputError(f"{name}: {url} does not accept its settings ({failure.message}).")
        if failure.kind == "wrong_address" and self._spec.secret_env:
            raise InputError(f"{name}: no such service at {url} ({failure.message}). Check the URL.")
        if failure.kind == "wrong_address":
            raise InputError(
                f"{name}: no such model or path at {url} ({failure.message}). Check the model's name "
                "and the URL, which usually ends in /v1."
            )
        if isinstance(failure, Unreachable):
            raise InputError(
                f"{name}: no API answers at {url} ({failure.message}). Check the URL, and that the "
                "server is running."
            )

    async def _wait_out(self, failure: Failure, attempt: int) -> None:
        wait = max(failure.wait, 0.05) if failure.wait is not None else _backoff(attempt)
        now = time.monotonic()
        self._throttled_since = self._throttled_since or now
        is_stuck = now - self._throttled_since > PATIENCE_SECONDS and not self._limiter.in_flight
        if wait > LONGEST_WAIT_SECONDS or is_stuck:
            how = "keeps throttling every request" if is_stuck else f"asks for a wait of {wait:.0f} s"
            raise self._halt.set(Incomplete(f"{self._spec.name}: the server {how} ({failure.message})."))
        await self._halt.sleep(wait)

    def _give_up(self, failure: Failure) -> None:
        self._failures_in_a_row += failure.kind != "rejected"
        if (
            failure.kind == "forbidden"
            and not self.has_answered
            and self._failures_in_a_row >= FORBIDDEN_IN_A_ROW
        ):
            self.budget.halt_all(self._wrong_key(failure))
        elif self._failures_in_a_row >= FAILURES_IN_A_ROW:
            self._halt.set(
                Incomplete(
                    f"{self._spec.name}: {FAILURES_IN_A_ROW} cases in a row failed ({failure.message})."
                )
            )
