"""A run's counts, estimates and tests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from shijin.analysis.findings import Findings
from shijin.analysis.forms import compare_forms, explain_controls
from shijin.analysis.measures import comprehension_sample, drift_sample, label_sample
from shijin.analysis.paper import list_differences
from shijin.analysis.sample import Method, Sample
from shijin.analysis.scores import compare_tracks, find_weak_spots
from shijin.presets import preset
from shijin.records import UNFINISHED, Count, Estimate, Rater, Significance, Verdict
from shijin.store import Entry, Store, manifest

MAX_TAG_VALUES = 1000
MAX_TAG_VALUES_BY_FORM = 50


class Results(msgspec.Struct, frozen=True):
    folder: Path
    lang: str
    counts: list[Count]
    estimates: list[Estimate]
    tests: list[Significance]
    notes: list[str]
    """Findings and cautions, in plain sentences."""
    manifest: dict[str, Any]
    problems: list[str] = []
    """Why the command left work undone. The same call again resumes it."""

    @property
    def complete(self) -> bool:
        return not self.problems

    def to_json(self) -> bytes:
        """What `shijin report --json` prints."""
        return msgspec.json.encode(
            {part: getattr(self, part) for part in ("counts", "estimates", "tests", "notes")}
        )

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.json.decode(self.to_json()))

    def __repr__(self) -> str:
        state = "" if self.complete else ", incomplete"
        return f"<Results of {self.folder}: {len(self.estimates)} estimates{state}>"


def is_worth_grouping_by(values: int, cases: int) -> bool:
    """Not so for a remark or a row number, where nearly every value differs."""
    return values <= min(MAX_TAG_VALUES, max(50, 0.8 * cases))


def _tags_to_group_by(findings: Findings, entries: Sequence[Entry]) -> list[str]:
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for case in {entry.case.seed or entry.case.id: entry.case for entry in entries}.values():
        for tag, value in case.tags.items():
            values[tag][value] += 1
    tags = dict.fromkeys(tag for entry in entries for tag in entry.case.tags)
    ungrouped = [tag for tag in tags if not is_worth_grouping_by(len(values[tag]), values[tag].total())]
    if ungrouped:
        findings.say("ungrouped", tags=", ".join(ungrouped))
    return [tag for tag in tags if tag not in ungrouped]


def _strata(entries: Sequence[Entry], any_expected: bool) -> Iterator[tuple[dict[str, str], list[Entry]]]:
    members: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        members[entry.case.track, entry.case.expected].append(entry)
    for track, expected in sorted(members, reverse=True):
        # An absent key would mean pooled, so beside cases that have an expectation the others are named.
        named = {"expected": expected or "unspecified"} if any_expected else {}
        yield {"track": track} | named, members[track, expected]


def _counts(
    group: dict[str, str], entries: Sequence[Entry], verdicts: Mapping[int, Verdict]
) -> Iterator[Count]:
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    unjudged: Counter[str] = Counter()
    for entry in entries:
        statuses[entry.model][entry.status] += 1
        verdict = verdicts.get(entry.key)
        unjudged[entry.model] += entry.status not in UNFINISHED and (verdict is None or verdict.label is None)
    return (
        Count({"model": model} | group, dict(status), unjudged[model]) for model, status in statuses.items()
    )


def _break_down(findings: Findings, sample: Sample, tags: Sequence[str]) -> None:
    groupings: list[tuple[str, ...]] = [(), ("form",), *((tag,) for tag in tags)]
    clusters = sample.factor("cluster")
    is_tagged = any(sample.are_alike("cluster", tag) for tag in [*tags, "seed"])
    if len(clusters.levels) <= MAX_TAG_VALUES and (clusters.codes >= 0).all() and not is_tagged:
        groupings.append(("cluster",))
    groupings += [("form", tag) for tag in tags if len(sample.factor(tag).levels) <= MAX_TAG_VALUES_BY_FORM]
    for keys in groupings:
        findings.estimates += sample.by_model_and(*keys)


def _rated_by(rater: Rater, entries: Sequence[Entry], verdicts: Mapping[int, Verdict]) -> list[Entry]:
    covered = [entry for entry in entries if rater.rubric_for(entry.case)]
    if not rater.source.imported:
        return covered
    # Labels for one model, or one track, say nothing of the others.
    labelled = {(entry.model, entry.case.track) for entry in covered if entry.key in verdicts}
    return [entry for entry in covered if (entry.model, entry.case.track) in labelled]


def _analyse_labels(findings: Findings, samples: Sequence[Sample], tags: Sequence[str]) -> None:
    scored = {
        (one.group["track"], one.group.get("expected")): one
        for one in samples
        if one.measures[0].name == "mean"
    }
    for (track, expected), single in scored.items():
        if track == "single" and (multi := scored.get(("multi", expected))):
            compare_tracks(findings, single, multi)
    for sample in scored.values():
        find_weak_spots(findings, sample, tags)


def analyse(store: Store, options: Mapping[str, Any]) -> Results:
    bootstrap = preset(options.get("preset")).bootstrap
    if bootstrap and "random_seed" in options:
        bootstrap = msgspec.structs.replace(bootstrap, seed=options["random_seed"])
    method = Method(options.get("across_models", "mechanism"), bootstrap, by_item=bool(bootstrap))
    findings, entries, raters = Findings(options.get("lang", "en")), store.entries(), store.raters()
    tags, any_expected = _tags_to_group_by(findings, entries), any(entry.case.expected for entry in entries)
    names = Counter(rater.name for rater in raters.values())
    counts: list[Count] = []
    rated: set[int] = set()
    for key, rater in raters.items():
        verdicts, samples = store.verdicts(key, rater, entries), []
        who = {"rater": rater.name} | ({"rubric": rater.rubric_name} if names[rater.name] > 1 else {})
        for kind, members in _strata(_rated_by(rater, entries, verdicts), any_expected):
            rated.update(entry.key for entry in members)
            counts += _counts(who | kind, members, verdicts)
            samples.append(
                label_sample(who | kind, members, verdicts, rater.rubrics[members[0].case.kind], method)
            )
            samples += comprehension_sample(store, who | kind, members, method)
            for drift in drift_sample(store, who | kind, members, method):
                findings.estimates += drift.by_model_and("form")
        for sample in samples:
            _break_down(findings, sample, tags)
            compare_forms(findings, sample, options.get("random_seed", 0))
        _analyse_labels(findings, samples, tags)
    for kind, members in _strata([entry for entry in entries if entry.key not in rated], any_expected):
        counts += _counts(kind, members, {})

    explain_controls(findings)
    if unchanged := Counter(case.form for case in store.cases().values() if case.is_unchanged):
        findings.say("unchanged", forms=", ".join(f"{form} ({count})" for form, count in unchanged.items()))
    papers = [
        options.get("preset"),
        *(file["paper"] for kind in ("suite", "import") for file in store.facts(kind).values()),
    ]
    if paper := next((name for name in papers if name and name != "none"), None):
        list_differences(findings, store, paper, entries, bool(bootstrap))
    return Results(
        store.folder,
        findings.lang,
        counts,
        findings.estimates,
        findings.tests,
        findings.notes,
        manifest(store),
    )
