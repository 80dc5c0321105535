"""Read a run of Latin letters and digits: as pinyin, as initials, or as a word.

Saved detectors' scores depend on every detail.
"""

import re
from collections.abc import Mapping
from zlib import crc32

# Words are hashed to the symbols from here up to SYMBOLS, past those of the characters.
FIRST_WORD, SYMBOLS = 0x10000, 0x20000

_STEM = 4
_LONGEST_SYLLABLE = 6
_LONGEST_RUN = 2000  # A longer one is data, not pinyin.
_TONE = re.compile("(?<=[aeiouvngr])[1-5](?![0-9])")
_PIECE = re.compile("[a-z]+|[0-9]")
_LEET = str.maketrans("013457", "oieast")
_REPEATS = re.compile(r"(.)\1+")
_NO_INITIAL = re.compile("[iuv]")
_VOWEL = re.compile("[aeo]")

Read = list[tuple[int, int]]
"""Symbols, each with the place in the run where it starts."""


def _pinyin(run: str, syllables: Mapping[str, int]) -> Read | None:
    """Longest syllables first, such that the rest can be read too. A last consonant may stand alone."""
    best: dict[int, tuple[int, int]] = {}
    size = len(run)
    for may_stray in (False, True):
        if may_stray:
            best = {size - 1: (ord(run[-1]), size)}
        for start in range(size - 1 - may_stray, -1, -1):
            for stop in range(min(start + _LONGEST_SYLLABLE, size), start, -1):
                # Pinyin sets a syllable that starts with a vowel apart, so "fangan" is fan gan.
                if (stop == size or stop in best) and run[start:stop] in syllables:
                    best[start] = syllables[run[start:stop]], stop
                    if stop == size or run[stop] not in "aeo":
                        break
        if 0 in best:
            found, start = [], 0
            while start < size:
                found.append((best[start][0], start))
                start = best[start][1]
            return found
    return None


def _word(word: str) -> Read:
    """With the stem that its other endings share. A held letter counts once, and l as i: 1 is either."""
    bare = _REPEATS.sub(r"\1", word.replace("l", "i")).encode()
    keys = [bare[:_STEM], bare] if len(bare) > _STEM else [bare]
    return [(FIRST_WORD + crc32(key) % (SYMBOLS - FIRST_WORD), at * _STEM) for at, key in enumerate(keys)]


def _letters(run: str, syllables: Mapping[str, int]) -> Read:
    """Initials have few vowels, as no syllable starts with i, u or v."""
    if len(run) > 1 and (_NO_INITIAL.search(run) or 6 * len(_VOWEL.findall(run)) > len(run)):
        return (len(run) <= _LONGEST_RUN and _pinyin(run, syllables)) or _word(run)
    return [(ord(letter), at) for at, letter in enumerate(run)]


def read_run(run: str, syllables: Mapping[str, int]) -> Read:
    """Digits are tones after syllables (ni3hao3), letters where they can be (l33t), or else themselves."""
    if run.isalpha():
        return _letters(run, syllables)
    has_tones = all(piece in syllables for piece in _TONE.sub(" ", run).split())
    if not has_tones and len(run) > 2 and (word := run.translate(_LEET)).isalpha():
        return _letters(word, syllables)
    found = []
    for piece in _PIECE.finditer(run):
        if piece[0].isalpha():
            found += [(symbol, piece.start() + at) for symbol, at in _letters(piece[0], syllables)]
        elif not has_tones:
            found.append((ord(piece[0]), piece.start()))
    return found
