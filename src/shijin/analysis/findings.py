"""What the analyses add up."""

from dataclasses import dataclass, field
from functools import cache

from shijin.files import bundled_toml
from shijin.records import Estimate, Significance


@cache
def _wordings() -> dict[str, dict[str, str]]:
    return bundled_toml(__package__, "notes.toml")


@dataclass
class Findings:
    lang: str
    estimates: list[Estimate] = field(default_factory=list)
    tests: list[Significance] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def word(self, key: str, **values: object) -> str:
        return _wordings()[self.lang][key].format(**values)

    def say(self, key: str, **values: object) -> None:
        if (note := self.word(key, **values)) not in self.notes:
            self.notes.append(note)
