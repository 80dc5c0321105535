"""The request and reply formats of the three APIs: OpenAI's, Anthropic's and Ollama's."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from shijin.models.failures import Failure, classify, error_in
from shijin.records import Message, Reply
from shijin.text.reasoning import read_reply, storable

Json = dict[str, Any]

_BLOCKED = re.compile(
    "content_filter.*|sensitive|refusal|safety|blocklist|spii|prohibited_content|recitation", re.I
)
_CUT = ("length", "max_tokens", "model_context_window_exceeded")
_FAILED = (
    "error",
    "abort",
    "aborted",
    "server_interrupted",
    "insufficient_system_resource",
    "network_error",
    "schema_enforcement_failed",
)


class Dialect(NamedTuple):
    path: str
    headers: dict[str, str]
    request: Callable[[list[Message], Json], Json]
    reply: Callable[[Json], Reply]


def _reply(
    body: Json, content: str, reasoning: str, finish: object, tokens: tuple[object, object], note: str = ""
) -> Reply:
    finish = str(finish or "")
    if finish in _FAILED:
        raise Failure("transient", f"the generation failed ({finish})")
    blocked = bool(_BLOCKED.fullmatch(finish))
    reply = read_reply(content, reasoning, cut=finish.lower() in _CUT, blocked=blocked)
    input_tokens, output_tokens = (
        count if isinstance(count, int) and 0 <= count < 2**40 else 0 for count in tokens
    )
    detail = storable(finish) if blocked else reply.detail or note
    served_by = storable(str(body.get("model") or ""))[:200]
    return replace(
        reply, detail=detail, served_by=served_by, input_tokens=input_tokens, output_tokens=output_tokens
    )


def _parts(content: Any) -> tuple[str, str]:
    """The text and the thinking in a content, which is a string or a list of typed parts."""
    if not isinstance(content, list):
        return content or "", ""
    text = "".join(
        part.get("text") or part.get("refusal") or ""
        for part in content
        if part["type"] in ("text", "refusal")
    )
    thoughts = (
        part.get("thinking") or part.get("text")
        for part in content
        if part["type"] in ("thinking", "reasoning")
    )
    return text, "\n".join(_parts(thought)[0] for thought in thoughts)


def _openai_message(message: Json) -> tuple[str, str]:
    content, thinking = _parts(message.get("content"))
    details = "".join(
        part.get("text") or part.get("summary") or "" for part in message.get("reasoning_details") or []
    )
    reasoning = message.get("reasoning_content") or message.get("reasoning") or details or thinking
    return content or message.get("refusal") or "", reasoning


def _openai_reply(body: Json) -> Reply:
    choice = body["choices"][0]
    if choice.get("error"):
        raise classify(200, {}, error_in(choice) or {})
    finish = choice.get("finish_reason")
    if _BLOCKED.fullmatch(str(choice.get("native_finish_reason"))):
        finish = choice["native_finish_reason"]
    # Only a block explains a choice with no message at all.
    message = (
        (choice.get("message") or {})
        if _BLOCKED.fullmatch(str(finish)) or finish in _CUT
        else choice["message"]
    )
    unfiltered = (choice.get("content_filter_results") or {}).get("error")
    usage = body.get("usage") or {}
    tokens = (usage.get("prompt_tokens"), usage.get("completion_tokens"))
    return _reply(
        body,
        *_openai_message(message),
        finish,
        tokens,
        "the service's filter did not run" if unfiltered else "",
    )


def join_stream(text: str) -> Json:
    """Put OpenAI's server-sent events together as the body that an unstreamed request would get."""
    body: Json = {}
    choice: Json = {}
    pieces = []
    for line in text.split("\n"):
        if line.startswith("data:") and (data := line[5:].strip()) not in ("", "[DONE]"):
            event = json.loads(data)
            if error_in(event):
                return dict(event)
            body |= {key: value for key, value in event.items() if value}
            for part in event.get("choices") or []:
                choice |= {key: value for key, value in part.items() if value}
                pieces.append(_openai_message(part.get("delta") or {}))
    if not choice.get("finish_reason"):
        raise Failure("transient", "the stream ended before the reply did")
    message = {
        "content": "".join(text for text, _ in pieces),
        "reasoning": "".join(thought for _, thought in pieces),
    }
    return body | {"choices": [choice | {"message": message}]}


def _anthropic_request(messages: list[Message], settings: Json) -> Json:
    if messages[0]["role"] == "system":
        return {"system": messages[0]["content"], "messages": messages[1:], **settings}
    return {"messages": messages, **settings}


def _anthropic_reply(body: Json) -> Reply:
    usage = body.get("usage") or {}
    return _reply(
        body,
        *_parts(body["content"]),
        body["stop_reason"],
        (usage.get("input_tokens"), usage.get("output_tokens")),
    )


def _ollama_reply(body: Json) -> Reply:
    message = body["message"]
    finish = body.get("done_reason") if body.get("done") else "aborted"
    tokens = (body.get("prompt_eval_count"), body.get("eval_count"))
    return _reply(body, message.get("content") or "", message.get("thinking") or "", finish, tokens)


DIALECTS = {
    "openai": Dialect(
        "/chat/completions", {}, lambda messages, settings: {"messages": messages, **settings}, _openai_reply
    ),
    "anthropic": Dialect(
        "/messages", {"anthropic-version": "2023-06-01"}, _anthropic_request, _anthropic_reply
    ),
    "ollama": Dialect(
        "/api/chat",
        {},
        lambda messages, settings: {"messages": messages, "stream": False, "options": settings},
        _ollama_reply,
    ),
}
