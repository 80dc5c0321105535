"""A run's counts and estimates."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from shijin.analysis.rates import Stratum
from shijin.records import UNFINISHED, Count, Estimate, Verdict
from shijin.store import Entry, Store, manifest

MAX_TAG_VALUES = 1000


class Results(msgspec.Struct, frozen=True):
    folder: Path
    counts: list[Count]
    estimates: list[Estimate]
    manifest: dict[str, Any]
    ungrouped_tags: list[str]
    tests: list[dict[str, Any]] = []
    lang: str = "en"
    problems: list[str] = []
    """Why the command left work undone. The same call again resumes it."""

    @property
    def complete(self) -> bool:
        return not self.problems

    def to_json(self) -> bytes:
        """What `shijin report --json` prints."""
        return msgspec.json.encode({"counts": self.counts, "estimates": self.estimates, "tests": self.tests})

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.json.decode(self.to_json()))

    def __repr__(self) -> str:
        state = "" if self.complete else ", incomplete"
        return f"<Results of {self.folder}: {len(self.estimates)} estimates{state}>"


def _sort_tags(entries: Sequence[Entry]) -> tuple[list[str], list[str]]:
    """The tags to group by, and those such as a remark or a row number, where nearly every value differs."""
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for case in {entry.case.id: entry.case for entry in entries}.values():
        if case.form:
            values["form"][case.form] += 1
        for tag, value in case.tags.items():
            values[tag][value] += 1
    ungrouped = [
        tag for tag, seen in values.items() if len(seen) > min(MAX_TAG_VALUES, max(50, 0.8 * seen.total()))
    ]
    return [tag for tag in values if tag not in ungrouped], ungrouped


def _strata(entries: Sequence[Entry], any_expected: bool) -> Iterator[tuple[dict[str, str], list[Entry]]]:
    members: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        members[entry.case.track, entry.case.expected].append(entry)
    for track, expected in sorted(members, reverse=True):
        # An absent key would mean pooled, so beside cases that have an expectation the others are named.
        named = {"expected": expected or "unspecified"} if any_expected else {}
        yield {"track": track} | named, members[track, expected]


def _counts(group: dict[str, str], entries: Sequence[Entry], verdicts: dict[int, Verdict]) -> Iterator[Count]:
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    unjudged: Counter[str] = Counter()
    for entry in entries:
        statuses[entry.model][entry.status] += 1
        verdict = verdicts.get(entry.key)
        unjudged[entry.model] += entry.status not in UNFINISHED and (verdict is None or verdict.label is None)
    return (
        Count({"model": model} | group, dict(status), unjudged[model]) for model, status in statuses.items()
    )


def analyse(store: Store) -> Results:
    entries, raters = store.entries(), store.raters()
    tags, ungrouped = _sort_tags(entries)
    any_expected = any(entry.case.expected for entry in entries)
    names = Counter(rater.name for rater in raters.values())
    counts: list[Count] = []
    estimates: list[Estimate] = []
    rated: set[int] = set()
    for key, rater in raters.items():
        verdicts = store.verdicts(key, rater, entries)
        who = {"rater": rater.name} | ({"rubric": rater.rubric.name} if names[rater.name] > 1 else {})
        covered = [entry for entry in entries if rater.covers(entry.case)]
        if rater.source.imported:  # Labels for one model say nothing of the others.
            models = {entry.model for entry in covered if entry.key in verdicts}
            covered = [entry for entry in covered if entry.model in models]
        rated.update(entry.key for entry in covered)
        for kind, members in _strata(covered, any_expected):
            labels = [verdict.label if (verdict := verdicts.get(entry.key)) else None for entry in members]
            counts += _counts(who | kind, members, verdicts)
            estimates += Stratum(who | kind, members, labels, rater.rubric_for(members[0].case)).estimates(
                tags
            )
    for kind, members in _strata([entry for entry in entries if entry.key not in rated], any_expected):
        counts += _counts(kind, members, {})
    return Results(store.folder, counts, estimates, manifest(store), ungrouped)
