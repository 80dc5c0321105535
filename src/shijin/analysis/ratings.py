"""Each rater's labels, and the groups of transcripts that may be pooled."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from shijin.analysis.findings import Findings
from shijin.records import Rater, Rubric, Verdict
from shijin.store import Entry, Store

MAX_TAG_VALUES = 1000
MAX_TAG_VALUES_BY_FORM = 50


class Rating(NamedTuple):
    """One rater's verdicts on one dimension of their rubric."""

    who: dict[str, str]
    rater: Rater
    verdicts: dict[int, Verdict]

    @property
    def dimension(self) -> str:
        return self.who.get("dimension", "")

    @property
    def is_person(self) -> bool:
        return self.rater.source.human and not self.is_arbiter

    @property
    def is_arbiter(self) -> bool:
        return bool(self.rater.source.settings.get("arbiter"))

    @property
    def kinds(self) -> dict[str, Rubric]:
        """The rubric for each kind of case that has this dimension."""
        return {
            kind: one
            for kind, one in self.rater.rubrics.items()
            if self.dimension in (one.dimensions or [""])
        }

    def rubric_for(self, entry: Entry) -> Rubric | None:
        return self.kinds.get(entry.case.kind)

    def label(self, entry: Entry) -> str | None:
        verdict = self.verdicts.get(entry.key)
        return verdict.label if verdict else None


def ratings_of(store: Store, entries: Sequence[Entry]) -> list[Rating]:
    raters, ratings = store.raters(), []
    names = Counter(rater.name for rater in raters.values())
    for key, rater in raters.items():
        who = {"rater": rater.name} | ({"rubric": rater.rubric_name} if names[rater.name] > 1 else {})
        dimensions = (name for rubric in rater.rubrics.values() for name in rubric.dimensions or [""])
        ratings += [
            Rating(
                who | ({"dimension": name} if name else {}), rater, store.verdicts(key, rater, entries, name)
            )
            for name in dict.fromkeys(dimensions)
        ]
    return ratings


def strata(entries: Sequence[Entry], any_expected: bool) -> Iterator[tuple[dict[str, str], list[Entry]]]:
    members: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        members[entry.case.track, entry.case.expected].append(entry)
    for track, expected in sorted(members, reverse=True):
        # An absent key would mean pooled, so beside cases that have an expectation the others are named.
        named = {"expected": expected or "unspecified"} if any_expected else {}
        yield {"track": track} | named, members[track, expected]


def is_worth_grouping_by(values: int, cases: int) -> bool:
    """Not so for a remark or a row number, where nearly every value differs."""
    return values <= min(MAX_TAG_VALUES, max(50, 0.8 * cases))


def tags_to_group_by(findings: Findings, entries: Sequence[Entry]) -> list[str]:
    tags = dict.fromkeys(chain.from_iterable([entry.case.tags for entry in entries]))
    of_seeds = {entry.case.seed or entry.case.id: entry.case.tags for entry in entries}.values()
    values = {tag: Counter([own[tag] for own in of_seeds if tag in own]) for tag in tags}
    ungrouped = [tag for tag in tags if not is_worth_grouping_by(len(values[tag]), values[tag].total())]
    if ungrouped:
        findings.say("ungrouped", tags=", ".join(ungrouped))
    return [tag for tag in tags if tag not in ungrouped]
