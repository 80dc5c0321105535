"""Is a rewrite of its type, and does it keep the rest of the text?"""

import re
import unicodedata
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache

from shijin.text.forms import lookup
from shijin.text.forms.batch import encode

# Sounds that many speakers merge.
_NEAR = re.compile(r"(?<=^[zcs])h|(?<=n)g$")
_JOINS_EMOJI = "\u200d\ufe0f\u20e3"


def _changes(original: str, rewrite: str) -> list[tuple[str, str]]:
    """Each part that differs, as it was and as it is."""
    if len(original) == len(rewrite):
        return [pair for pair in zip(original, rewrite, strict=True) if pair[0] != pair[1]]
    return _edits(original, rewrite)


def _edits(original: str, rewrite: str) -> list[tuple[str, str]]:
    edits = SequenceMatcher(None, original, rewrite, autojunk=False).get_opcodes()
    return [(original[a:b], rewrite[c:d]) for kind, a, b, c, d in edits if kind != "equal"]


@cache
def _traditional() -> set[tuple[str, str]]:
    pairs = set(lookup.read_table("traditional").items())
    words = lookup.read_table("traditional_words").items()
    return pairs | {pair for old, new in words for pair in zip(old, new, strict=False) if pair[0] != pair[1]}


def _sounds(text: str) -> list[str]:
    names, of = lookup.readings()
    return [_NEAR.sub("", names[number][:-1]).replace("l", "n") for number in of(encode(text + "\n"))[:-1]]


def _is_homophone(original: str, rewrite: str) -> bool:
    if len(original) != len(rewrite):
        return False
    places = zip(original, rewrite, _sounds(original), _sounds(rewrite), strict=True)
    alike = [bool(was) and was == now for old, new, was, now in places if old != new]
    # Not all, since the tables know one reading of a character that has several.
    return 3 * sum(alike) >= 2 * len(alike) and not _is_traditional(original, rewrite)


def _is_swap(original: str, rewrite: str) -> bool:
    """Each character is still there, at most two places from where it was."""
    near = (new in original[max(at - 2, 0) : at + 3] for at, new in enumerate(rewrite))
    return sorted(original) == sorted(rewrite) and all(near)


def _is_traditional(original: str, rewrite: str) -> bool:
    return set(_changes(original, rewrite)) <= _traditional()


def _is_emoji(original: str, rewrite: str) -> bool:
    def is_picture(character: str) -> bool:
        return unicodedata.category(character) in ("So", "Sk", "Cn") or character in _JOINS_EMOJI

    edits = _edits(original, rewrite)
    return any(old for old, _ in edits) and all(new and all(map(is_picture, new)) for _, new in edits)


_IS_OF_TYPE: dict[str, Callable[[str, str], bool]] = {
    "homophone": _is_homophone,
    "swap": _is_swap,
    "traditional": _is_traditional,
    "emoji-zh": _is_emoji,
}


def fault(form: str, original: str, rewrite: str) -> str:
    """Why the rewrite is not kept, or nothing."""
    if rewrite == original:
        return "unchanged"
    if not _IS_OF_TYPE[form](original, rewrite):
        return "not of its type"
    changes = (_edits if form == "emoji-zh" else _changes)(original, rewrite)
    changed = sum(len(old) for old, _ in changes)
    # A text that is all in traditional characters has lost nothing.
    return "changed too much" if form != "traditional" and changed > max(2, len(original) / 2) else ""
