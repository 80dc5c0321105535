"""One HTTP exchange with a model's server. The key goes no further than this file."""

import ipaddress
import json
import os
import re
import time
import urllib.request
from urllib.parse import urlsplit

import aiohttp
import msgspec

from shijin.errors import InputError
from shijin.models.dialects import DIALECTS, Json, join_stream
from shijin.models.failures import Failure, classify, error_in
from shijin.models.spec import ModelSpec
from shijin.records import Reply
from shijin.text.reasoning import storable
from shijin.version import __version__

MAX_RESPONSE_BYTES = 32 << 20
# Shorter keys are placeholders such as EMPTY, which may be ordinary words in a reply.
_REAL_KEY_LENGTH = 16


class Unreachable(Failure):
    """Nothing that speaks the API answered: a wrong URL, unless the server has answered before."""


def _read_key(spec: ModelSpec) -> str:
    key = next(filter(None, (os.environ.get(name, "").strip() for name in spec.key_env)), "")
    if spec.key_env and not key:
        # What was given may be the key itself, which must not be printed.
        is_name = re.fullmatch("[A-Z][A-Z0-9]{0,23}(_[A-Z0-9]+)*", spec.key_env[0])
        variable = spec.key_env[0] if is_name else "that was named (give the variable's name, not the key)"
        raise InputError(f"{spec.name} needs a key, but the environment variable {variable} is not set.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The key for {spec.name} holds characters that no key has. Copy it again.")
    return key


def _proxy_for(url: str) -> str | None:
    """Looked up once: aiohttp's own `trust_env` does it for each request, and reads ~/.netrc too."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        is_local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_local = host == "localhost"
    return (
        None
        if is_local or urllib.request.proxy_bypass(host)
        else urllib.request.getproxies().get(parts.scheme)
    )


class Server:
    def __init__(self, spec: ModelSpec, session: aiohttp.ClientSession) -> None:
        self._session, self._provider = session, spec.provider.name
        self._dialect = DIALECTS[spec.provider.dialect]
        parts = urlsplit(spec.url)
        self._url = parts._replace(path=parts.path + self._dialect.path).geturl()
        self._proxy = _proxy_for(spec.url)
        self._key = _read_key(spec)
        self._headers = {"Content-Type": "application/json", "User-Agent": f"shijin/{__version__}"}
        self._headers |= self._dialect.headers
        if self._key:
            header = spec.provider.key_header
            self._headers[header] = f"Bearer {self._key}" if header == "Authorization" else self._key

    def _hide_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    async def _post(self, request: Json) -> tuple[aiohttp.ClientResponse, str]:
        data, received = msgspec.json.encode(request), bytearray()
        try:
            # A redirect would take the key, and the prompt, to a place that the user did not name.
            async with self._session.post(
                self._url, data=data, headers=self._headers, proxy=self._proxy, allow_redirects=False
            ) as response:
                while not response.content.at_eof():
                    received += await response.content.readany()
                    if len(received) > MAX_RESPONSE_BYTES:
                        raise Failure("rejected", "the response is over the limit of 32 MiB")
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            cause = getattr(error, "os_error", None) or type(error).__name__
            raise Unreachable("transient", f"cannot connect: {cause}") from None
        except TimeoutError:
            raise Failure(
                "timeout", f"no whole answer within the deadline of {self._session.timeout.total:g} s"
            ) from None
        except aiohttp.ClientError as error:
            raise Failure("transient", f"the connection failed ({type(error).__name__})") from None
        text = received.decode(errors="replace")
        return response, self._hide_key(text) if len(self._key) >= _REAL_KEY_LENGTH else text

    async def exchange(self, request: Json) -> tuple[Reply, Json, float]:
        """Give the reply, the body that it came in and the seconds that it took, or raise `Failure`."""
        started = time.monotonic()
        response, text = await self._post(request)
        try:
            return *self._read(response, text), time.monotonic() - started
        except Failure as failure:
            failure.message = storable(self._hide_key(failure.message)[:400])
            raise

    def _read(self, response: aiohttp.ClientResponse, text: str) -> tuple[Reply, Json]:
        status, body = response.status, None
        try:
            is_stream = response.content_type == "text/event-stream"
            body = join_stream(text) if is_stream and status == 200 else json.loads(text)
            if status == 200 and not error_in(body):
                return self._dialect.reply(body), body
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if status == 200:
                kind = Unreachable if response.content_type == "text/html" else Failure
                raise kind(
                    "transient", f"the response is not a chat reply: {' '.join(text[:200].split())}"
                ) from None
        error = error_in(body) or (
            body if isinstance(body, dict) and "message" in body else {"message": text[:500]}
        )
        raise classify(status, response.headers, error, self._provider)
