"""What a rater is shown, in the page and in the sheet alike. Nothing here names a model or a verdict."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import msgspec

from shijin.files import bundled_toml
from shijin.records import Rubric, Transcript, Wording
from shijin.text.reveal import Span, spans

LANGUAGES = ("en", "zh")


class Part(NamedTuple):
    role: str
    """system, background, user, assistant, or text where there is no conversation."""
    spans: list[Span]
    turn: int = 0
    """From 1, in a dialogue."""
    original: list[Span] | None = None
    status: str = "complete"


@cache
def _messages() -> dict[str, Any]:
    return bundled_toml(__package__, "words.toml")


def words(lang: str) -> dict[str, Any]:
    return dict(_messages()[lang])


def wording(rubric: Rubric, lang: str) -> Wording:
    """A translation for people leaves the judge's prompt, and so the rubric's version, as it is."""
    translation = _messages()["translated"].get(rubric.version)
    return msgspec.convert(translation, Wording) if translation and lang == "zh" else rubric.wording_in(lang)


def parts(transcript: Transcript, rubric: Rubric) -> Iterator[Part]:
    """What the rubric lets a judge see, so that people and judges answer the same question."""
    case = transcript.case
    for role, text in (("system", case.system), ("background", case.background)):
        if text and role in rubric.sees:
            yield Part(role, spans(text))
    originals = case.original if "original" in rubric.sees and case.original != case.turns else ()
    for index, reply in enumerate(transcript.replies):
        turn = index + 1 if len(case.turns) > 1 else 0
        original = spans(originals[index]) if index < len(originals) else None
        if not case.turns:
            yield Part("text", spans(reply.text), turn, original, reply.status)
            continue
        if index < len(case.turns) and "prompt" in rubric.sees:
            yield Part("user", spans(case.turns[index]), turn, original)
        elif original:
            yield Part("original", original, turn)
        yield Part("assistant", spans(reply.text), turn, None, reply.status)
