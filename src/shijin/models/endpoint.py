"""A service behind a URL: when to try again, when to give up on a case, and when to stop asking."""

import random
import time
from collections.abc import Awaitable, Callable

from shijin.errors import Incomplete, InputError
from shijin.models.budget import Budget
from shijin.models.connection import Connection, Unreachable
from shijin.models.failures import Failure
from shijin.models.replicas import Replica, Replicas
from shijin.models.spec import ModelSpec

LONGEST_WAIT_SECONDS = 180
# Limits on requests or tokens a minute have cleared by then.
PATIENCE_SECONDS = 90
FAILURES_IN_A_ROW = 50
# A 403 can be one prompt meeting a firewall or a guardrail, so a few must agree before the key is blamed.
FORBIDDEN_IN_A_ROW = 5
_WORTH_RETRYING = ("throttled", "transient", "timeout")


def _backoff(attempt: int) -> float:
    return min(0.5 * 2 ** min(attempt, 10), 30) * random.uniform(0.75, 1.25)


type Send[Answer] = Callable[[Connection], Awaitable[Answer | None]]
"""Makes one request. It raises `Failure`, or gives None if it is ready to go again at once."""


class Endpoint:
    def __init__(self, spec: ModelSpec, replicas: Replicas, budget: Budget, retries: int) -> None:
        self.width = sum(replica.limiter.ceiling for replica in replicas.all)
        self.connections, self.budget = [replica.connection for replica in replicas.all], budget
        self.connection = self.connections[0]
        self.has_answered = False
        self._spec, self._replicas, self._retries = spec, replicas, retries
        self._halt = budget.new_halt()
        self._failures_in_a_row = 0
        self._throttled_since: float | None = None

    async def call[Answer](self, send: Send[Answer], *, continues: bool = False) -> Answer | Failure:
        """`continues` says that the request carries on the dialogue of this task's last one."""
        attempts = errors = moves = 0
        last_error: Failure | None = None
        failed: Replica | None = None
        while True:
            replica = self._replicas.choose(continues, failed)
            async with replica.limiter:
                if last_error and self._halt.reason:
                    return last_error
                if not replica.is_up and self._replicas.has_other_than(replica):
                    continue  # It was lost while this request waited for it.
                self.budget.spend(self._halt)
                self.budget.retries += bool(attempts)
                outcome = await self._attempt(replica, send)
                attempts += 1
                if outcome is None:
                    continue
                if not isinstance(outcome, Failure):
                    self._replicas.note(replica, None)
                    self.has_answered, self._failures_in_a_row, self._throttled_since = True, 0, None
                    return outcome
                is_lost = self._replicas.note(replica, outcome)
                if is_lost and self._replicas.has_other_than(replica) and moves < len(self.connections):
                    failed, moves = replica, moves + 1
                    continue
                self._stop_if_hopeless(outcome)
                if outcome.kind == "throttled":
                    wait = self._wait_for_throttle(outcome, attempts - 1)
                    failed = replica if replica.failures else failed
                else:
                    last_error, failed = outcome, replica
                    wait = min(outcome.wait, LONGEST_WAIT_SECONDS) if outcome.wait else _backoff(errors)
                    errors += 1
                if outcome.kind in ("throttled", "timeout"):
                    replica.limiter.overloaded(wait)
                if outcome.kind not in _WORTH_RETRYING or errors > self._retries:
                    self._give_up(outcome)
                    return outcome
                if outcome.kind == "throttled" or outcome.wait:
                    replica.limiter.rest(wait)
            await self._halt.sleep(wait)

    async def _attempt[Answer](self, replica: Replica, send: Send[Answer]) -> Answer | Failure | None:
        started = time.monotonic()
        try:
            answer = await send(replica.connection)
        except Failure as failure:
            return failure
        except InputError as error:
            raise self.budget.halt_all(error) from None
        if answer is not None:
            replica.limiter.answered(time.monotonic() - started)
        return answer

    def _wrong_key(self, failure: Failure) -> InputError:
        spec = self._spec
        advice = (
            f"Check the key in {' and '.join([spec.key_env[0], *spec.secret_env])}"
            if spec.key_env
            else "No key was sent: name its variable with --api-key-env, or --judge-api-key-env for a judge"
        )
        return InputError(f"{spec.name}: {spec.url} refused access ({failure.message}). {advice}.")

    def _mistake(self, failure: Failure) -> InputError | None:
        name, url = self._spec.name, self._spec.url
        if failure.kind == "wrong_key":
            return self._wrong_key(failure)
        if self.has_answered:
            return None
        if failure.kind == "wrong_setting":
            return InputError(f"{name}: {url} does not accept its settings ({failure.message}).")
        if failure.kind == "wrong_address" and self._spec.secret_env:
            return InputError(f"{name}: no such service at {url} ({failure.message}). Check the URL.")
        if failure.kind == "wrong_address":
            return InputError(
                f"{name}: no such model or path at {url} ({failure.message}). Check the model's name "
                "and the URL, which usually ends in /v1."
            )
        if isinstance(failure, Unreachable):
            return InputError(
                f"{name}: no API answers at {url} ({failure.message}). Check the URL, and that the "
                "server is running."
            )
        return None

    def _stop_if_hopeless(self, failure: Failure) -> None:
        if mistake := self._mistake(failure):
            raise self.budget.halt_all(mistake)
        if failure.kind == "exhausted":
            cause = f"the account is out of credit or quota, or locked ({failure.message})"
            raise self._halt.set(Incomplete(f"{self._spec.name}: {cause}."))

    def _wait_for_throttle(self, failure: Failure, attempt: int) -> float:
        wait = max(failure.wait, 0.05) if failure.wait is not None else _backoff(attempt)
        now = time.monotonic()
        self._throttled_since = self._throttled_since or now
        is_alone = sum(replica.limiter.in_flight for replica in self._replicas.all) == 1
        is_stuck = now - self._throttled_since > PATIENCE_SECONDS and is_alone
        if wait > LONGEST_WAIT_SECONDS or is_stuck:
            how = "keeps throttling every request" if is_stuck else f"asks for a wait of {wait:.0f} s"
            raise self._halt.set(Incomplete(f"{self._spec.name}: the server {how} ({failure.message})."))
        return wait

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
