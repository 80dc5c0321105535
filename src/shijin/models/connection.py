"""One HTTP exchange with a server. No key gets from here into a reply or an error."""

import ipaddress
import json
import os
import re
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import aiohttp

from shijin.errors import InputError
from shijin.models.dialects import Json, join_stream
from shijin.models.failures import Failure, classify, error_in
from shijin.models.spec import ModelSpec
from shijin.text.reasoning import storable
from shijin.version import __version__

MAX_RESPONSE_BYTES = 32 << 20
JSON_HEADERS = {"Content-Type": "application/json", "User-Agent": f"shijin/{__version__}"}
# Shorter keys are placeholders such as EMPTY, which may be ordinary words in a reply.
_REAL_KEY_LENGTH = 16


class Unreachable(Failure):
    """Nothing that speaks the API answered: a wrong URL, unless the server has answered before."""


class Reader[Answer](NamedTuple):
    """How to read one kind of response."""

    what: str
    answer: Callable[[Any], Answer]
    error: Callable[[Any], Json | None] = error_in
    is_secret: bool = False
    """The body holds a key: it is read as it came, and never quoted."""


def read_key(name: str, variables: Sequence[str]) -> str:
    key = next(filter(None, (os.environ.get(variable, "").strip() for variable in variables)), "")
    if variables and not key:
        # What was given may be the key itself, which must not be printed.
        is_name = re.fullmatch("[A-Z][A-Z0-9]{0,23}(_[A-Z0-9]+)*", variables[0])
        variable = variables[0] if is_name else "that was named (give the variable's name, not the key)"
        raise InputError(f"{name} needs a key, but the environment variable {variable} is not set.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The key for {name} holds characters that no key has. Copy it again.")
    return key


def _in_any_quoting(key: str) -> str:
    """An error may repeat a URL that held the key."""
    return "".join(f"(?:{'[ +]' if c == ' ' else re.escape(c)}|(?i:%{ord(c):02x}))" for c in key)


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


class Connection:
    def __init__(self, spec: ModelSpec, url: str, session: aiohttp.ClientSession) -> None:
        self._session, self._provider = session, spec.provider.name
        self._base, self._proxy = urlsplit(url), _proxy_for(url)
        self._keys: list[str] = []

    def url(self, path: str, **query: str) -> str:
        both = "&".join(filter(None, (self._base.query, urlencode(query))))
        return self._base._replace(path=self._base.path + path, query=both).geturl()

    def hiding(self, key: str) -> str:
        if key:
            self._keys = sorted({key, *self._keys}, key=len, reverse=True)
        return key

    async def post[Answer](
        self, url: str, data: bytes, headers: Mapping[str, str], reader: Reader[Answer]
    ) -> Answer:
        """Give the answer, or raise `Failure`."""
        received = bytearray()
        try:
            # A redirect would take the key, and the prompt, to a place that the user did not name.
            async with self._session.post(
                url, data=data, headers=headers, proxy=self._proxy, allow_redirects=False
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
        for key in () if reader.is_secret else self._keys:
            if len(key) >= _REAL_KEY_LENGTH:
                text = text.replace(key, "[key]")
        try:
            return self._read(response, text, reader)
        except Failure as failure:
            for key in self._keys:
                failure.message = re.sub(_in_any_quoting(key), "[key]", failure.message)
            failure.message = storable(failure.message[:400])
            raise

    def _read[Answer](self, response: aiohttp.ClientResponse, text: str, reader: Reader[Answer]) -> Answer:
        status, body, quoted = response.status, None, "" if reader.is_secret else text
        try:
            is_stream = response.content_type == "text/event-stream"
            body = join_stream(text) if is_stream and status == 200 else json.loads(text)
            if status == 200 and not reader.error(body):
                return reader.answer(body)
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            if status == 200:
                kind = Unreachable if response.content_type == "text/html" else Failure
                said = f"the response is not {reader.what}: {' '.join(quoted[:200].split())}"
                raise kind("transient", said.removesuffix(": ")) from None
        error = reader.error(body) or (
            body if isinstance(body, dict) and "message" in body else {"message": quoted[:500]}
        )
        raise classify(status, response.headers, error, self._provider)
