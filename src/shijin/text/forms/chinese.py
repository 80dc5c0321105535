"""Forms that change chosen places of a text: the Chinese ones, and invisible breaks inside words."""

from collections.abc import Callable

import numpy as np

from shijin.text.forms import lookup
from shijin.text.forms.batch import Integers, Mask, Pool, encode
from shijin.text.forms.choice import Scope

_NUMERALS = encode("零一二两三四五六七八九十百千万亿")


def _exchange(scope: Scope, candidates: Pool, numbers: Integers) -> list[str]:
    """Replace chosen characters by one of their candidates, never by themselves."""
    codes = scope.batch.codes
    counts, firsts = candidates.lengths[numbers], candidates.starts[numbers]
    only_itself = (counts == 1) & (candidates.values.take(firsts, mode="clip") == codes)
    positions = scope.choose((counts > 0) & ~only_itself)
    counts, firsts, draws = counts[positions], firsts[positions], scope.draws(positions)
    picked = candidates.values[firsts + draws % counts]
    following = candidates.values[firsts + (draws + 1) % counts]
    return scope.batch.with_characters(positions, np.where(picked == codes[positions], following, picked))


def homophone(scope: Scope) -> list[str]:
    return _exchange(scope, lookup.homophones(), lookup.readings().of(scope.batch.codes))


def lookalike(scope: Scope) -> list[str]:
    numbers, pool = lookup.by_character("lookalikes")
    return _exchange(scope, pool, numbers[scope.batch.codes])


def swap(scope: Scope) -> list[str]:
    codes = scope.batch.codes
    # 二十 turned into 十二 would be another text, not a disguise.
    numerals = np.isin(codes, _NUMERALS)
    in_number = numerals & (np.roll(numerals, 1) | np.roll(numerals, -1))
    pairs = scope.neighbours(scope.batch.han & ~in_number) & (codes != np.roll(codes, -1))
    left = scope.choose(_every_other(pairs), width=2)
    return scope.batch.with_characters(np.append(left, left + 1), np.append(codes[left + 1], codes[left]))


def _every_other(pairs: Mask) -> Mask:
    """Keep the first, third, ... of each run, so that no character is in two pairs."""
    positions = np.arange(len(pairs))
    before_run = np.maximum.accumulate(np.where(pairs, -1, positions))
    kept: Mask = pairs & ((positions - before_run) & 1 == 1)
    return kept


def traditional(scope: Scope) -> list[str]:
    converted = lookup.traditional()(scope.batch.codes)
    positions = scope.choose((converted != 0) & (converted != scope.batch.codes))
    return scope.batch.with_characters(positions, converted[positions])


def split(scope: Scope) -> list[str]:
    table, pool = lookup.by_character("splits")
    numbers = table[scope.batch.codes]
    positions = scope.choose(numbers > 0)
    return scope.batch.with_strings(positions, pool, numbers[positions])


def pinyin(scope: Scope) -> list[str]:
    batch = scope.batch
    readings = lookup.readings().of(batch.codes)
    positions = scope.choose(readings > 0)
    # Spaces keep syllables from running into each other (xi an, xian) or into Latin words.
    space_before = batch.latin[positions - 1]
    space_after = batch.latin[positions + 1]
    space_after[:-1] |= np.diff(positions) == 1
    numbers = 4 * readings[positions] + 2 * space_before + space_after
    return batch.with_strings(positions, lookup.syllables(), numbers)


def initials(scope: Scope) -> list[str]:
    readings = lookup.readings().of(scope.batch.codes)
    positions = scope.choose(readings > 0)
    syllables = lookup.syllables()
    return scope.batch.with_characters(positions, syllables.values[syllables.starts[4 * readings[positions]]])


def emoji(scope: Scope) -> list[str]:
    """Replace words by an emoji of the same meaning. Failing that, a character by one of the same sound."""
    codes = scope.batch.codes
    finder, by_word = lookup.emoji_by_word()
    by_reading = lookup.emoji_by_reading()
    # Masked first, so that a listed word reaching out of a lexicon's word does not hide a shorter one in it.
    starts, lengths, words = finder.find(np.where(scope.open, codes, 0))
    usable = by_word.lengths[words] > 0
    starts, lengths, words = starts[usable], lengths[usable], words[usable]

    readings = lookup.readings().of(codes)
    without_word = scope.open & ~np.isin(scope.parts, scope.parts[starts])
    by_sound = np.flatnonzero(without_word & (by_reading.lengths[readings] > 0))
    # A rebus is hard to read, so each part gets only one.
    by_sound = by_sound[np.lexsort((scope.draws(by_sound), scope.parts[by_sound]))]
    by_sound = by_sound[np.diff(scope.parts[by_sound], prepend=-1) != 0]

    widths, numbers = np.zeros((2, len(codes)), np.int64)
    widths[starts], numbers[starts] = lengths, words
    widths[by_sound], numbers[by_sound] = 1, len(by_word.lengths) + readings[by_sound]
    positions = scope.choose(widths > 0, widths)
    return scope.batch.with_strings(positions, by_word + by_reading, numbers[positions], widths[positions])


def zero_width_inside(scope: Scope) -> list[str]:
    batch = scope.batch
    letters = batch.han | batch.latin
    positions = scope.choose(scope.neighbours(letters), of=letters)
    return batch.with_insertions(positions + 1, "\u200b")


FORMS: dict[str, Callable[[Scope], list[str]]] = {
    "homophone": homophone,
    "swap": swap,
    "traditional": traditional,
    "emoji-zh": emoji,
    "pinyin": pinyin,
    "initials": initials,
    "split": split,
    "lookalike": lookalike,
    "zero-width-inside": zero_width_inside,
}
