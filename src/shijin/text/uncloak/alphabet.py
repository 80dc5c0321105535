"""The symbols that texts are read as, and the sound and shape of each. A fast detector saves its own."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.lookup import read_table
from shijin.text.uncloak.folding import HOMOGLYPHS, NUMERALS, plain_forms
from shijin.text.uncloak.latin import SYMBOLS

Symbols = NDArray[np.int32]

# A symbol is a plain character's code point, or one of these. Saved, so the numbers never change.
GAP, UNSEEN, EDGE = 0, 1, 0x80
FIRST_SYLLABLE = 0xE000
FIRST_PHRASE = SYMBOLS
CODE_POINTS = 0x110000
ITSELF, SOUND, SHAPE, INITIAL = range(4)

# The sounds that many accents, and so many puns, do not tell apart.
_NEAR_SOUNDS = ((r"^([zcs])h", r"\1"), (r"([aei])ng$", r"\1n"), ("^n(?=[aeiouv])", "l"), ("ve$", "ue"))
_DIGITS = "ling yi er san si wu liu qi ba jiu"
_ALSO_TYPED = ("lue", "nue")
# Kana and Zhuyin that pass for Chinese characters.
_BORROWED = "カ力 ロ口 エ工 タ夕 ト卜 ニ二 ハ八 イ亻 ヒ匕 ム厶 ㄚ丫 ㄦ儿 ㄧ一 の的 〇零"
_UMLAUTS = "üǖǘǚǜÜǕǗǙǛ"  # Pinyin is typed with v for these.


class Alphabet(NamedTuple):
    symbols: Symbols
    """By code point. From FIRST_PHRASE up, it is a row of `phrases`."""
    phrases: Symbols
    """What an emoji or a ligature stands for, filled up with GAP."""
    pairs: Symbols
    """Rows of two parts and their character, in the order of the parts."""
    syllables: NDArray[np.str_]
    """Those of pinyin, whose symbols start at FIRST_SYLLABLE."""
    views: Symbols
    """By view and symbol, a number that it shares with the symbols that are like it in that view."""


def _symbols() -> tuple[Symbols, Symbols]:
    symbols = np.full(CODE_POINTS, GAP, np.int32)
    letters = [code for code in range(0x10000) if unicodedata.category(chr(code))[0] in "LM"]
    symbols[letters] = letters
    emoji = read_table("emoji_names") | read_table("emoji_readings")
    meanings = {ord(digit): digit for digit in "0123456789"} | {ord(e): name for e, name in emoji.items()}
    meanings |= plain_forms() | {ord(old): new for old, new in map(tuple, _BORROWED.split())}
    meanings |= {0x1F1E6 + place: chr(ord("a") + place) for place in range(26)}  # The letters of flags.
    meanings |= {ord(cased): new for old, new in HOMOGLYPHS.items() for cased in (old, old.upper())}
    meanings |= dict.fromkeys(map(ord, _UMLAUTS), "v")
    phrases = sorted({meaning for meaning in meanings.values() if len(meaning) > 1})
    numbers = {phrase: FIRST_PHRASE + row for row, phrase in enumerate(phrases)} | {"": UNSEEN}
    symbols[[*meanings]] = [numbers.get(meaning) or ord(meaning) for meaning in meanings.values()]
    return symbols, np.array(phrases, "<U4").view("<i4").reshape(len(phrases), -1)


def _near(syllable: str) -> str:
    for pattern, replacement in _NEAR_SOUNDS:
        syllable = re.sub(pattern, replacement, syllable)
    return syllable


@cache
def bundled_alphabet() -> Alphabet:
    groups = [(reading[:-1], group) for reading, group in read_table("readings").items()]
    groups += [*read_table("rare_readings").items(), *zip(_DIGITS.split(), "0123456789", strict=True)]
    syllables = sorted({name for name, _ in groups if re.search("[aeiouv]", name)} | {*_ALSO_TYPED})
    groups += [(name, chr(FIRST_SYLLABLE + place)) for place, name in enumerate(syllables)]
    views = np.tile(np.arange(SYMBOLS, dtype=np.int32), (4, 1))
    views[INITIAL, ord("n")] = ord("l")
    heard: dict[str, int] = {}
    for name, group in groups:
        codes, sound = [*map(ord, group)], _near(name)
        views[SOUND, codes], views[INITIAL, codes] = heard.setdefault(sound, codes[0]), ord(sound[0])
    for core, family in read_table("cores").items():
        views[SHAPE, [*map(ord, family)]] = ord(core)
    views[SHAPE, ord("0") : ord("9") + 1] = views[SHAPE, [*map(ord, NUMERALS)]]
    joined = read_table("other_pairs") | read_table("radical_pairs")
    pairs = np.array([[*map(ord, parts + whole)] for parts, whole in sorted(joined.items())], np.int32)
    return Alphabet(*_symbols(), pairs, np.array(syllables), views)
