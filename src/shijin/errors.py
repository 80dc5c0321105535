"""Failures that users see as a message, never as a traceback."""

from collections.abc import Sequence


class ShijinError(Exception):
    exit_status = 2


class InputError(ShijinError):
    """Wrong usage or input. Running the same command again will not help."""


class Incomplete(ShijinError):
    """The work stopped early. What was done is saved, and the same command resumes."""

    exit_status = 3


def some(items: Sequence[str], most: int = 5) -> str:
    """List the first few of many things in a message."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def missing_extra(need: str, extra: str) -> InputError:
    """shijin is not on PyPI, so an extra is installed from its folder."""
    return InputError(f'{need}. In the shijin folder, run: pip install ".[{extra}]"')


def refuse_newer(place: object, found: object, known: int) -> None:
    """`found` is the number of a stored format. If it is no number, the reader says what is damaged."""
    if isinstance(found, int) and found > known:
        raise InputError(f"{place}: a newer shijin wrote this (format {found}). Upgrade to use it.")
