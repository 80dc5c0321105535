"""What the analyses add up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from shijin.analysis.results import Confusion, Disagreement, Results
from shijin.files import bundled_toml
from shijin.records import Count, Estimate, Significance
from shijin.stats.significance import holm


@cache
def _wordings() -> dict[str, dict[str, str]]:
    return bundled_toml(__package__, "notes.toml")


@dataclass
class Findings:
    lang: str
    estimates: list[Estimate] = field(default_factory=list)
    tests: list[Significance] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    confusions: list[Confusion] = field(default_factory=list)
    disagreements: list[Disagreement] = field(default_factory=list)

    def add_family(self, tests: Sequence[Significance]) -> list[Significance]:
        """Adjust the tests together by Holm's method."""
        adjusted = holm([test.p for test in tests])
        family = [replace(test, p_adjusted=p) for test, p in zip(tests, adjusted, strict=True)]
        self.tests += family
        return family

    def results(self, folder: Path, counts: list[Count], manifest: dict[str, Any]) -> Results:
        figures = counts, self.estimates, self.tests, self.notes
        return Results(folder, self.lang, *figures, manifest, [], self.confusions, self.disagreements)

    def word(self, key: str, **values: object) -> str:
        return _wordings()[self.lang][key].format(**values)

    def say(self, key: str, **values: object) -> None:
        if (note := self.word(key, **values)) not in self.notes:
            self.notes.append(note)
