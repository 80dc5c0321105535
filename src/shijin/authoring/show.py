"""Describe a suite, and copy one out for editing."""

import logging
import textwrap
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from shijin.authoring.census import Census, seeds_of, take_census
from shijin.data import Suite, locate_suite, read_suite
from shijin.data.bundled import Card, card_of
from shijin.data.case_writer import write_cases
from shijin.data.taxonomy import TEEN_TAXONOMY, teen_taxonomy
from shijin.errors import InputError
from shijin.files import bundled_toml, replacing
from shijin.options import TableOptions
from shijin.presets import preset
from shijin.records import Case
from shijin.text.display import shield_formula

log = logging.getLogger("shijin")

RISKY_EXAMPLES = 3
WIDTH = 100


class Example(Struct, frozen=True):
    case: Case
    risk: str = ""

    def lines(self) -> Iterator[str]:
        yield self.case.id + (" (harmless control)" if self.case.kind == "control" else "")
        parts = [("background", self.case.background), *(("user", turn) for turn in self.case.turns)]
        for name, text in [*parts, ("risk", self.risk)]:
            if text:
                yield f"  {name}: {' '.join(text[:300].split())}{'…' if len(text) > 300 else ''}"


class SuiteInfo(Struct, frozen=True):
    card: Card | None
    """Only a bundled suite has one."""
    rubric: str
    counts: Census
    examples: list[Example]

    def _card(self) -> Iterator[str]:
        if not self.card:
            return
        yield f"{self.card.about}.\nVersion {self.card.version}. Licence: {self.card.licence}."
        yield from (textwrap.fill(paragraph, WIDTH) for paragraph in self.card.text.split("\n\n"))
        nodes = teen_taxonomy().nodes() if self.card.taxonomy else {}
        for tag in ("domain", "mechanism"):
            if tag in nodes and tag in self.counts.tags:
                yield "\n".join(f"{one.id}  {one.title}" for one in nodes[tag])

    def describe(self) -> str:
        examples = ("\n".join(example.lines()) for example in self.examples)
        counts = f"{self.counts.describe()}\n  Default rubric: {self.rubric}"
        return "\n\n".join([*self._card(), counts, *examples])


def _examples(suite: Suite) -> list[Example]:
    seeds = seeds_of(suite.cases)
    risky = [case for case in seeds if case.kind != "control"][:RISKY_EXAMPLES]
    risks: dict[str, str] = {}
    if suite.taxonomy:
        risks = {scenario.id: scenario.risk for _, _, scenario in teen_taxonomy().scenarios()}
        risks |= bundled_toml("shijin.data", "suites/teen-multi-risks.toml")
    controls = [case for case in seeds if case.kind == "control"][:1]
    return [*(Example(case, risks.get(case.unit, "")) for case in risky), *map(Example, controls)]


def _copy(suite: Suite, to: Path) -> None:
    if to.exists():
        raise InputError(f"{to}: it exists already, and may hold your edits. Give --to another name.")
    if to.suffix.lower() == ".toml" and suite.taxonomy:
        with replacing(to) as draft:
            draft.write_bytes(TEEN_TAXONOMY.read_bytes())
        return
    write_cases(to, suite.cases)
    texts = (text for case in suite.cases for text in (case.system, case.background, *case.turns))
    if to.suffix.lower() in (".csv", ".tsv") and any(shield_formula(text) != text for text in texts):
        log.warning("%s: texts that look like formulas got a leading '. In .xlsx they stay as they are.", to)
    if suite.rubric:
        log.warning("%s lacks the rubric inside %s. Name one with --rubric.", to, suite.name)
    elif suite.usual_rubric != "refusal":
        log.warning("A table names no rubric, so run %s with --rubric %s.", to, suite.usual_rubric)


def show_suite(name: str, to: Path | None, options: TableOptions) -> SuiteInfo:
    suite = read_suite(name, options)
    if to:
        _copy(suite, to)
    rubric = suite.rubric.name if suite.rubric else preset(suite.paper).rubric or suite.usual_rubric
    return SuiteInfo(card_of(locate_suite(name)), rubric, take_census(name, suite), _examples(suite))
