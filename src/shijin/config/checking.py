"""Check the name, type and range of each option, whether a call or a file gave it."""

import difflib
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, get_origin

import msgspec

from shijin.errors import InputError

_LEAST = {
    "concurrency": 1,
    "limit": 1,
    "repeats": 1,
    "retries": 0,
    "max_requests": 0,
    "timeout": 0.001,
    "random_seed": 0,
    "epochs": 0.001,
    "batch_size": 1,
    "learning_rate": 1e-12,
    "lora": 1,
    "size": 2,
    "threshold": 0,
    "width": 0.001,
    "false_alarm_rate": 0,
}
_MOST = {
    "concurrency": 10_000,
    "repeats": 1000,
    "random_seed": 2**31 - 1001,
    "false_alarm_rate": 1,
    "threshold": 1,
    "width": 1,
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def reject_unknown(place: str, given: Mapping[str, Any], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            raise InputError(
                f"{place}{name!r} is not an option." + (f" Did you mean {near[0]!r}?" if near else "")
            )


def check_bounds(name: str, value: Any, spelled: str) -> None:
    """`spelled` is the name as the user writes it."""
    if name in _LEAST and not _LEAST[name] <= value < math.inf:
        raise InputError(f"{spelled} must be at least {_LEAST[name]}.")
    if name == "at_false_alarms" and not all(0 < rate < 1 for rate in value):
        raise InputError(f"{spelled} takes rates above 0 and below 1, such as 0.05.")
    if name in _MOST and value > _MOST[name]:
        raise InputError(f"{spelled} must be at most {_MOST[name]}.")


def checked_option(name: str, value: Any, shape: Any) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, list | tuple):
        value = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    elif get_origin(shape) is list and isinstance(value, str | float):
        value = [value]
    elif name == "column" and isinstance(value, Mapping):
        value = [f"{field}={column}" for field, column in value.items()]
    try:
        value = msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{flag(name)}: {error}.") from None
    check_bounds(name, value, flag(name))
    return value
