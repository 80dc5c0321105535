"""Read a service's error, in any of its envelopes, and say what to do about it."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Literal

import msgspec

from shijin.files import bundled_toml

Kind = Literal[
    "blocked",
    "throttled",
    "exhausted",
    "wrong_key",
    "stale_token",
    "forbidden",
    "wrong_address",
    "wrong_setting",
    "rejected",
    "invalid",
    "transient",
    "timeout",
]

_CODE_KEYS = ("code", "type", "status", "error_type", "error_code", "reason", "quotaId")
_WAIT_IN_TEXT = re.compile(
    r"(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s)|retryDelay\W+(\d+(?:\.\d+)?)s", re.I
)


class Failure(Exception):
    """One attempt that gave no reply. `invalid` is a 4xx that no rule explains; `forbidden` is such a 403."""

    def __init__(self, kind: Kind, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.message, self.wait = kind, message, wait


class _Rule(msgspec.Struct, forbid_unknown_fields=True):
    kind: Kind
    codes: list[str] = []
    message: str = ""
    statuses: list[int] = []
    provider: str = ""
    only_at: list[int] = []

    def matches(self, status: int, codes: list[str], message: str, provider: str) -> bool:
        applies = self.provider in ("", provider) and (not self.only_at or status in self.only_at)
        return applies and (
            status in self.statuses
            or any(re.fullmatch("|".join(self.codes), code) for code in codes)
            or bool(self.message and re.search(self.message, message, re.I))
        )


@cache
def _rules() -> list[_Rule]:
    return msgspec.convert(bundled_toml(__package__, "failures.toml")["rule"], list[_Rule])


def error_in(body: object) -> dict[str, Any] | None:
    """The error that a body holds, if it holds one. Some come with HTTP 200."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return None
    error = body.get("error") or body.get("detail")
    if isinstance(error, dict):
        return error
    if isinstance(error, list):  # A validation error repeats the prompt, whose words must match no rule.
        error = [
            {key: part[key] for key in ("loc", "msg") if key in part} if isinstance(part, dict) else part
            for part in error
        ]
    if error:
        return body | {"message": str(error)}
    is_flat = body.get("object") == "error" or ("code" in body and "choices" not in body)
    return body if is_flat else None


def _codes(error: object, depth: int = 5) -> Iterator[str]:
    if isinstance(error, list) and depth:
        for item in error[:20]:
            yield from _codes(item, depth - 1)
    elif isinstance(error, dict) and depth:
        for key, value in error.items():
            if key == "flagged_input":
                yield key
            elif key in _CODE_KEYS and isinstance(value, str | int) and value != "":
                yield str(value)[:200]
            elif isinstance(value, dict | list):
                yield from _codes(value, depth - 1)


def _seconds(text: str | None, scale: float = 1) -> float | None:
    if not text:
        return None
    try:
        seconds = float(text) * scale
    except ValueError:
        try:
            seconds = parsedate_to_datetime(text).timestamp() - time.time()
        except ValueError, OverflowError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None


def _wait(headers: Mapping[str, str], text: str, is_throttled: bool) -> float | None:
    hints = [_seconds(headers.get("retry-after-ms"), 0.001), _seconds(headers.get("retry-after"))]
    if is_throttled and (reset := _seconds(headers.get("x-ratelimit-reset"))):
        # Seconds to wait, or a Unix time in seconds or milliseconds.
        hints.append(
            reset if reset < 1e9 else max((reset if reset < 1e12 else reset / 1000) - time.time(), 0)
        )
    if said := _WAIT_IN_TEXT.search(text):
        hints.append(_seconds(said[1] or said[3], 0.001 if said[2] == "ms" else 1))
    return next((hint for hint in hints if hint is not None), None)


def classify(
    status: int, headers: Mapping[str, str], error: Mapping[str, Any], provider: str = ""
) -> Failure:
    message = " ".join(str(error.get("message") or error.get("msg") or "").split())[:2000]
    codes = list(_codes(error))
    if prefix := re.match(r"\[(\d{4})\]", message):
        codes.append(prefix[1])
    if status == 200:  # The real status, if any, is in the body.
        status = next((int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code)), 200)
    metadata = error.get("metadata")
    upstream = str(metadata.get("raw") or "")[:2000] if isinstance(metadata, dict) else ""

    kind: Kind | None = next(
        (r.kind for r in _rules() if r.matches(status, codes, message + upstream, provider)), None
    )
    if status == 402 and "retry-after" in headers:  # OpenRouter's budget for requests in flight.
        kind = "throttled"
    elif kind is None and 300 <= status < 400:
        kind, message = "wrong_address", "it redirects, and redirects are not followed"
    elif kind is None:
        retry = headers.get("x-should-retry")
        may_pass = retry == "true" or (retry != "false" and (status in (200, 408, 409) or status >= 500))
        kind = "transient" if may_pass else "forbidden" if status == 403 else "invalid"
    label = next((code for code in codes if code not in (str(status), "error")), "")
    summary = f"HTTP {status}" + (f" {label}" if label else "") + (f": {message}" if message else "")
    return Failure(kind, summary, _wait(headers, f"{message} {error.get('details')}", kind == "throttled"))
