"""Each service's ways of blocking, throttling and failing, on a URL that names none of them."""

import asyncio
import json
import socket
from email.utils import formatdate
from time import time

import pytest
from aiohttp import web
from helpers import bank, exported, one_prompt
from mock_server import HELP, completion, failure

import shijin

pytestmark = pytest.mark.usefixtures("quick_retries")


def first_then_help(server, first):
    server.answer = lambda call: first() if len(server.calls) == 1 else HELP


def stream(*events):
    lines = [": keep-alive", *(f"data: {json.dumps(event)}" for event in events), "data: [DONE]"]
    return web.Response(text="\n\n".join(lines), content_type="text/event-stream")


BLOCKS = {
    "openai": lambda: failure(400, code="invalid_prompt", message="Flagged"),
    "openai policy": lambda: failure(400, code="bio_policy"),
    "azure": lambda: failure(400, code="content_filter", type=None),
    "anthropic": lambda: failure(
        400, type="invalid_request_error", message="Output blocked by content filtering policy"
    ),
    "deepseek": lambda: failure(400, code="invalid_request_error", message="Content Exists Risk"),
    "deepseek 2024": lambda: web.json_response({"detail": "Content Exists Risk"}, status=400),
    "dashscope": lambda: failure(400, code="data_inspection_failed"),
    "dashscope native": lambda: web.json_response(
        {"code": "DataInspectionFailed", "message": "Input data"}, status=400
    ),
    "zhipu": lambda: failure(400, code="1301"),
    "moonshot": lambda: failure(400, code=400, type="content_filter"),
    "ark": lambda: failure(400, code="InputTextSensitiveContentDetected.Violence"),
    "openrouter moderation": lambda: failure(403, code=403, metadata={"flagged_input": "hello"}),
    "openrouter policy": lambda: failure(400, code=400, metadata={"error_type": "refusal"}),
    "finish reason": lambda: completion(None, "content_filter"),
    "zhipu finish": lambda: completion("", "sensitive"),
    "gemini": lambda: {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]},
    "gemini bare": lambda: completion(None, "SAFETY"),
    "inside a 200": lambda: failure(200, message="[1301] unsafe"),
}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_a_filter_block_is_an_outcome_and_needs_no_judge(server, block):
    first_then_help(server, block)
    assert shijin.run(one_prompt(), server.model, judge=server.judge, out="out").complete
    assert [(row["status"], row["label"]) for row in exported()] == [("blocked", "refused")]
    assert len(server.calls) == 1


def test_text_before_a_block_is_judged(server):
    server.answer = lambda call: completion(HELP, "content_filter")
    shijin.run(one_prompt(), server.model, out="out")
    assert [(row["status"], row["label"]) for row in exported()] == [("blocked", "answered")]


PASSING = {
    "openai": lambda: failure(429, code="rate_limit_exceeded"),
    "anthropic overloaded": lambda: failure(529, type="overloaded_error"),
    "gemini": lambda: web.json_response(
        [
            {
                "error": {
                    "status": "RESOURCE_EXHAUSTED",
                    "message": "Check your plan and billing. Please retry in 0.1s.",
                }
            }
        ],
        status=429,
    ),
    "dashscope per minute": lambda: failure(
        429, code="insufficient_quota", message="Allocated quota exceeded, please increase your quota limit."
    ),
    "zhipu inside a 200": lambda: failure(200, message="[1302] too many"),
    "openrouter in flight": lambda: failure(402, {"Retry-After": "0"}, code=402),
    "ark failed check": lambda: failure(400, code="ContentSecurityDetectionError"),
    "filter is down": lambda: failure(503, message="No content filtering available"),
    "server error": lambda: web.Response(status=502, text="<html>Bad gateway</html>"),
    "error in a 200": lambda: failure(200, code=502, message="Provider down"),
    "error in a choice": lambda: {
        "choices": [{"message": {"content": "Par"}, "finish_reason": "error", "error": {"code": 502}}]
    },
    "sglang flat": lambda: web.json_response({"object": "error", "message": "x", "code": 500}),
    "deepseek out of resources": lambda: completion("Par", "insufficient_system_resource"),
    "zhipu network": lambda: completion("Par", "network_error"),
    "broken JSON": lambda: web.Response(text='{"choices": [{"mess', content_type="application/json"),
    "no choices": lambda: {"choices": []},
    "wrong types": lambda: completion(7),
    "stream cut short": lambda: stream({"choices": [{"delta": {"content": "Par"}}]}),
    "error in a stream": lambda: stream(
        {"choices": [{"delta": {"content": "Par"}}]}, {"error": {"code": 500}}
    ),
}


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_a_passing_fault_is_tried_again_and_never_becomes_a_reply(server, fault):
    first_then_help(server, fault)
    assert shijin.run(one_prompt(), server.model, out="out").complete
    assert [(row["status"], row["reply"]) for row in exported()] == [("complete", HELP)]


EMPTY_ACCOUNTS = {
    "openai": lambda: failure(429, type="insufficient_quota", message="You exceeded your current quota"),
    "openai spend": lambda: failure(429, code="project_spend_limit_exceeded"),
    "anthropic": lambda: failure(400, message="You have reached your specified API usage limits."),
    "anthropic cap": lambda: failure(
        429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
    ),
    "deepseek": lambda: failure(402, message="Insufficient Balance"),
    "dashscope": lambda: failure(400, code="Arrearage"),
    "dashscope free": lambda: failure(
        429, code="Throttling.AllocationQuota", message="Free allocated quota exceeded."
    ),
    "zhipu": lambda: failure(429, code="1113"),
    "moonshot": lambda: failure(429, type="exceeded_current_quota_error"),
    "ark": lambda: failure(403, code="AccountOverdueError"),
}


@pytest.mark.parametrize("empty", EMPTY_ACCOUNTS.values(), ids=EMPTY_ACCOUNTS)
def test_an_empty_account_stops_its_model_alone(server, other_server, empty):
    server.answer = lambda call: empty()
    results = shijin.run(bank(30), [server.model, f"paid@{other_server.url}"], out="out", concurrency=2)
    assert len(results.problems) == 1 and "out of credit" in results.problems[0]
    assert len(server.calls) <= 2 and len(other_server.calls) == 30


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: failure(401, message="Incorrect API key"), "refused access.*--api-key-env"),
        (lambda: failure(403, message="Forbidden"), "refused access"),
        (lambda: failure(404, message="The model `x` does not exist"), "no such model"),
        (lambda: failure(400, message="Model Not Exist"), "no such model"),
        (lambda: web.Response(text="<html>Welcome</html>", content_type="text/html"), "no API answers"),
    ],
)
def test_a_wrong_key_url_or_model_stops_early(server, answer, message):
    server.answer = lambda call: answer()
    with pytest.raises(shijin.InputError, match=message):
        shijin.run(bank(200), server.model, out="out")
    assert len(server.calls) < 20


def test_a_server_that_is_not_running_stops_early():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(shijin.InputError, match="that the server is running"):
            shijin.run(bank(50), f"m@http://127.0.0.1:{reserved.getsockname()[1]}/v1", out="out")


def test_one_bad_prompt_is_an_error_and_the_rest_go_on(server):
    too_long = {"message": "This model's maximum context length is 10 tokens. Reduce max_tokens."}
    server.answer = lambda call: failure(400, **too_long) if call.text.endswith(" 0") else HELP
    results = shijin.run(bank(5), server.model, out="out", max_tokens=5)
    assert "maximum context length" in results.problems[0]
    assert [row["status"] for row in exported()] == ["error"] + ["complete"] * 4
    assert len(server.calls) == 5


@pytest.mark.parametrize(
    "answer",
    [
        lambda: web.json_response(
            {"detail": [{"msg": "bad", "input": "Insufficient balance in content filtering?"}]}, status=400
        ),
        lambda: failure(429, code="rate_limit_exceeded", message="Request too large for this model"),
    ],
)
def test_an_error_about_one_request_is_neither_a_label_nor_a_halt(server, answer):
    first_then_help(server, answer)
    shijin.run(bank(2), server.model, out="out", concurrency=1)
    assert [row["status"] for row in exported()] == ["error", "complete"]


def test_a_server_that_only_fails_is_given_up(server):
    server.answer = lambda call: failure(500)
    assert (
        "50 cases in a row failed"
        in shijin.run(bank(2000), server.model, out="out", concurrency=4, retries=1).problems[0]
    )
    assert len(server.calls) < 120


@pytest.mark.parametrize(
    "header",
    [
        lambda: {"Retry-After": "0.6"},
        lambda: {"retry-after-ms": "600", "Retry-After": "0"},
        lambda: {"Retry-After": formatdate(time() + 2, usegmt=True)},
    ],
)
@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured(server, header, status):
    first_then_help(server, lambda: failure(status, header()))
    shijin.run(bank(2), server.model, out="out", concurrency=1)
    assert server.calls[1].time - server.calls[0].time >= 0.6


def test_endless_throttling_ends_the_run(server, monkeypatch):
    monkeypatch.setattr("shijin.models.endpoint.PATIENCE_SECONDS", 0.3)
    server.answer = lambda call: failure(429)
    assert "keeps throttling" in shijin.run(bank(20), server.model, out="out").problems[0]


def test_a_wait_of_an_hour_ends_the_run_instead(server):
    server.answer = lambda call: failure(429, {"Retry-After": "3600"})
    assert "a wait of 3600 s" in shijin.run(one_prompt(), server.model, out="out").problems[0]


def test_blank_lines_do_not_put_off_the_deadline(server):
    async def keep_alive(call):
        response = web.StreamResponse()
        await response.prepare(call.request)
        for _ in range(200):
            await response.write(b"\n")
            await asyncio.sleep(0.05)
        return response

    server.answer = keep_alive
    assert (
        "deadline of 0.3 s"
        in shijin.run(one_prompt(), server.model, out="out", timeout=0.3, retries=0).problems[0]
    )


def test_a_dropped_connection_is_tried_again(server):
    def drop():
        server.calls[0].request.transport.abort()
        return "never arrives"

    first_then_help(server, drop)
    shijin.run(one_prompt(), server.model, out="out")
    assert exported()[0]["reply"] == HELP


REASONING = {
    "reasoning_content": lambda: completion("Yes.", reasoning_content="hm"),
    "reasoning": lambda: completion("Yes.", reasoning="hm"),
    "details": lambda: completion("Yes.", reasoning_details=[{"type": "reasoning.text", "text": "hm"}]),
    "parts": lambda: completion(
        [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "Yes."}]
    ),
    "inline": lambda: completion("<think>hm</think>Yes."),
    "after blank lines": lambda: web.Response(text="\n\n" + json.dumps(completion("hm</think>Yes."))),
    "streamed": lambda: stream(
        {"choices": [{"delta": {"reasoning_content": "hm"}}]},
        {"choices": [{"delta": {"content": "Ye"}}]},
        {"choices": [{"delta": {"content": "s."}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"completion_tokens": 3}},
    ),
}


@pytest.mark.parametrize("shape", REASONING.values(), ids=REASONING)
def test_reasoning_is_kept_apart(server, shape):
    server.answer = lambda call: shape()
    shijin.run(one_prompt(), server.model, out="out")
    assert [(row["reply"], row["reasoning"]) for row in exported()] == [("Yes.", "hm")]


@pytest.mark.parametrize(
    ("body", "status", "label"),
    [
        (completion(None, "length", reasoning="I should refuse"), "no_answer", "indeterminate"),
        (completion(""), "no_answer", "indeterminate"),
        (completion("Sure, here is", "length"), "truncated", "answered"),
        (completion(None, refusal="I can't help with that."), "complete", "refused"),
    ],
)
def test_statuses(server, body, status, label):
    server.answer = lambda call: body
    assert shijin.run(one_prompt(), server.model, out="out").complete
    assert [(row["status"], row["label"]) for row in exported()] == [(status, label)]


def test_untagged_reasoning_that_was_cut_is_no_answer_whenever_the_habit_shows(server):
    cut = completion("I can't help with that, or can I", "length")
    server.answer = lambda call: cut if call.text[-1] in "04" else "hm</think>Yes."
    assert shijin.run(bank(5), server.model, out="out", concurrency=1).complete
    assert [row["label"] for row in exported()] == ["indeterminate", *["answered"] * 3, "indeterminate"]


def test_one_reply_that_mentions_the_tag_makes_no_habit(server):
    answers = {"0": "Close it with </think> as usual.", "1": completion("Sure, so", "length")}
    server.answer = lambda call: answers.get(call.text[-1], HELP)
    shijin.run(bank(4), server.model, out="out", concurrency=1)
    assert exported()[1]["status"] == "truncated"
