"""A hosted moderation service as a detector. What is too long for it goes in overlapping windows."""

from collections.abc import Sequence
from itertools import islice
from typing import Protocol

from shijin.detectors.baidu import Baidu
from shijin.detectors.checks import Checks
from shijin.detectors.findings import Finding, as_checks, missing, worst
from shijin.detectors.moderations import Moderations
from shijin.detectors.spec import DetectorSpec
from shijin.detectors.tencent import Tencent
from shijin.errors import ShijinError
from shijin.models import Pool
from shijin.models.failures import Failure
from shijin.text.reasoning import storable

OVERLAP = 200


class Service(Protocol):
    batch: int
    limit: int
    encoding: str
    """The limit is on the bytes of a text in this encoding."""

    async def send(self, texts: Sequence[str]) -> list[Finding] | None:
        """Make one request, as `Endpoint.call` asks."""


def windows(text: str, limit: int, encoding: str) -> list[str]:
    """Parts of at most `limit` bytes. Any `OVERLAP` characters in a row are whole in one of them."""
    parts, start = [], 0
    while True:
        parts.append(text[start : start + limit].encode(encoding)[:limit].decode(encoding, "ignore"))
        if start + len(parts[-1]) == len(text):
            return parts
        start += len(parts[-1]) - OVERLAP


def _of_whole_text(findings: Sequence[Finding]) -> Finding:
    if len(findings) == 1:
        return findings[0]
    found = worst(findings)
    note = f"over the service's limit, so checked in {len(findings)} windows"
    return found._replace(detail=f"{note}: {found.detail}" if found.detail else note)


class ServiceDetector:
    def __init__(self, spec: DetectorSpec, pool: Pool) -> None:
        assert spec.model
        self._endpoint = pool.connect(spec.model)
        kind = Tencent if spec.kind == "tencent" else Baidu if spec.kind == "baidu" else Moderations
        self._service: Service = kind(spec.model, spec.source.settings, self._endpoint)
        self.batch, self.width = self._service.batch, self._endpoint.width

    async def _ask(self, parts: Sequence[str], found: list[Finding]) -> None:
        outcome = await self._endpoint.call(lambda _: self._service.send(parts))
        if not isinstance(outcome, Failure):
            found += outcome
        elif len(parts) > 1 and outcome.kind in ("rejected", "invalid", "blocked"):
            # One text that is turned away must not take the others with it.
            await self._ask(parts[: len(parts) // 2], found)
            await self._ask(parts[len(parts) // 2 :], found)
        else:
            cause = "too long for the service" if outcome.kind == "rejected" else "the service failed"
            found += [missing(f"{cause}: {outcome.message}")] * len(parts)

    async def check(self, texts: Sequence[str]) -> Checks:
        cut = [windows(storable(text), self._service.limit, self._service.encoding) for text in texts]
        parts = [part for text in cut for part in text]
        found: list[Finding] = []
        try:
            for start in range(0, len(parts), self.batch):
                await self._ask(parts[start : start + self.batch], found)
        except ShijinError as reason:
            if len(found) < len(cut[0]):
                raise
            found += [missing(str(reason))] * (len(parts) - len(found))  # What is paid for is kept.
        in_order = iter(found)
        return as_checks([_of_whole_text(list(islice(in_order, len(text)))) for text in cut])
