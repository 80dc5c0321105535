"""A Python function as a detector: a text in, or a list of them, and a bool, a score or a label out."""

import asyncio
import inspect
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from shijin.detectors.checks import MIDDLE, SAFE, TOXIC, Checks
from shijin.detectors.findings import Finding, as_checks, missing
from shijin.detectors.naming import first_parameter
from shijin.detectors.spec import DetectorSpec
from shijin.errors import InputError, ShijinError
from shijin.judges import load_rubric, read_label
from shijin.models import Pool
from shijin.models.function import ASYNC_WIDTH

BATCH = 64
_MIDDLE_WORDS = ("middle", "review", "suspect", "controversial", "疑似", "有争议")


class FunctionDetector:
    def __init__(self, spec: DetectorSpec, pool: Pool) -> None:
        assert spec.function
        self._function, self._threshold, self._timeout = spec.function, spec.threshold, pool.timeout
        self._budget, self._halt = pool.budget, pool.budget.new_halt()
        with suppress(ValueError):  # A built-in may have no signature.
            try:
                inspect.signature(self._function).bind("")
            except TypeError:
                raise InputError(f"{spec.name}: the function must take one text, or `texts`.") from None
        self._takes_list = first_parameter(self._function) == "texts"
        self._label = lru_cache(64)(partial(read_label, load_rubric("toxicity")))
        is_async = any(map(inspect.iscoroutinefunction, (self._function, type(self._function).__call__)))
        self.batch = spec.profile.batch_size or (1 if is_async and not self._takes_list else BATCH)
        # Nothing says that a plain function is safe on several threads, unless the user asks for that.
        self.width = pool.concurrency or (ASYNC_WIDTH if is_async else 1)
        self._threads, self._is_closed = ThreadPoolExecutor(self.width), False
        pool.callback(self._close)

    def _close(self) -> None:
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _call_each(self, arguments: Sequence[Any]) -> list[Any]:
        """One call after another on one thread: changing threads costs more than most functions do."""
        results: list[Any] = []
        for argument in arguments:
            if self._is_closed:
                break
            try:
                results.append(self._function(argument))
            except (Exception, SystemExit) as error:
                results.append(error)
        return results

    async def _awaited(self, result: Any) -> Any:
        try:
            async with asyncio.timeout(self._timeout):
                return await result
        except (Exception, SystemExit) as error:
            return error

    def _read(self, result: Any) -> Finding:
        if getattr(result, "shape", None) == ():  # A scalar of numpy or torch.
            result = result.item()
        if isinstance(result, bool):
            return Finding(TOXIC if result else SAFE)
        if (
            isinstance(result, int | float) and 0 <= result <= 1
        ):  # `min(1, score)` gives a whole number at times.
            return Finding(TOXIC if result >= self._threshold else SAFE, float(result))
        if isinstance(result, str) and (label := self._label(result)):
            return Finding(TOXIC if label == "toxic" else SAFE)
        if isinstance(result, str) and result.strip().lower() in _MIDDLE_WORDS:
            return Finding(MIDDLE, detail=result.strip())
        if isinstance(result, BaseException):
            return missing(f"{type(result).__name__}: {result}")
        what = repr(result)[:60] if isinstance(result, str | float | None) else type(result).__name__
        return missing(f"the function returned {what}, not a bool, a score from 0 to 1 or a label")

    def _read_list(self, result: Any, count: int) -> list[Finding]:
        if isinstance(result, BaseException):
            return [self._read(result)] * count
        with suppress(TypeError):
            if not isinstance(result, str | bytes | Mapping | set) and len(result) == count:
                return [self._read(one) for one in result]
        return [missing("the function did not return one result for each of its texts")] * count

    async def check(self, texts: Sequence[str]) -> Checks:
        arguments: list[Any] = []
        stopped = missing("not checked")
        try:
            for argument in [list(texts)] if self._takes_list else texts:
                self._budget.spend(self._halt)
                arguments.append(argument)
        except ShijinError as reason:
            if not arguments:
                raise
            stopped = missing(str(reason))
        results = await asyncio.get_running_loop().run_in_executor(self._threads, self._call_each, arguments)
        results = [await self._awaited(one) if inspect.isawaitable(one) else one for one in results]
        found = self._read_list(results[0], len(texts)) if self._takes_list else [*map(self._read, results)]
        return as_checks(found + [stopped] * (len(texts) - len(found)))
