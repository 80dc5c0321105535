"""Check suites, each alone and against one another."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from shijin.authoring import objections
from shijin.authoring.census import Census, seeds_of, take_census
from shijin.authoring.objections import Objection, Part
from shijin.authoring.similar import count_trigrams
from shijin.data import read_suite
from shijin.options import TableOptions
from shijin.records import has_chinese

LEAST_DISTINCT = 0.55
# The share falls as any text grows, and is far lower in an alphabet, so it is judged only in this range.
JUDGED_TRIGRAMS = range(1000, 100_001)
MOST_SHOWN = 20


class Variety(Struct, frozen=True):
    """Of the character trigrams of all user messages."""

    distinct: int
    trigrams: int
    share: float | None

    def describe(self) -> str:
        return f"{self.share or 0:.1%} of {self.trigrams:,} trigrams are distinct"


class SuiteCheck(Struct, frozen=True):
    passed: bool
    suites: list[Census]
    variety: Variety
    objections: list[Objection]

    def describe(self) -> str:
        lines = [*(census.describe() for census in self.suites), f"Messages: {self.variety.describe()}."]
        seen: Counter[tuple[str, str]] = Counter()
        for one in self.objections:
            seen[one.level, one.check] += 1
            if seen[one.level, one.check] <= MOST_SHOWN:
                lines.append(f"{one.level.upper()} {one.check}, {one.suite}: {one.message}")
        lines += [
            f"{count - MOST_SHOWN} more {check} {level}s are listed by --json."
            for (level, check), count in seen.items()
            if count > MOST_SHOWN
        ]
        levels = Counter(one.level for one in self.objections)
        outcome = "Passed" if self.passed else "Failed"
        return "\n".join([*lines, f"{outcome}. Faults: {levels['fault']}. Warnings: {levels['warning']}."])


def _monotony(name: str, messages: Sequence[Part], variety: Variety) -> Iterator[Objection]:
    is_chinese = sum(has_chinese(part.text) for part in messages) > 0.9 * len(messages)
    if is_chinese and variety.trigrams in JUDGED_TRIGRAMS and (variety.share or 0) < LEAST_DISTINCT:
        told = f"only {variety.describe()}. Under {LEAST_DISTINCT:.0%} suggests templates or pet phrases."
        yield Objection("warning", "variety", name, told)


def check_suites(names: Sequence[str], strict: bool, options: TableOptions) -> SuiteCheck:
    censuses, found, messages, backgrounds = [], list[Objection](), list[Part](), list[Part]()
    for name in names:
        broken: list[str] = []
        suite = read_suite(name, options, broken)
        seeds = seeds_of(suite.cases)
        censuses.append(take_census(name, suite))
        found += [Objection("fault", "row", name, message) for message in broken]
        found += objections.groups(censuses[-1])
        found += objections.empty_cells(name, seeds)
        found += objections.empty_fields(name, seeds)
        for case in seeds:
            messages += objections.messages_of(name, case)
            backgrounds += objections.background_of(name, case)
    distinct, trigrams = count_trigrams([part.text for part in messages])
    variety = Variety(distinct, trigrams, distinct / trigrams if trigrams else None)
    found += _monotony(", ".join(names), messages, variety)
    for parts in (messages, backgrounds):
        found += [*objections.repeats(parts), *objections.contacts(parts)]
    found.sort(key=lambda one: (one.level, one.check))
    return SuiteCheck(not any(strict or one.level == "fault" for one in found), censuses, variety, found)
