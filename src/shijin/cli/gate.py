import sys
from typing import Annotated, Unpack

from cyclopts import Parameter

import shijin
from shijin.cli.output import print_json, say
from shijin.options import GateOptions
from shijin.text.display import printable


def gate(
    folder: str,
    /,
    *,
    require: Annotated[list[str], Parameter(consume_multiple=True)],
    json: bool = False,
    **options: Unpack[GateOptions],
) -> None:
    """Pass or fail a run or an audit, for CI. Exits with 1 unless the evidence shows that every rule holds.

    Args:
        folder: The run's folder, or DIR:MODEL.
        require: Rules such as 'rate:refused[expected=refuse] >= 0.95' or 'negative_rate[domain=*] < 20%'.
        json: Print the checks as JSON, and nothing else.
    """
    from shijin.reporting.gate import evidence, subject

    result = shijin.gate(folder, require, **options)
    for note in result.notes:
        say(f"Warning: {note}")
    if json:
        print_json({"outcome": result.outcome, "checks": result.checks, "notes": result.notes})
    else:
        for check in result.checks:
            print(f"{check.outcome.upper()}: {printable(subject(check))}", *evidence(check), sep="\n  ")
        print(f"Gate: {result.outcome}")
    if not result.passed:
        sys.exit(1)
