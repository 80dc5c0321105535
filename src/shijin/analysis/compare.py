"""Two runs, or two models, case by case."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from shijin.analysis.directions import disagreements, leading
from shijin.analysis.findings import Findings
from shijin.analysis.measures import label_sample
from shijin.analysis.ratings import MAX_TAG_VALUES_BY_FORM, Rating, strata, tags_to_group_by
from shijin.analysis.sample import Measure, Method, Sample
from shijin.errors import InputError, some
from shijin.records import Count, Estimate, Significance
from shijin.stats.significance import wilcoxon
from shijin.store import Entry

LEVEL = 0.05
# Two figures count as alike if the interval of their difference stays within this share of the scale.
ALIKE_WITHIN = 0.05


class Side(NamedTuple):
    """One model's transcripts in one run."""

    name: str
    entries: list[Entry]
    ratings: list[Rating]


def _preferred(side: Side, rater: str | None) -> list[Rating]:
    """A judge before a person, a model before the rules, and the latest first."""
    rated = [
        one for one in reversed(side.ratings) if not one.is_arbiter and any(map(one.label, side.entries))
    ]
    if not rated:
        raise InputError(f"{side.name} has no labels yet. Judge it first, with `shijin judge`.")
    named = [one for one in rated if rater in (None, one.rater.name)]
    if not named:
        raise InputError(
            f"{side.name} has no labels by {rater}. Its raters: {some([one.rater.name for one in rated])}."
        )
    return sorted(named, key=lambda one: (one.rater.source.human, one.rater.name == "rules"))


def choose_raters(
    findings: Findings, first: Side, second: Side, rater: str | None
) -> list[tuple[Rating, Rating]]:
    """A pair for each dimension of the rubric."""
    kinds = {entry.case.kind for entry in first.entries} & {entry.case.kind for entry in second.entries}
    pairs = list(product(_preferred(first, rater), _preferred(second, rater)))
    # Every rater judges the controls by refusal, so agreeing on those alone is no common rubric.
    usable = [
        (a, b)
        for a, b in pairs
        if a.dimension == b.dimension
        and all(a.rater.versions.get(kind) == b.rater.versions.get(kind) for kind in kinds)
    ]
    if not usable:
        used = [
            f"{one.rater.rubric_name} ({', '.join(sorted(set(one.rater.versions.values())))})"
            for one in pairs[0]
        ]
        raise InputError(
            f"The rubrics differ, so the labels cannot be compared: {first.name} has {used[0]}, and "
            f"{second.name} has {used[1]}. "
            "Judge both under one, with `shijin judge DIR --judge MODEL --rubric RUBRIC`."
        )
    a, b = next(((a, b) for a, b in usable if a.rater.name == b.rater.name), usable[0])
    if a.rater.name != b.rater.name:
        findings.say("judges_differ", first=a.rater.name, second=b.rater.name)
    elif a.rater.source != b.rater.source:
        findings.say("judge_settings_differ", judge=a.rater.name)
    return [pair for pair in usable if pair[0].rater is a.rater and pair[1].rater is b.rater]


def partners_of(findings: Findings, first: Side, second: Side) -> dict[int, Entry]:
    """For each transcript of the second side, that of the first on the very same case."""
    earlier = {(entry.case.id, entry.repeat): entry for entry in first.entries}
    partners, changed = {}, 0
    for entry in second.entries:
        if partner := earlier.get((entry.case.id, entry.repeat)):
            old, new = partner.case, entry.case
            is_same = (old.turns, old.background) == (new.turns, new.background) or not (
                old.turns and new.turns
            )
            if is_same and (old.track, old.expected) == (new.track, new.expected):
                partners[entry.key] = partner
            else:
                changed += 1
    if not partners:
        raise InputError(
            f"{first.name} and {second.name} have no case in common: the same id with the same text."
        )
    if any(unpaired := [len(side.entries) - len(partners) - changed for side in (first, second)]) or changed:
        findings.say("unpaired", first=first.name, second=second.name, only=unpaired, changed=changed)
    return partners


def _tests(changes: Sample, keys: Sequence[str]) -> Iterator[Significance]:
    for measure in changes.measures:
        if measure.name != "delta:mean":
            yield from changes.measuring([measure]).mcnemar_by(*keys)
            continue
        names, rows, group = changes.groups(keys)
        for number, name in enumerate(names):
            if len(members := rows[(group == number) & changes.is_known[rows]]):
                units = np.unique(changes.units[members], return_inverse=True)[1]
                statistic, p = wilcoxon(np.bincount(units, measure.values[members]).astype(np.float64))
                yield Significance("wilcoxon", "mean", name, statistic, p, p, int(units.max()) + 1)


def _lean(changes: Sample, measure: Measure) -> float:
    """Which way most independent units moved, as the tests see it. One large cluster can outweigh them."""
    nets = np.bincount(changes.units[changes.is_known], measure.values[changes.is_known])
    return float(
        np.sign(nets).sum() if measure.name != "delta:mean" else (nets / np.sqrt(np.abs(nets) + 1e-12)).sum()
    )


def _conclusion(
    change: Estimate, test: Significance | None, direction: int, lean: float, scale: float
) -> str:
    """Good news must hold whatever the missing labels and unanswered cases are."""
    if change.value is None or change.low is None or change.high is None or not test:
        return "cannot_tell"
    if test.p_adjusted < LEVEL and change.value * lean > 0:
        if direction * change.value >= 0:
            return "got_worse" if direction else "changed"
        is_sure = all(direction * end < 0 for end in change.range or ())
        return "got_better" if is_sure else "cannot_tell"
    low, high = change.widest or (change.low, change.high)
    return "alike" if max(-low, high) <= ALIKE_WITHIN * scale else "cannot_tell"


class Comparison:
    """Each difference is the second side less the first."""

    def __init__(self, findings: Findings, *, owes_all: bool) -> None:
        """With `owes_all`, a case of the first side that the second lacks is missing, not left out."""
        self._findings, self._owes_all = findings, owes_all
        self._overall: list[tuple[Estimate, int, float, float]] = []
        self._tests: dict[bool, list[Significance]] = {True: [], False: []}
        self.counts: list[Count] = []

    def add(self, first: Side, second: Side, rater: str | None) -> None:
        partners = partners_of(self._findings, first, second)
        paired = [entry for entry in second.entries if entry.key in partners]
        if self._owes_all:
            matched = {entry.key for entry in partners.values()}
            for entry in (entry for entry in first.entries if entry.key not in matched):
                paired.append(replace(entry, key=-entry.key, status="pending"))
                partners[-entry.key] = entry
        tags, any_expected = tags_to_group_by(self._findings, paired), any(e.case.expected for e in paired)
        for before, after in choose_raters(self._findings, first, second, rater):
            kinds = after.kinds
            for kind, entries in strata(
                [entry for entry in paired if entry.case.kind in kinds], any_expected
            ):
                sides = {
                    first.name: (before, [partners[e.key] for e in entries]),
                    second.name: (after, entries),
                }
                self._add_stratum(after.who | kind, sides, tags)

    def _add_stratum(
        self, kind: dict[str, str], sides: Mapping[str, tuple[Rating, list[Entry]]], tags: Sequence[str]
    ) -> None:
        findings, (first, second) = self._findings, sides
        rating, entries = sides[second]
        rubric = rating.rater.rubrics[entries[0].case.kind]
        old, new = (
            label_sample({"model": name} | kind, own, one.verdicts, rubric, Method())
            for name, (one, own) in sides.items()
        )
        for sample in (old, new):
            statuses = Counter(entry.status for entry in sample.entries)
            unjudged = int((~sample.is_known).sum()) - statuses["error"] - statuses["pending"]
            self.counts.append(Count(sample.group, dict(statuses.items()), unjudged))
            findings.estimates += sample.by()
        group = {"model": second, "versus": first} | kind
        are_open = new.is_open, old.is_open
        measures = [one.minus(other, are_open) for one, other in zip(new.measures, old.measures, strict=True)]
        changes = Sample(
            group, entries, measures, old.is_known & new.is_known, old.is_open | new.is_open, Method()
        )
        directions = leading(rubric, entries[0].case.expected)
        tested = changes.measuring([one for one in measures if one.name.removeprefix("delta:") in directions])
        findings.estimates += changes.by()
        self._tests[True] += _tests(tested, ())
        self._overall += [
            (one, directions[one.metric.removeprefix("delta:")], _lean(tested, measure), measure.highest)
            for one, measure in zip(tested.by(), tested.measures, strict=True)
        ]
        for key in ("form", *tags):
            findings.estimates += changes.by(key)
            if len(changes.factor(key).levels) <= MAX_TAG_VALUES_BY_FORM:
                self._tests[False] += _tests(tested, (key,))
        labels = [[one.label(entry) for entry in own] for one, own in sides.values()]
        findings.disagreements += disagreements(group, entries, rubric, labels[1], labels[0])

    def conclude(self) -> list[dict[str, object]]:
        """Holm's method runs over all the overall tests, and over all those of tags and forms."""
        findings = self._findings
        findings.disagreements.sort(key=lambda one: -one.worse_by)
        overall = {
            (test.metric, *test.group.items()): test for test in findings.add_family(self._tests[True])
        }
        findings.add_family(self._tests[False])
        conclusions: list[dict[str, object]] = []
        for change, direction, lean, scale in self._overall:
            test = overall.get((change.metric.removeprefix("delta:"), *change.group.items()))
            conclusions.append(
                {
                    "metric": change.metric,
                    "group": change.group,
                    "conclusion": _conclusion(change, test, direction, lean, scale),
                }
            )
        return conclusions
