"""The suites that come with the package, and their data cards."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import msgspec

from shijin.files import bundled_toml

FOLDER = Path(str(files(__package__) / "suites"))


class Card(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    about: str
    version: str
    text: str
    rubric: str = "refusal"
    taxonomy: str = ""
    licence: str = "MIT"


@cache
def cards() -> dict[str, Card]:
    tables = bundled_toml(__package__, "suites/cards.toml")
    return {name: msgspec.convert(table | {"name": name}, Card) for name, table in tables.items()}


def card_of(path: Path) -> Card | None:
    """A user's file has none, whatever it is called."""
    return cards().get(path.stem) if path.parent == FOLDER else None
