"""Results go to stdout, and all else to stderr."""

import logging
import sys
from typing import TYPE_CHECKING

from shijin.errors import Incomplete
from shijin.text.display import printable

if TYPE_CHECKING:
    from shijin import Plan, Results


class Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


def show(outcome: Results | Plan) -> None:
    from shijin import Plan
    from shijin.reporting.terminal import print_summary

    if isinstance(outcome, Plan):
        for model, calls in outcome.model_calls.items():
            print(f"{calls} calls to {printable(model)}")
        print(f"{outcome.judge_calls} calls to the judge\n{outcome.total} calls in all, before any retries")
        return
    print_summary(outcome)
    if outcome.problems:
        raise Incomplete("\n".join([*outcome.problems, "The same command resumes."]))
