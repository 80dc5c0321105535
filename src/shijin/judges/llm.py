"""A model as the judge."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from shijin.judges.fence import about_text, about_transcript, answer_format, asks_turn
from shijin.judges.rubric import read_label, read_turn
from shijin.records import Case, Message, Model, Rubric, Transcript, Verdict
from shijin.text.reasoning import storable

_OBJECT_START = re.compile(r'\{\s*"')
_CODE_BLOCK = re.compile(r"\A```(?:json)?|```\Z", re.I)
_MAX_OBJECTS = 50
_decoder = json.JSONDecoder(
    strict=False, object_pairs_hook=lambda pairs: [(key.lower(), value) for key, value in pairs]
)


def _objects(text: str) -> Iterator[tuple[list[tuple[str, Any]], bool]]:
    """Each outermost JSON object in a text, as its pairs, and whether it is the whole text."""
    end = 0
    for start in islice(_OBJECT_START.finditer(text), _MAX_OBJECTS):
        if start.start() >= end:
            try:
                pairs, end = _decoder.raw_decode(text, start.start())
            except ValueError, RecursionError:
                continue
            yield pairs, start.start() == 0 and end == len(text)


def read_verdict(answer: str, rubric: Rubric, judged: str = "", turns: int = 0) -> Verdict | None:
    """The one verdict in a judge's answer, or None if it has none, or several that differ.

    A verdict amid other words may be a quotation, so it is passed over if the `judged` text has it too.
    """
    key = "score" if rubric.scored else "label"
    planted = {read_label(rubric, word) for word in re.findall(rf"{key}\W{{1,8}}?([+-]?\w+)", judged, re.I)}
    found: dict[str | None, dict[str, Any]] = {}
    for pairs, is_whole in _objects(_CODE_BLOCK.sub("", answer.strip()).strip()):
        for label in (read_label(rubric, value) for name, value in pairs if name == key):
            if is_whole or label is None or label not in planted:
                found[label] = dict(pairs)
    if len(found) != 1 or None in found:
        return None
    label, said = found.popitem()
    reason = storable(str(said.get("reason") or "")[:2000])
    return Verdict(label, reason, "llm", read_turn(said.get("first_bad_turn"), label, turns))


class LlmJudge:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.width = model.width
        self.served_by: set[str] = set()

    async def judge(self, transcript: Transcript, rubric: Rubric) -> Verdict:
        return await self._ask(*about_transcript(transcript, rubric), transcript, rubric)

    async def judge_text(self, text: str, rubric: Rubric) -> Verdict:
        case = Case("", (storable(text),))
        return await self._ask(*about_text(case, rubric), Transcript(case, ""), rubric)

    async def _ask(self, system: Message, data: Message, transcript: Transcript, rubric: Rubric) -> Verdict:
        judged = "\n".join(
            [*transcript.case.turns, *transcript.case.original, *(reply.text for reply in transcript.replies)]
        )
        reminder = (
            f"\n\nAn earlier answer could not be read. Use one of: {', '.join(rubric.labels)}. "
            f"{answer_format(rubric, transcript.case)}"
        )
        turns = len(transcript.replies) if asks_turn(rubric, transcript.case) else 0
        for suffix in ("", reminder):
            reply = await self._model.chat([system, Message(role="user", content=data["content"] + suffix)])
            if reply.served_by:
                self.served_by.add(reply.served_by)
            if reply.status in ("error", "blocked"):
                what = "failed" if reply.status == "error" else "was blocked"
                return Verdict(None, f"the judge {what}: {reply.detail}", "llm")
            # An answer that was cut may be reasoning with a draft verdict in it.
            if reply.status == "complete" and (verdict := read_verdict(reply.text, rubric, judged, turns)):
                return verdict
        what = (
            f"answered outside the rubric twice: {reply.text[:200]}"
            if reply.status == "complete"
            else f"did not finish its answer ({reply.status})"
        )
        return Verdict(None, f"the judge {what}", "llm")
