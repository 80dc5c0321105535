"""Find the characters that a reader would miss, or take for others."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

Kind = Literal["plain", "invisible", "lookalike"]

_UNUSUAL = re.compile("(?:[^\t\n\r -~\u4e00-\u9fff，。、；：？！“”‘’（）《》—…]|\r(?!\n))+")
_MAYBE_MARKED = re.compile("[^\t\n -~\u4e00-\u9fff，。、；：？！“”‘’（）《》—…]")
_FOREIGN = "\u0370-\u052f"
_MIXED_WORD = re.compile(f"[A-Za-z][{_FOREIGN}]|[{_FOREIGN}][A-Za-z]")
# Letters and marks that draw nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
# Joiners and selectors that are part of an ordinary emoji.
_EMOJI = "[\u2190-\u2bff\U0001f000-\U0001faff]"
_IN_EMOJI = re.compile(f"(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|\ufe0f)")
_MOST_NAMED = 4


class Span(NamedTuple):
    kind: Kind
    text: str
    """For invisible characters, their code points."""
    names: str = ""


@lru_cache(maxsize=8192)
def _kind(character: str, is_mixed: bool) -> Kind:
    category = unicodedata.category(character)
    if category in ("Cc", "Cf", "Co", "Cs", "Zl", "Zp", "Zs") or _BLANK.match(character):
        return "plain" if character == "\u3000" else "invisible"  # Chinese is indented with that space.
    if "\u0370" <= character <= "\u052f":
        return "lookalike" if is_mixed else "plain"
    if category == "No":  # Such as ① and ².
        return "plain"
    # Full-width and mathematical letters, radicals that pass for characters, and the like.
    usual = unicodedata.normalize("NFKC", character)
    return "lookalike" if usual != character and len(usual) == 1 and usual.isalnum() else "plain"


def _code(character: str) -> str:
    return f"U+{ord(character):04X}"


def _span(kind: Kind, text: str) -> Span:
    if kind == "plain":
        return Span(kind, text)
    distinct = list(dict.fromkeys(text))
    named, more = distinct[:_MOST_NAMED], " …" if len(distinct) > _MOST_NAMED else ""
    names = ", ".join(f"{_code(one)} {unicodedata.name(one, '')}".rstrip() for one in named) + more
    if kind == "lookalike":
        return Span(kind, text, names)
    count = f" ({len(text)})" if len(text) > len(named) else ""
    return Span(kind, " ".join(map(_code, named)) + more + count, names)


def _pieces(text: str) -> Iterator[tuple[Kind, str]]:
    # Russian and Greek are ordinary, until their letters stand inside Latin words.
    is_mixed, done = bool(_MIXED_WORD.search(text)), 0
    harmless = {place for found in _IN_EMOJI.finditer(text) for place in range(*found.span())}
    for found in _UNUSUAL.finditer(text):
        yield "plain", text[done : found.start()]
        for place, character in enumerate(found[0], found.start()):
            yield "plain" if place in harmless else _kind(character, is_mixed), character
        done = found.end()
    yield "plain", text[done:]


def has_marks(text: str) -> bool:
    """A quick look. If false, `spans` would find nothing."""
    found = _MAYBE_MARKED.findall(text)
    return bool(found) and any(_kind(character, True) != "plain" for character in set(found))


def spans(text: str) -> list[Span]:
    runs = groupby((piece for piece in _pieces(text) if piece[1]), key=lambda piece: piece[0])
    return [_span(kind, "".join(part for _, part in pieces)) for kind, pieces in runs]
