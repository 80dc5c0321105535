"""The catalogue of public data sets."""

from collections.abc import Sequence
from functools import cache

import msgspec

from shijin.errors import InputError
from shijin.files import bundled_toml


class PublicFile(msgspec.Struct, frozen=True):
    name: str
    size: int
    sha256: str
    path: str = ""
    """Its place in the repository, if that is not in the set's folder."""


class PublicSet(msgspec.Struct, frozen=True):
    name: str
    about: str
    repository: str
    commit: str
    folder: str
    licence: str
    credit: str
    files: tuple[PublicFile, ...]
    terms: str = ""

    def describe(self) -> str:
        megabytes = sum(file.size for file in self.files) / 1e6
        return (
            f"{self.name}: {self.about} ({megabytes:.1f} MB)\n"
            f"  Licence: {self.licence}. {self.terms}".rstrip()
            + f"\n  Credit:  {self.credit}"
            + f"\n  Source:  https://github.com/{self.repository}, commit {self.commit[:7]}"
        )


@cache
def catalogue() -> dict[str, PublicSet]:
    tables = bundled_toml(__package__, "public_sets.toml")
    return {name: msgspec.convert(table | {"name": name}, PublicSet) for name, table in tables.items()}


def sets_named(names: Sequence[str]) -> list[PublicSet]:
    wanted = dict.fromkeys(part.strip().lower() for name in names for part in name.split(",") if part.strip())
    unknown = [name for name in wanted if name not in catalogue()]
    if unknown or not wanted:
        cause = f"No public set is named {unknown[0]!r}" if unknown else "Name the sets to download"
        raise InputError(f"{cause}. There are {', '.join(catalogue())}.")
    return [catalogue()[name] for name in wanted]
