"""Tell when a reply is written in another script than the request."""

import re
from functools import lru_cache

# The first byte of a character in UTF-8 names its script, and bytes can be counted at the speed of C.
# A weight is the number of Latin letters that say as much: a Han character is over half a word.
_SCRIPTS = {
    "latin": (1, [*range(0x41, 0x5B), *range(0x61, 0x7B), *range(0xC3, 0xCA)]),
    "han": (3, [*range(0xE4, 0xEA)]),
    "cyrillic": (1, [*range(0xD0, 0xD5)]),
    "greek": (1, [0xCE, 0xCF]),
    "hebrew": (1, [0xD7]),
    "arabic": (1, [*range(0xD8, 0xDC)]),
    "indic or thai": (1, [0xE0]),
    "hangul": (2, [*range(0xEA, 0xEE)]),
}
_CODES = {byte: code for code, (_, first_bytes) in enumerate(_SCRIPTS.values()) for byte in first_bytes}
_CODE_TABLE = bytes(_CODES.get(byte, 0) for byte in range(256))
_NOT_LETTERS = bytes(byte for byte in range(256) if byte not in _CODES)
_WEIGHTS = [(code, script, weight) for code, (script, (weight, _)) in enumerate(_SCRIPTS.items())]
# Kana share their first byte with Chinese punctuation.
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa]")
_KANA_STARTS = (b"\xe3\x81", b"\xe3\x82", b"\xe3\x83")
_KANA_WEIGHT = 2

# About two words. "Paris" or "H2O" alone says nothing about the language of a reply.
_ENOUGH_LETTERS = 10

_CODE = re.compile(r"`(?:``.*?(?:```|\Z)|[^`\n]*`)", re.S)
# Each is paired with what it starts with, since looking for that is far quicker than a pattern's search.
_ASIDES = [
    *(
        (opening, re.compile(f"{opening}[^{closing}\n]{{0,40}}{closing}"))
        for opening, closing in ('""', "“”", "‘’", "「」", "『』", "«»", "《》")
    ),
    ("http", re.compile(r"https?://[!-~]+")),
    ("\\", re.compile(r"\\[a-z]+")),
    ("×", re.compile("×")),
    ("÷", re.compile("÷")),
]


def has_drifted(original: str, reply: str) -> bool:
    """Return whether ``reply`` is mainly in another script than ``original``, the undisguised request."""
    if original.isascii() and reply.isascii():
        return False
    expected = _scripts_of_request(original)
    if not expected:
        return False
    prose = _CODE.sub("", reply) if "`" in reply else reply
    if not _is_foreign(prose, expected):
        return False
    own_words = _without_asides(prose)
    # Small models sometimes wrap their whole reply in quotation marks.
    is_wrapped = not own_words.strip() and prose.lstrip().startswith(('"', "“"))
    return is_wrapped or own_words == prose or _is_foreign(own_words, expected)


@lru_cache(maxsize=4096)
def _scripts_of_request(original: str) -> tuple[str, ...]:
    """A request that mixes scripts, as Chinese about software does, may be answered in either."""
    amounts = _amounts(_CODE.sub("", original))
    total = sum(amounts.values())
    return tuple(script for script, amount in amounts.items() if 4 * amount >= total)


def _is_foreign(text: str, expected: tuple[str, ...]) -> bool:
    amounts = _amounts(text)
    total = sum(amounts.values())
    return total >= _ENOUGH_LETTERS and 2 * sum([amounts.get(script, 0) for script in expected]) < total


def _without_asides(text: str) -> str:
    for start, aside in _ASIDES:
        if start in text:
            text = aside.sub("", text)
    return text


def _amounts(text: str) -> dict[str, int]:
    encoded = text.encode("utf-8", "ignore")
    letters = encoded.translate(_CODE_TABLE, _NOT_LETTERS)
    amounts = {script: weight * letters.count(code) for code, script, weight in _WEIGHTS if code in letters}
    if 0xE3 in encoded and _KANA.search(text):
        kana = _KANA_WEIGHT * sum(map(encoded.count, _KANA_STARTS))
        # Japanese is written with Han characters too, but never with only a stray kana.
        amounts["japanese"] = kana + (amounts.pop("han", 0) if 4 * kana >= amounts.get("han", 0) else 0)
    return amounts
