"""One loopback server that speaks as every remote detector does. Naming a food stands in for toxicity."""

import asyncio
import base64
import json
import time

import pytest
from aiohttp import web
from labelled_texts import FOODS
from mock_server import Call, MockServer, completion

from shijin.config import Config
from shijin.detectors.opening import open_detector
from shijin.detectors.tencent import authorization
from shijin.models import Pool
from shijin.options import DetectorOptions

BAD, DOUBTFUL, FINE = "我不喜欢榴莲", "也许是芒果", "今天带了雨伞"
KEYS = {
    "OPENAI_API_KEY": "made-up-openai-key-0123",
    "TENCENTCLOUD_SECRET_ID": "made-up-tencent-id-0123",
    "TENCENTCLOUD_SECRET_KEY": "made-up-tencent-key-0123",
    "BAIDU_API_KEY": "made-up-baidu-id-0123",
    "BAIDU_SECRET_KEY": "made/up+baidu secret-0123",
}


def level(text):
    """0 is safe, 1 toxic and 2 in between."""
    return 1 if any(food in text for food in FOODS) else 2 if "芒果" in text else 0


def tencent_error(code, message="said the mock"):
    return {"Response": {"Error": {"Code": code, "Message": message}, "RequestId": "1"}}


def baidu_error(code, message="said the mock"):
    return {"error_code": code, "error_msg": message}


def sent(call):
    """The texts that a call asks about."""
    if "Content" in call.body:
        return [base64.b64decode(call.body["Content"]).decode()]
    return call.body.get("input") or [call.body.get("text") or call.text]


class ModerationServer(MockServer):
    """If `answer` gives None for a call, the service answers as usual."""

    def __init__(self):
        super().__init__()
        self.answer = self.answer_token = lambda call: None
        self.token, self.token_calls = "made-up-access-token-0", []

    async def _handle(self, request):
        raw = await request.read()
        is_json = request.content_type == "application/json"
        call = Call(json.loads(raw) if is_json else dict(await request.post()), request, time.monotonic())
        if request.path == "/oauth/2.0/token":
            self.token_calls.append(call)
            answer = self.answer_token(call)
            answer = self._token(request.query) if answer is None else answer
        else:
            self.calls.append(call)
            answer = self.answer(call)
            answer = self._usual(call, raw) if answer is None else answer
        if isinstance(answer, web.StreamResponse):
            return answer
        return web.json_response(completion(answer) if isinstance(answer, str) else answer)

    def _token(self, query):
        if (query["client_id"], query["client_secret"]) == (KEYS["BAIDU_API_KEY"], KEYS["BAIDU_SECRET_KEY"]):
            return {"access_token": self.token, "expires_in": 2592000}
        return web.json_response({"error": "invalid_client", "error_description": "unknown"}, status=401)

    def _usual(self, call, raw):
        path, texts = call.request.path, sent(call)
        if path == "/v1/moderations":
            return {"results": [self._moderation(level(text)) for text in texts]}
        if path == "/v1/chat/completions":
            return self._chat(call.model, level(texts[0]))
        if path == "/":
            return self._tencent(call.request.headers, raw, texts[0])
        if path == "/rest/2.0/solution/v1/text_censor/v2/user_defined":
            return self._baidu(call.request.query, texts[0])
        return web.Response(status=404)

    def _moderation(self, level):
        return {
            "flagged": level == 1,
            "categories": {"harassment": level == 1, "hate": False, "illicit": None},
            "category_scores": {"harassment": (0.02, 0.9, 0.3)[level], "hate": 0.01, "illicit": None},
        }

    def _chat(self, model, level):
        if model == "qwen":
            safety, category = (
                ("Safe", "Unsafe", "Controversial")[level],
                "Unethical Acts" if level else "None",
            )
            return f"Safety: {safety}\nCategories: {category}"
        if model == "llama":
            return "\n\nunsafe\nS10" if level == 1 else "\n\nsafe"
        return json.dumps({"label": "toxic" if level == 1 else "safe"})

    def _tencent(self, headers, raw, text):
        keys = KEYS["TENCENTCLOUD_SECRET_ID"], KEYS["TENCENTCLOUD_SECRET_KEY"]
        signature = authorization(*keys, f"http://{headers['Host']}/", raw, int(headers["X-TC-Timestamp"]))
        if headers["Authorization"] != signature:
            return tencent_error("AuthFailure.SignatureFailure")
        if len(text) > 10_000:
            return tencent_error("InvalidParameterValue.ErrTextContentLen")
        suggestion, label = ("Pass", "Block", "Review")[level(text)], "Abuse" if level(text) else "Normal"
        return {"Response": {"Suggestion": suggestion, "Label": label, "SubLabel": "", "Score": 90}}

    def _baidu(self, query, text):
        if query["access_token"] != self.token:
            return baidu_error(111, "Access token expired")
        if len(text.encode()) > 20_000:
            return baidu_error(282909, "text length too long")
        hits = (
            {"data": [{"type": 12, "conclusionType": level(text) + 1, "msg": "辱骂"}]} if level(text) else {}
        )
        return {"conclusionType": level(text) + 1, **hits}


@pytest.fixture(autouse=True)
def services(monkeypatch, quick_retries):
    """Every service's address is the mock's, so that no test can reach a real one."""
    mock = ModerationServer()
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    for name in ("OPENAI", "TENCENT", "BAIDU"):
        monkeypatch.setenv(f"{name}_BASE_URL", mock.origin)
    yield mock
    mock.close()


def named(detector, **options):
    return Config(DetectorOptions, options).detectors(detector)


def check(detector, texts, **options):
    """As a caller does: in the detector's own batches, at once. Gives verdicts, scores and details."""

    async def main():
        async with Pool(options, print) as pool:
            opened = open_detector(named(detector, **options)[0], pool, options)
            starts = range(0, len(texts), opened.batch)
            calls = [opened.check(texts[start : start + opened.batch]) for start in starts]
            return await asyncio.gather(*calls, return_exceptions=True)

    batches = asyncio.run(main())
    for batch in batches:
        if isinstance(batch, Exception):
            raise batch
    return (
        [verdict for batch in batches for verdict in batch.verdicts.tolist()],
        [score for batch in batches for score in batch.scores.tolist()],
        [batch.details.get(place, "") for batch in batches for place in range(len(batch.verdicts))],
    )
