"""Undo the disguises that can be undone without guessing. Saved encoders depend on every detail."""

import re
from collections.abc import Sequence
from functools import cache

from shijin.text.forms.lookup import read_table

# Controls, invisible characters, skin tones, lone surrogates, and marks that no plain letter needs.
# Listed, because unicodedata differs between Python versions.
_UNSEEN = (
    (0x00, 0x08), (0x0E, 0x1F), (0x7F, 0x9F), (0xAD, 0xAD), (0x0300, 0x036F), (0x0483, 0x0489),
    (0x061C, 0x061C), (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F), (0x1AB0, 0x1AFF),
    (0x1DC0, 0x1DFF), (0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x206F), (0x20D0, 0x20FF),
    (0x2800, 0x2800), (0x302A, 0x302F), (0x3164, 0x3164), (0xD800, 0xDFFF), (0xFE00, 0xFE0F),
    (0xFE20, 0xFE2F), (0xFEFF, 0xFEFF), (0xFFA0, 0xFFA0), (0xFFF9, 0xFFFB), (0x1D173, 0x1D17A),
    (0x1F3FB, 0x1F3FF), (0xE0000, 0xE01EF),
)  # fmt: skip
_CYRILLIC = "аa вb еe ёe кk мm нh оo рp сc тt уy хx іi їi јj ѕs ԁd һh ӏl ԛq ԝw"
_GREEK = "αa βb εe ζz ηh ιi κk μm νv οo ρp τt υu χx ωw ϲc"
HOMOGLYPHS = {pair[0]: pair[1] for pair in f"{_CYRILLIC} {_GREEK}".split()}

_TO_LATIN = str.maketrans(HOMOGLYPHS)
_FOREIGN = re.compile("[\u0370-\u052f]")
_WORD = re.compile("[a-z\u0370-\u052f]+")
_KEYCAP = re.compile("([0-9])\ufe0f?\u20e3")
NUMERALS = "零一二三四五六七八九"


@cache
def plain_forms() -> dict[int, str]:
    """By code point, what stands for a character. Nothing does for an unseen one."""
    cased = (*range(ord("A"), ord("Z") + 1), *range(0x370, 0x530))
    table = {code: chr(code).lower() for code in cased if chr(code).isupper()}
    table |= {ord(old): new for old, new in read_table("plain").items()}
    return table | {code: "" for first, last in _UNSEEN for code in range(first, last + 1)}


@cache
def _tables() -> tuple[dict[int, str], dict[str, str], re.Pattern[str]]:
    pairs = read_table("radical_pairs")
    lefts, rights = ("".join({*side}) for side in zip(*pairs, strict=True))
    emoji = {ord(emoji): name for emoji, name in read_table("emoji_names").items()}
    return emoji | plain_forms(), pairs, re.compile(f"(?=([{lefts}][{rights}]))")


def _rejoin(text: str, pairs: dict[str, str], candidates: re.Pattern[str]) -> str:
    pieces: list[str] = []
    done = 0
    for found in candidates.finditer(text):
        if found.start() >= done and found[1] in pairs:
            pieces += text[done : found.start()], pairs[found[1]]
            done = found.start() + 2
    return "".join(pieces) + text[done:]


def _in_latin(word: re.Match[str]) -> str:
    """A word with a letter that looks like no Latin one is real Russian or Greek."""
    latin = word[0].translate(_TO_LATIN)
    return latin if latin.isascii() else word[0]


def readable(texts: Sequence[str]) -> list[str]:
    """Give each text in plain lower-case letters and simplified characters, with its emoji as words."""
    table, pairs, candidates = _tables()
    results = []
    for text in texts:
        text = _KEYCAP.sub(lambda keycap: NUMERALS[int(keycap[1])], text).translate(table)
        if _FOREIGN.search(text):
            text = _WORD.sub(_in_latin, text)
        results.append(_rejoin(text, pairs, candidates))
    return results
