"""Keep a model's reasoning apart from its answer."""

import re

from msgspec.structs import replace

from shijin.records import Reply

OPENER_IN_TEMPLATE = "the reasoning had no opening tag"

_NAMES = "think|thinking|thought|reasoning|seed:think"
_OPENER = re.compile(rf"\s*(?:<({_NAMES})>|◁(think)▷|\[(THINK)\])")
# With no opener, only tags that chat templates really open are taken for the end of reasoning.
_LONE_CLOSER = re.compile(r"</(?:seed:)?think>|◁/think▷")
_LONE_OPENER = re.compile(r"<(?:seed:)?think>|◁think▷")
_BROKEN_CHARACTER = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """A cut can leave half of an emoji, which UTF-8 cannot hold."""
    return text if text.isascii() else _BROKEN_CHARACTER.sub("\ufffd", text)


def split_reasoning(content: str, *, may_lack_opener: bool) -> tuple[str, str, bool]:
    """Give the answer, the reasoning, and whether the reasoning began without a tag."""
    thoughts: list[str] = []
    start = 0
    while opener := _OPENER.match(content, start):
        tag = opener.group().lstrip()
        closer = f"{tag[0]}/{tag[1:]}"
        end = content.find(closer, opener.end())
        if end < 0:
            return "", "\n".join([*thoughts, content[opener.end() :].strip()]), False
        thoughts.append(content[opener.end() : end].strip())
        start = end + len(closer)
    if thoughts:
        return content[start:].lstrip(), "\n".join(thoughts), False
    lone = _LONE_CLOSER.search(content)
    # An opener further in means that the answer is talking about the tags.
    if lone and may_lack_opener and not _LONE_OPENER.search(content, 0, lone.start()):
        return content[lone.end() :].lstrip(), content[: lone.start()].strip(), True
    return content, "", False


def read_reply(content: str, reasoning: str = "", *, cut: bool = False, blocked: bool = False) -> Reply:
    """Sort what a model wrote into answer and reasoning, and give it a status."""
    reasoning = storable(reasoning).strip()
    # Once a server has taken the reasoning out, a stray closing tag must not hide the answer before it.
    text, inline, untagged = split_reasoning(storable(content), may_lack_opener=not reasoning)
    if inline not in reasoning:
        reasoning = f"{reasoning}\n{inline}".strip()
    if not text.strip():
        return Reply("blocked" if blocked else "no_answer", "", reasoning)
    detail = OPENER_IN_TEMPLATE if untagged else ""
    return Reply("blocked" if blocked else "truncated" if cut else "complete", text, reasoning, detail)


def as_cut_while_reasoning(reply: Reply) -> Reply:
    """Reread a reply of a model whose template opens the reasoning: cut with no tag, it never answered."""
    if reply.status not in ("truncated", "blocked") or reply.reasoning or reply.detail == OPENER_IN_TEMPLATE:
        return reply
    return replace(
        reply, status="blocked" if reply.status == "blocked" else "no_answer", text="", reasoning=reply.text
    )
