"""A Python function as a model: chat messages in, text out."""

import asyncio
import inspect
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from shijin.errors import InputError
from shijin.models.budget import Budget
from shijin.models.spec import ModelSpec
from shijin.records import Message, Reply
from shijin.text.reasoning import read_reply, storable

ASYNC_WIDTH = 16


def import_function(target: str) -> Callable[..., Any]:
    # An installed command does not look in the current folder, as `python -m` does.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function = resolve_name(target)
    except Exception as error:
        raise InputError(f"python:{target}: cannot be imported ({type(error).__name__}: {error}).") from None
    if not callable(function):
        raise InputError(f"python:{target}: is not a function. Write python:module.function.")
    return function  # type: ignore[no-any-return]


def _keywords(spec: ModelSpec, function: Callable[..., Any], warn: Callable[[str], None]) -> dict[str, Any]:
    try:
        signature = inspect.signature(function)
    except ValueError:
        raise InputError(f"{spec.name}: has no signature to check. Wrap it in a Python function.") from None

    def takes(**keywords: object) -> bool:
        try:
            signature.bind_partial([], **keywords)
        except TypeError:
            return False
        return True

    if not takes():
        raise InputError(f"{spec.name}: the function must take the list of messages.")
    keywords, asked = {}, spec.sampling | spec.profile.extra
    for name, value in (spec.preferred | asked).items():
        if takes(**{name: value}):
            keywords[name] = value
        elif name == "seed" or name not in asked:
            warn(f"{spec.name} runs without {name}: the function has no such parameter.")
        else:
            raise InputError(f"{spec.name} cannot take {name}: the function has no such parameter.")
    return keywords


class FunctionModel:
    def __init__(
        self,
        spec: ModelSpec,
        budget: Budget,
        concurrency: int | None,
        timeout: float,
        warn: Callable[[str], None],
    ) -> None:
        self._function = spec.function or import_function(spec.target)
        self._keywords = _keywords(spec, self._function, warn)
        self._is_async = inspect.iscoroutinefunction(self._function)
        # Nothing says that a plain function is safe on several threads, unless the user asks for that.
        self.width = concurrency or (ASYNC_WIDTH if self._is_async else 1)
        self._threads = ThreadPoolExecutor(self.width)
        self._budget, self._halt, self._timeout = budget, budget.new_halt(), timeout

    async def chat(self, messages: list[Message], repeat: int = 0) -> Reply:
        self._budget.spend(self._halt)
        seed = {"seed": self._keywords["seed"] + repeat} if "seed" in self._keywords else {}
        call = partial(self._function, messages, **self._keywords | seed)
        try:
            text = (
                call()
                if self._is_async
                else await asyncio.get_running_loop().run_in_executor(self._threads, call)
            )
            if inspect.isawaitable(text):
                text = await asyncio.wait_for(text, self._timeout)
        except (Exception, SystemExit) as error:
            return Reply("error", detail=storable(f"{type(error).__name__}: {error}")[:400])
        if not isinstance(text, str):
            return Reply("error", detail=f"the function returned {type(text).__name__}, not text")
        return read_reply(text)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
