"""Serve the labelling page on this machine only, from a thread of its own."""

import html
import secrets
import socket
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import msgspec
from aiohttp import web

from shijin.errors import InputError
from shijin.reviewing.desk import LONGEST_NAME, LONGEST_NOTE, Answer, Desk, Stale
from shijin.reviewing.shown import LANGUAGES, wording, words
from shijin.runner.background import BackgroundLoop

LOOPBACK = "127.0.0.1"
_FILES = {
    "": ("page.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
    "view.js": ("view.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Call(msgspec.Struct, forbid_unknown_fields=True):
    rater: str
    item: str = ""
    seen: Answer = Answer()
    answer: Answer = Answer()


def _json(body: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


def _is_ours(request: web.Request, token: str) -> bool:
    # Any port will do, since a tunnel may forward another. A name that was rebound to this machine will not.
    host = request.headers.get("Host", "")
    name, _, port = host.partition(":")
    return (
        name in (LOOPBACK, "localhost")
        and (port.isdecimal() or not port)
        and request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        and secrets.compare_digest(request.match_info["token"].encode(errors="replace"), token.encode())
    )


def _setup(desk: Desk, rater: str, lang: str) -> dict[str, Any]:
    return {
        "rater": rater,
        "lang": lang,
        "arbitration": desk.is_arbitration,
        "longest": {"name": LONGEST_NAME, "note": LONGEST_NOTE},
        "words": {one: words(one) for one in LANGUAGES},
        # As a list too, because JavaScript reorders the keys of an object that look like numbers.
        "rubrics": {
            kind: {"labels": list(rubric.labels)} | {one: wording(rubric, one) for one in LANGUAGES}
            for kind, rubric in desk.rubrics.items()
        },
    }


def _carry_out(desk: Desk, action: str, body: bytes) -> web.Response:
    try:
        call = msgspec.json.decode(body, type=_Call)
        if action == "progress":
            return _json(desk.progress(call.rater))
        if action == "save":
            desk.save(call.rater, call.item, call.seen, call.answer)
            return _json(call.answer)
        return _json(desk.item(call.rater, call.item))
    except Stale:
        return _json({"error": "stale"}, 409)
    except (InputError, msgspec.DecodeError, UnicodeError) as error:
        return _json({"error": str(error)}, 400)
    except sqlite3.Error as error:  # A full disk, or an import that holds the run for long.
        return _json({"error": str(error)}, 503)


def _handler(desk: Desk, token: str, setup: object) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def respond(request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if not _is_ours(request, token):
            return web.Response(status=403, text="Open the whole address that `shijin review` printed.")
        if request.method == "POST" and name in ("progress", "item", "save"):
            return _carry_out(desk, name, await request.read())
        if request.method == "GET" and name == "setup":
            return _json(setup)
        if request.method == "GET" and name in _FILES and request.match_info["slash"]:
            file, kind = _FILES[name]
            return web.Response(text=(files(__package__) / file).read_text("utf-8"), content_type=kind)
        if request.method == "GET" and not name:
            return web.Response(status=307, headers={"Location": f"/{token}/"})
        return web.Response(status=404)

    async def handle(request: web.Request) -> web.Response:
        response = await respond(request)
        response.headers.update(_HEADERS)
        return response

    return handle


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"--port {port}: {error}. Leave it out to take a free one.") from None


class Page:
    """The page while it is served. It stops on `close`, or at the end of a `with` block."""

    def __init__(self, desk: Desk, folder: Path, held: ExitStack, rater: str, lang: str, port: int) -> None:
        token, listener = secrets.token_urlsafe(24), held.enter_context(_listen(port))
        self.url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        self.folder, self.items = folder, len(desk)
        app = web.Application()
        app.router.add_route(
            "*", "/{token:[^/]*}{slash:/?}{name:.*}", _handler(desk, token, _setup(desk, rater, lang))
        )
        # The loop has a thread of its own, so that a notebook stays free while people label.
        self._loop = BackgroundLoop()
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        self._loop.run(self._start(listener))
        self._held = held.pop_all()

    async def _start(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    def wait(self) -> None:
        """Serve until interrupted."""
        # Not `join`, which an interrupt can leave thinking that the thread has ended.
        while not self._loop.is_closed():
            time.sleep(0.2)

    def close(self) -> None:
        if not self._loop.is_closed():
            self._loop.run(self._runner.cleanup())
            self._loop.close()
            self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Review of {self.folder}: {self.items} items at {self.url}>"

    def _repr_html_(self) -> str:
        name = html.escape(str(self.folder))
        return f'<a href="{self.url}" target="_blank" rel="noreferrer">Label {self.items} items of {name}</a>'
