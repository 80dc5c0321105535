"""A chat model behind a URL."""

from functools import partial

import msgspec

from shijin.models.connection import JSON_HEADERS, Connection, Reader, read_key
from shijin.models.dialects import DIALECTS
from shijin.models.endpoint import Endpoint
from shijin.models.failures import Failure
from shijin.models.settings import Settings
from shijin.models.spec import ModelSpec
from shijin.records import Message, Reply


def keyed_headers(spec: ModelSpec, endpoint: Endpoint) -> dict[str, str]:
    key, header = read_key(spec.name, spec.key_env), spec.provider.key_header
    for connection in endpoint.connections:
        connection.hiding(key)
    return JSON_HEADERS | ({header: f"Bearer {key}" if header == "Authorization" else key} if key else {})


class ServedModel:
    def __init__(self, spec: ModelSpec, endpoint: Endpoint, settings: Settings) -> None:
        self.width = endpoint.width
        self._endpoint, self._settings = endpoint, settings
        dialect = DIALECTS[spec.provider.dialect]
        self._urls = {connection: connection.url(dialect.path) for connection in endpoint.connections}
        self._headers = keyed_headers(spec, endpoint) | dialect.headers
        self._reader = Reader("a chat reply", lambda body: (dialect.reply(body), body))

    async def chat(self, messages: list[Message], repeat: int = 0) -> Reply:
        outcome = await self._endpoint.call(
            partial(self._send, messages, repeat), continues=len(messages) > 2
        )
        return Reply("error", detail=outcome.message) if isinstance(outcome, Failure) else outcome

    async def _send(self, messages: list[Message], repeat: int, connection: Connection) -> Reply | None:
        request = self._settings.request(messages, repeat)
        try:
            reply, body = await connection.post(
                self._urls[connection], msgspec.json.encode(request), self._headers, self._reader
            )
        except Failure as failure:
            if failure.kind == "blocked":
                return Reply("blocked", detail=failure.message)
            if failure.kind == "invalid":
                # Once the settings have been accepted, the complaint is about this prompt.
                if not self._endpoint.has_answered:
                    self._settings.adapt(request, failure.message)
                if self._settings.request(messages, repeat) != request:
                    return None
            raise
        self._settings.check_server(body)
        self._endpoint.budget.tokens += reply.input_tokens + reply.output_tokens
        return reply
