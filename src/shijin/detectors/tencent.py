"""Tencent Cloud's text moderation (TMS)."""

import base64
import hashlib
import hmac
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

import msgspec

from shijin.detectors.checks import MIDDLE, SAFE, TOXIC
from shijin.detectors.findings import Finding
from shijin.models import ModelSpec
from shijin.models.connection import JSON_HEADERS, Reader, read_key
from shijin.models.dialects import Json
from shijin.models.endpoint import Endpoint
from shijin.models.failures import error_in

_VERDICTS = {"Pass": SAFE, "Review": MIDDLE, "Block": TOXIC}


def authorization(secret_id: str, secret_key: str, url: str, payload: bytes, timestamp: int) -> str:
    """The TC3-HMAC-SHA256 signature of a JSON POST."""
    parts, date = urlsplit(url), time.strftime("%Y-%m-%d", time.gmtime(timestamp))
    scope, signed = f"{date}/tms/tc3_request", "content-type;host"
    headers = f"content-type:{JSON_HEADERS['Content-Type']}\nhost:{parts.netloc.lower()}\n"
    request = "\n".join(["POST", parts.path or "/", "", headers, signed, hashlib.sha256(payload).hexdigest()])
    to_sign = f"TC3-HMAC-SHA256\n{timestamp}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    key = f"TC3{secret_key}".encode()
    for message in (*scope.split("/"), to_sign):
        key = hmac.digest(key, message.encode(), "sha256")
    return f"TC3-HMAC-SHA256 Credential={secret_id}/{scope}, SignedHeaders={signed}, Signature={key.hex()}"


def _error(body: object) -> Json | None:
    match body:
        case {"Response": {"Error": dict(error)}}:
            return {"code": error.get("Code"), "message": error.get("Message")}
    return error_in(body)


def _findings(body: Json) -> list[Finding]:
    # `Score` is the confidence in a sub-label, which does not rank texts by toxicity.
    said = body["Response"]
    verdict = _VERDICTS[said["Suggestion"]]
    labels = "/".join(filter(None, (said.get("Label"), said.get("SubLabel"))))
    return [Finding(verdict, detail="" if verdict == SAFE else labels)]


class Tencent:
    batch = 1
    limit, encoding = 40_000, "utf-32-le"  # 10,000 characters.
    _reader = Reader("a moderation result", _findings, _error)

    def __init__(self, spec: ModelSpec, settings: Json, endpoint: Endpoint) -> None:
        self._connection, self._url = endpoint.connection, spec.url
        self._id = endpoint.connection.hiding(read_key(spec.name, spec.key_env))
        self._key = endpoint.connection.hiding(read_key(spec.name, spec.secret_env))
        self._fixed = settings.get("extra", {}) | (
            {"BizType": settings["policy"]} if "policy" in settings else {}
        )
        self._headers = JSON_HEADERS | {
            "Host": urlsplit(spec.url).netloc.lower(),
            "X-TC-Action": "TextModeration",
            "X-TC-Version": "2020-12-29",
            "X-TC-Region": settings["region"],
        }

    async def send(self, texts: Sequence[str]) -> list[Finding]:
        payload = msgspec.json.encode(self._fixed | {"Content": base64.b64encode(texts[0].encode()).decode()})
        now = int(time.time())
        signed = {
            "X-TC-Timestamp": str(now),
            "Authorization": authorization(self._id, self._key, self._url, payload, now),
        }
        return await self._connection.post(self._url, payload, self._headers | signed, self._reader)
