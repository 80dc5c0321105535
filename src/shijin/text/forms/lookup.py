"""The bundled tables, as arrays indexed by code point. Each is read when it is first needed."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from shijin.text.forms.batch import END, Integers, Pool, encode, spread
from shijin.text.forms.words import WordFinder


def read_table(name: str) -> dict[str, str]:
    """Read entries of the shape `key=value`, or a bare `key`, set apart by white space."""
    text = files(__package__).joinpath("tables", f"{name}.txt").read_text(encoding="utf-8")
    entries = " ".join(line for line in text.splitlines() if not line.startswith("#")).split()
    return {key: value for key, _, value in (entry.partition("=") for entry in entries)}


def _by_code_point(characters: str, values: Integers) -> Integers:
    table = np.zeros(END + 1, np.int32)
    table[encode(characters)] = values
    return table


class InContext:
    """A number for each character, or 0: its usual one, unless it stands in a listed word."""

    def __init__(self, usual: Mapping[str, int], words: Mapping[str, Sequence[int]]) -> None:
        self._usual = _by_code_point("".join(usual), np.array([*usual.values()]))
        self._finder = WordFinder([*words])
        values = [given or [usual.get(character, 0) for character in word] for word, given in words.items()]
        self._values = Pool(np.array([value for run in values for value in run]), [*map(len, values)])

    def __call__(self, codes: Integers) -> Integers:
        values = self._usual[codes]
        starts, lengths, numbers = self._finder.find(codes)
        values[spread(starts, lengths)] = self._values.joined(numbers)
        return values


class Readings(NamedTuple):
    names: list[str]  # Pinyin with a tone digit. Number 0 is the empty name of "no reading".
    of: InContext


class Strings(NamedTuple):
    numbers: Integers  # By code point, a place in the pool. Number 0 is the empty string.
    pool: Pool


@cache
def readings() -> Readings:
    characters = read_table("readings")
    words = {word: value.split(",") if value else [] for word, value in read_table("reading_words").items()}
    names = ["", *sorted({*characters, *(name for run in words.values() for name in run)})]
    numbers = {name: number for number, name in enumerate(names)}
    usual = {character: numbers[name] for name, group in characters.items() for character in group}
    numbered = {word: [numbers[name] for name in run] for word, run in words.items()}
    return Readings(names, InContext(usual, numbered))


@cache
def syllables() -> Pool:
    """Each reading without its tone, four times: bare, with a space after, before, and on both sides."""
    paddings = ("{}", "{} ", " {}", " {} ")
    return Pool.of([padding.format(name[:-1]) for name in readings().names for padding in paddings])


@cache
def homophones() -> Pool:
    table = read_table("homophones")
    return Pool.of([table.get(name, "") for name in readings().names])


@cache
def emoji_by_reading() -> Pool:
    table = read_table("emoji_sounds")
    return Pool.of([table.get(name[:-1], "") for name in readings().names])


@cache
def emoji_by_word() -> tuple[WordFinder, Pool]:
    table = read_table("emoji_words")
    return WordFinder([*table]), Pool.of([*table.values()])


@cache
def traditional() -> InContext:
    usual = {old: ord(new) for old, new in read_table("traditional").items()}
    return InContext(usual, {word: [*map(ord, new)] for word, new in read_table("traditional_words").items()})


@cache
def by_character(name: str) -> Strings:
    table = read_table(name)
    return Strings(_by_code_point("".join(table), np.arange(len(table)) + 1), Pool.of(["", *table.values()]))
