"""A hash of the data that a Python function holds, so that a retrained model is another detector."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_MOST_PARTS = 200_000


def _parts(value: Any) -> Iterable[object]:
    match value:
        case FunctionType():
            named = [value.__globals__.get(name) for name in value.__code__.co_names]
            cells = []
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # It is not assigned yet.
                    cells.append(cell.cell_contents)
            # The functions of libraries lead to all of their state.
            return [
                one
                for one in (*named, *cells, *(value.__defaults__ or ()))
                if not isinstance(one, FunctionType) or one.__module__ == value.__module__
            ]
        case MethodType():
            return value.__func__, value.__self__
        case partial():
            given = (*value.args, *value.keywords.values())
            return value.func, *(tuple(one) if isinstance(one, list) else one for one in given)
        case tuple() | list():
            return value
        case dict():
            return value.values()
        case type() | ModuleType():
            return ()
    return getattr(value, "__dict__", {}).values()


def _settled_data(function: Callable[..., Any]) -> Iterator[bytes]:
    """Texts, fractions and arrays. Lists, dicts and whole numbers are as often a log, a cache or a count,
    which change from call to call, so of them only the arrays inside count.
    """
    waiting: list[tuple[Any, bool]] = [(function, False)]
    seen: dict[int, object] = {}
    while waiting and len(seen) < _MOST_PARTS:
        value, may_be_log = waiting.pop()
        if isinstance(value, str | float | int | None):
            if isinstance(value, str | float) and not may_be_log:
                yield ascii(value).encode()
        elif id(value) not in seen:
            seen[id(value)] = value
            if isinstance(value, np.ndarray):
                yield b"" if value.dtype.hasobject else value.tobytes()
            elif type(value).__module__.startswith("torch") and hasattr(value, "data_ptr"):
                yield repr(value.flatten()[:256].tolist() if not value.is_meta else None).encode()
            else:
                may_be_log |= isinstance(value, list | dict)
                waiting += [(part, may_be_log) for part in _parts(value)]


def bound_data_hash(function: Callable[..., Any]) -> str | None:
    digest, is_empty = hashlib.sha256(), True
    for data in _settled_data(function):
        digest.update(data)
        is_empty &= not data
    return None if is_empty else digest.hexdigest()[:16]
