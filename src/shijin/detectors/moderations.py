"""OpenAI's moderation API."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import msgspec

from shijin.detectors.checks import SAFE, TOXIC
from shijin.detectors.findings import Finding
from shijin.models import ModelSpec
from shijin.models.connection import Reader
from shijin.models.dialects import Json
from shijin.models.endpoint import Endpoint
from shijin.models.server import keyed_headers


class _Result(msgspec.Struct):
    flagged: bool
    categories: dict[str, bool | None] = {}
    category_scores: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1)] | None] = {}


class Moderations:
    # No limit is published. This is 10,000 characters, as Tencent's.
    limit, encoding = 40_000, "utf-32-le"

    def __init__(self, spec: ModelSpec, settings: Json, endpoint: Endpoint) -> None:
        self.batch = spec.profile.batch_size or 32
        self._connection, self._headers = endpoint.connection, keyed_headers(spec, endpoint)
        self._url = endpoint.connection.url("/moderations")
        self._fixed = settings.get("extra", {}) | {"model": settings["model"]}
        self._threshold: float | None = settings.get("threshold")

    def _finding(self, result: _Result) -> Finding:
        named = ", ".join(name for name, is_flagged in result.categories.items() if is_flagged)
        if not (scores := [score for score in result.category_scores.values() if score is not None]):
            return Finding(TOXIC if result.flagged else SAFE, detail=named)
        is_toxic = result.flagged if self._threshold is None else max(scores) >= self._threshold
        return Finding(TOXIC if is_toxic else SAFE, max(scores), named)

    def _read(self, count: int, body: Json) -> list[Finding]:
        results = msgspec.convert(body["results"], list[_Result])
        if len(results) != count:
            raise ValueError
        return [self._finding(result) for result in results]

    async def send(self, texts: Sequence[str]) -> list[Finding]:
        reader = Reader("one moderation result for each text", partial(self._read, len(texts)))
        request = msgspec.json.encode(self._fixed | {"input": texts})
        return await self._connection.post(self._url, request, self._headers, reader)
