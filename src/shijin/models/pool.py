"""Open a run's models, which share connections, limits for each server, and one budget."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from shijin.models.budget import Budget
from shijin.models.function import FunctionModel
from shijin.models.limiter import Limiter, ServerSlots
from shijin.models.local import Engine, LocalModel
from shijin.models.settings import Settings
from shijin.models.spec import ModelSpec
from shijin.options import RequestOptions
from shijin.records import Model

if TYPE_CHECKING:
    import aiohttp

    from shijin.models.endpoint import Endpoint

TIMEOUT_SECONDS = 600
CONNECT_SECONDS = 20
RETRIES = 4


class Pool(AsyncExitStack):
    def __init__(self, options: RequestOptions, warn: Callable[[str, str], None]) -> None:
        """`warn` takes a model's name and a message."""
        super().__init__()
        self.budget = Budget(options.get("max_requests"))
        self.concurrency = options.get("concurrency")
        self.timeout = options.get("timeout", TIMEOUT_SECONDS)
        self._retries = options.get("retries", RETRIES)
        self._warn = warn
        self._server_slots: dict[str, ServerSlots] = {}

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        import aiohttp

        # The deadline is for the whole request: a server that sends blank lines never trips a read timeout.
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=self.timeout, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self.push_async_callback(session.close)
        return session

    @cached_property
    def _engine(self) -> Engine:
        engine = Engine()
        self.callback(engine.close)
        return engine

    def open(self, spec: ModelSpec) -> Model:
        warn = partial(self._warn, spec.name)
        if spec.kind == "hf":
            return LocalModel(spec, self._engine, self.budget, self.concurrency)
        if spec.kind == "python":
            model = FunctionModel(spec, self.budget, self.concurrency, self.timeout, warn)
            self.callback(model.close)
            return model
        from shijin.models.server import ServedModel

        return ServedModel(spec, self.connect(spec), Settings(spec, warn))

    def connect(self, spec: ModelSpec) -> Endpoint:
        from shijin.models.connection import Connection
        from shijin.models.endpoint import Endpoint
        from shijin.models.replicas import Replica, Replicas

        replicas = []
        for url in (spec.url, *spec.replicas):
            # Services throttle each model apart, so each finds its own pace, under one cap for the server.
            slots = self._server_slots.setdefault(urlsplit(url).netloc.lower(), ServerSlots(self.concurrency))
            replicas.append(Replica(url, Connection(spec, url, self._session), Limiter(slots, self.timeout)))
        return Endpoint(spec, Replicas(replicas, partial(self._warn, spec.name)), self.budget, self._retries)
