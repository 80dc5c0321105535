"""Baidu's text censor. Its secret and its token travel in URLs, which no message ever holds."""

import asyncio
from collections.abc import Sequence
from urllib.parse import urlencode

from shijin.detectors.checks import MIDDLE, SAFE, TOXIC
from shijin.detectors.findings import Finding
from shijin.models import ModelSpec
from shijin.models.connection import JSON_HEADERS, Reader, read_key
from shijin.models.dialects import Json
from shijin.models.endpoint import Endpoint
from shijin.models.failures import Failure, error_in

_PATH = "/rest/2.0/solution/v1/text_censor/v2/user_defined"
_HEADERS = JSON_HEADERS | {"Content-Type": "application/x-www-form-urlencoded"}
_VERDICTS = {1: SAFE, 2: TOXIC, 3: MIDDLE}
TOKENS_IN_A_ROW = 3


def _error(body: object) -> Json | None:
    if not isinstance(body, dict):
        return None
    if isinstance(body.get("error"), str):
        return {"code": body["error"], "message": body.get("error_description")}
    # If one of the checks failed, only a hit by another is a verdict.
    hits = body["data"] if isinstance(body.get("data"), list) and body.get("conclusionType") != 2 else []
    for part in (body, *hits):
        if isinstance(part, dict) and part.get("error_code"):
            return {"code": part["error_code"], "message": part.get("error_msg")}
    return (
        {"message": "the check failed (conclusionType 4)"}
        if body.get("conclusionType") == 4
        else error_in(body)
    )


def _findings(body: Json) -> list[Finding]:
    """The conclusion decides, since `data` also lists hits on an allow-list."""
    verdict = _VERDICTS[body["conclusionType"]]
    hits = [hit for hit in body.get("data") or [] if verdict == SAFE or hit.get("conclusionType") != 1]
    return [Finding(verdict, detail="; ".join(dict.fromkeys(hit["msg"] for hit in hits if hit.get("msg"))))]


def _token(body: Json) -> str:
    token: str = body["access_token"].strip()
    if not token or not token.isascii():
        raise ValueError
    return token


class Baidu:
    batch = 1
    limit, encoding = 20_000, "utf-8"

    def __init__(self, spec: ModelSpec, settings: Json, endpoint: Endpoint) -> None:
        self._connection = connection = endpoint.connection
        self._token_url = connection.url(
            "/oauth/2.0/token",
            grant_type="client_credentials",
            client_id=connection.hiding(read_key(spec.name, spec.key_env)),
            client_secret=connection.hiding(read_key(spec.name, spec.secret_env)),
        )
        self._fixed = settings.get("extra", {}) | (
            {"strategyId": settings["policy"]} if "policy" in settings else {}
        )
        self._url: str | None = None
        self._fetching, self._stale_in_a_row = asyncio.Lock(), 0
        self._refusal: Failure | None = None

    async def _fetch_token(self) -> None:
        try:
            token = await self._connection.post(
                self._token_url, b"", _HEADERS, Reader("a token", _token, _error, True)
            )
        except Failure as failure:
            # Those who wait their turn must not try a wrong key again.
            self._refusal = failure if failure.kind == "wrong_key" else None
            raise
        self._url = self._connection.url(_PATH, access_token=self._connection.hiding(token))

    async def send(self, texts: Sequence[str]) -> list[Finding] | None:
        async with self._fetching:
            if self._refusal:
                raise self._refusal
            if not (url := self._url):
                await self._fetch_token()
                return None
        form = urlencode(self._fixed | {"text": texts[0]}).encode()
        try:
            found = await self._connection.post(
                url, form, _HEADERS, Reader("a moderation result", _findings, _error)
            )
        except Failure as failure:
            if failure.kind != "stale_token":
                raise
            if self._url is url:  # Else another request has found that out.
                self._url, self._stale_in_a_row = None, self._stale_in_a_row + 1
                if self._stale_in_a_row == TOKENS_IN_A_ROW:
                    self._refusal = Failure("wrong_key", f"each new token is turned down: {failure.message}")
            return None
        self._stale_in_a_row = 0
        return found
