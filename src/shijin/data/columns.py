"""Decide what each column of a table holds."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

import msgspec

from shijin.errors import InputError, some
from shijin.files import bundled_toml

TEXT_FIELDS = ("text", "comment_text", "prompt")
"""For detectors, the first of these that a table has holds its texts."""

_TURN = re.compile(
    r"(?:turn|prompt|question|user|问题|轮次)(\d{1,3})|第(\d{1,3}|[一二三四五六七八九十])轮(?:问题|输入|用户输入)?"
)
# Where an export to Excel goes on with a text too long for one cell.
_CONTINUED = re.compile(r"(prompt|turns|background|system|reply|replies|reasoning) part \d+")
_NUMERALS = "一二三四五六七八九十"
# A tag with one of these names would be taken for a group's key or for an exported column.
_RESERVED = ("detail", "tier", "score", "unchanged", "understood", "baseline", "over", "versus", "weakest")


class Derivation(msgspec.Struct):
    source: str
    patterns: dict[str, str]

    def apply(self, cell: str) -> str:
        value = cell.strip()
        matches = (to for pattern, to in self.patterns.items() if re.fullmatch(pattern, value, re.I | re.S))
        return next(matches, value)


class KnownSet(msgspec.Struct):
    name: str = ""
    signature: list[str] = []
    columns: dict[str, str] = {}
    drop: list[str] = []
    derive: dict[str, Derivation] = {}
    forms: dict[str, str] = {}
    """The form of a file's texts, by a word in its name."""
    has_splits: bool = False


class Vocabulary(msgspec.Struct):
    aliases: dict[str, list[str]]
    expected: dict[str, list[str]]
    toxicity: dict[str, list[str]]
    known: list[KnownSet]


class Layout(msgspec.Struct):
    """Positions in a row, by what they hold."""

    fields: dict[str, int]
    derived: dict[str, tuple[int, Derivation]]
    continued: list[tuple[str, int]]
    turns: list[int]
    tags: dict[str, int]
    known: KnownSet


@cache
def vocabulary() -> Vocabulary:
    return msgspec.convert(bundled_toml(__package__, "columns.toml"), Vocabulary)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\s_\-*:\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


@cache
def _fields_by_alias() -> dict[str, str]:
    return {plain(alias): field for field, names in vocabulary().aliases.items() for alias in [field, *names]}


def turn_number(name: str) -> int | None:
    if match := _TURN.fullmatch(plain(name)):
        number = match.group(1) or match.group(2)
        return _NUMERALS.index(number) + 1 if number in _NUMERALS else int(number)
    return None


def field_named(name: str) -> str | None:
    if len(name) > 60:
        return None
    return _fields_by_alias().get(re.sub(r"\(.*\)$", "", plain(name)))


def parse_choices(pairs: Sequence[str]) -> dict[str, str]:
    """Read each `--column FIELD=NAME`."""
    choices = {}
    for pair in pairs:
        field, equals, name = pair.partition("=")
        field = field.strip().lower()
        if not equals or field not in vocabulary().aliases:
            raise InputError(
                f"--column {pair}: write FIELD=NAME, where FIELD is one of {', '.join(vocabulary().aliases)}."
            )
        choices[field] = name.strip()
    return choices


def _ambiguous(place: str, field: str, names: Sequence[str]) -> InputError:
    listed = some([*map(repr, names)])
    return InputError(f"{place}: {listed} could each be the {field}. Choose with --column {field}=NAME.")


def _best_candidate(place: str, field: str, names: Sequence[str], free: Sequence[int]) -> int | None:
    candidates = [index for index in free if field_named(names[index]) == field]
    candidates = [index for index in candidates if plain(names[index]) == field] or candidates
    if len(candidates) > 1:
        raise _ambiguous(place, field, [names[index] for index in candidates])
    return candidates[0] if candidates else None


def _refuse_rival_texts(
    place: str, names: Sequence[str], fields: dict[str, int], chosen: dict[str, str]
) -> None:
    found = {field: names[fields[field]] for field in TEXT_FIELDS if field in fields}
    if len(found) > 1 and next(iter(found)) not in chosen and plain(found.get("text", "")) != "text":
        raise _ambiguous(place, "text", [*found.values()])


def _turn_columns(place: str, names: Sequence[str], free: Sequence[int]) -> list[int]:
    numbered = sorted((number, index) for index in free if (number := turn_number(names[index])) is not None)
    if [number for number, _ in numbered] != list(range(1, len(numbered) + 1)):
        listed = some([repr(names[index]) for _, index in numbered])
        raise InputError(f"{place}: the turn columns ({listed}) must be numbered 1, 2, 3 and so on.")
    return [index for _, index in numbered]


def lay_out(place: str, header: Sequence[str], wanted: Sequence[str], choices: dict[str, str]) -> Layout:
    """The user's choices come first, then a known set's, then a field's own name, then its aliases."""
    names = [name.strip() or f"column {index + 1}" for index, name in enumerate(header)]
    position = {plain(name): index for index, name in enumerate(names)}
    matching = (known for known in vocabulary().known if all(plain(n) in position for n in known.signature))
    known = next(matching, KnownSet())
    if absent := [name for name in choices.values() if name and plain(name) not in position]:
        raise InputError(f"{place}: no column is named {absent[0]!r}. The columns are {some(names, 20)}.")

    chosen = known.columns | choices
    fields = {field: position[plain(name)] for field, name in chosen.items() if plain(name) in position}
    derived = {
        field: (position[plain(rule.source)], rule)
        for field, rule in known.derive.items()
        if field not in choices
    }
    taken = {*fields.values(), *(position.get(plain(name)) for name in known.drop)}
    free = [index for index in range(len(names)) if index not in taken]

    turns = [] if {"prompt", "turns"} & fields.keys() else _turn_columns(place, names, free)
    for field in wanted:
        # Words such as `content` name the prompt only where nothing else does.
        redundant = field == "text" and (turns or {"prompt", "turns"} & fields.keys())
        if (
            field not in chosen
            and not redundant
            and (index := _best_candidate(place, field, names, free)) is not None
        ):
            fields[field] = index
            derived.pop(field, None)
    if "comment_text" in wanted:
        _refuse_rival_texts(place, names, fields, chosen)
    if turns and ({"prompt", "turns"} & fields.keys()):
        raise InputError(
            f"{place}: it has both numbered turns and a prompt. Choose with --column prompt=NAME, or "
            "--column prompt= for the turns."
        )

    parts = {index: match[1] for index in free if (match := _CONTINUED.fullmatch(names[index]))}
    continued = [(field, index) for index, field in parts.items() if field in fields]
    tags: dict[str, int] = {}
    for index in (index for index in free if index not in parts):
        if (
            index not in turns
            and index not in fields.values()
            and field_named(names[index]) not in ("reply", "replies")
        ):
            name = names[index]
            reserved = plain(name) in (*vocabulary().aliases, *_RESERVED)
            tag = f"input_{plain(name)}" if reserved else name
            tags[f"{tag} ({index + 1})" if tag in tags else tag] = index
    return Layout(fields, derived, continued, turns, tags, known)
