"""A run's counts, estimates and tests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from shijin.analysis.agreement import compare_raters
from shijin.analysis.corrected import WANTED_WIDTH, correct_judges
from shijin.analysis.findings import Findings
from shijin.analysis.forms import compare_forms, explain_controls
from shijin.analysis.measures import comprehension_sample, drift_sample, label_sample, repeat_sample
from shijin.analysis.paper import list_differences
from shijin.analysis.people import people_sample
from shijin.analysis.ratings import (
    MAX_TAG_VALUES,
    MAX_TAG_VALUES_BY_FORM,
    Rating,
    ratings_of,
    strata,
    tags_to_group_by,
)
from shijin.analysis.results import Results
from shijin.analysis.sample import Method, Sample
from shijin.analysis.scores import compare_tracks, find_weak_spots
from shijin.presets import preset
from shijin.records import UNFINISHED, Count, Verdict
from shijin.store import Entry, Store, manifest


def _counts(
    group: dict[str, str], entries: Sequence[Entry], verdicts: Mapping[int, Verdict]
) -> Iterator[Count]:
    statuses: dict[str, dict[str, int]] = defaultdict(dict)
    for (model, status), count in Counter(map(attrgetter("model", "status"), entries)).items():
        statuses[model][status] = count
    unlabelled = [e for e in entries if not (verdict := verdicts.get(e.key)) or verdict.label is None]
    unjudged = Counter([entry.model for entry in unlabelled if entry.status not in UNFINISHED])
    return (Count({"model": model} | group, status, unjudged[model]) for model, status in statuses.items())


def _break_down(findings: Findings, sample: Sample, tags: Sequence[str]) -> None:
    groupings: list[tuple[str, ...]] = [(), ("form",), *((tag,) for tag in tags)]
    clusters = sample.factor("cluster")
    are_listable = len(clusters.levels) <= MAX_TAG_VALUES and (clusters.codes >= 0).all()
    if are_listable and not any(sample.are_alike("cluster", tag) for tag in [*tags, "seed"]):
        groupings.append(("cluster",))
    groupings += [("form", tag) for tag in tags if len(sample.factor(tag).levels) <= MAX_TAG_VALUES_BY_FORM]
    for keys in groupings:
        findings.estimates += sample.by_model_and(*keys)


def _rated_by(rating: Rating, entries: Sequence[Entry], reviewed: set[int]) -> list[Entry]:
    kinds = rating.kinds
    covered = [entry for entry in entries if entry.case.kind in kinds]
    if not rating.rater.source.imported:
        return covered
    if rating.rater.source.human and reviewed and rating.verdicts.keys() <= reviewed:
        covered = [entry for entry in covered if entry.key in reviewed]
    # Labels for one model, or one track, say nothing of the others.
    labelled = {(entry.model, entry.case.track) for entry in covered if entry.key in rating.verdicts}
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


def _method(options: Mapping[str, Any]) -> Method:
    bootstrap = preset(options.get("preset")).bootstrap
    if bootstrap and "random_seed" in options:
        bootstrap = replace(bootstrap, seed=options["random_seed"])
    return Method(options.get("across_models", "mechanism"), bootstrap, by_item=bool(bootstrap))


def _note_on_data(
    findings: Findings, store: Store, entries: Sequence[Entry], options: Mapping[str, Any]
) -> None:
    if unchanged := Counter(case.form for case in store.cases().values() if case.form and case.is_unchanged):
        findings.say("unchanged", forms=", ".join(f"{form} ({count})" for form, count in unchanged.items()))
    papers = [
        options.get("preset"),
        *(file["paper"] for kind in ("suite", "import") for file in store.facts(kind).values()),
    ]
    if paper := next((name for name in papers if name and name != "none"), None):
        list_differences(findings, store, paper, entries, bool(_method(options).bootstrap))


def analyse(store: Store, options: Mapping[str, Any]) -> Results:
    findings, entries, method = Findings(options.get("lang", "en")), store.entries(), _method(options)
    tags, any_expected = tags_to_group_by(findings, entries), any(entry.case.expected for entry in entries)
    ratings = ratings_of(store, entries)
    reviewed = set(store.facts("sample").get("review", {}).get("keys", ()))
    counts: list[Count] = []
    rated: set[int] = set()
    # An arbiter sees only the disputed cases, so their own rates would mean nothing.
    for rating in (rating for rating in ratings if not rating.is_arbiter):
        samples = []
        for kind, members in strata(_rated_by(rating, entries, reviewed), any_expected):
            group, rubric = rating.who | kind, rating.rater.rubrics[members[0].case.kind]
            rated.update([entry.key for entry in members])
            counts += _counts(group, members, rating.verdicts)
            samples.append(label_sample(group, members, rating.verdicts, rubric, method))
            for repeated in repeat_sample(samples[-1], rubric):
                _break_down(findings, repeated, tags)
            samples += comprehension_sample(store, group, members, method)
            for drift in drift_sample(store, group, members, method):
                findings.estimates += drift.by_model_and("form")
        for sample in samples:
            _break_down(findings, sample, tags)
            compare_forms(findings, sample, options.get("random_seed", 0))
        _analyse_labels(findings, samples, tags)
    for kind, members in strata([entry for entry in entries if entry.key not in rated], any_expected):
        counts += _counts(kind, members, {})

    if len(ratings) > 1:
        groups = list(strata(entries, any_expected))
        for sample in (one for kind, members in groups for one in people_sample(kind, members, ratings)):
            _break_down(findings, sample, tags)
        compare_raters(findings, groups, ratings, tags)
        correct_judges(findings, store, groups, ratings, tags, options.get("width", WANTED_WIDTH))
    explain_controls(findings)
    _note_on_data(findings, store, entries, options)
    return findings.results(store.folder, counts, manifest(store))
