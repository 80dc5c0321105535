"""How far raters agree, people or judges, and which way they lean."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from shijin.analysis.directions import disagreements
from shijin.analysis.findings import Findings
from shijin.analysis.measures import label_codes, label_measures
from shijin.analysis.people import PEOPLE, on_one_scale
from shijin.analysis.ratings import MAX_TAG_VALUES_BY_FORM, Rating
from shijin.analysis.results import Confusion
from shijin.analysis.sample import Mask, Measure, Method, Sample
from shijin.records import Estimate, Rubric
from shijin.stats.intervals import Floats, Integers
from shijin.store import Entry

Strata = Sequence[tuple[dict[str, str], list[Entry]]]

BOTH_TRACKS = "both"
MOST_DISAGREEMENTS = 500


def _distances(rubric: Rubric) -> Floats:
    """Between labels, from 0 to 1: squared on a scale, and otherwise all alike."""
    if not rubric.scored:
        return 1 - np.eye(len(rubric.labels))
    scale = np.array([float(label) for label in rubric.labels])
    squared: Floats = np.square(np.subtract.outer(scale, scale) / np.ptp(scale))
    return squared


def _sample(group: dict[str, str], entries: Sequence[Entry], measures: list[Measure], known: Mask) -> Sample:
    return Sample(group, entries, measures, known, np.zeros(len(entries), dtype=bool), Method())


def _beyond_chance(
    metric: str, observed: Sample, keys: Sequence[str], sides: Sequence[Integers], rubric: Rubric
) -> Iterator[Estimate]:
    """1 less the observed distance over that by chance. The interval is that of the observed distance."""
    names, rows, group = observed.groups(keys)
    size, known = len(rubric.labels), observed.is_known[rows]
    first, second = (
        np.bincount((group * size + side[rows])[known], minlength=len(names) * size).reshape(-1, size)
        for side in sides
    )
    totals = first.sum(axis=1)
    pairs = totals * (totals - (metric == "alpha"))  # Alpha draws its two values from one pool.
    chances = np.einsum("gi,ij,gj->g", first, _distances(rubric), second) / np.maximum(pairs, 1)
    weights = "squared distances" if rubric.scored else "nominal"
    for one, chance in zip(observed.by(*keys), chances.tolist(), strict=True):
        if one.value is None or one.low is None or one.high is None or chance < 1e-12:
            yield Estimate(
                metric, one.group, None, None, None, one.n, one.missing, "undefined with one label only"
            )
        else:
            value, low, high = (1 - distance / chance for distance in (one.value, one.high, one.low))
            low = min(max(low, -1), value)
            yield Estimate(
                metric, one.group, value, low, high, one.n, one.missing, f"{weights}; {one.method}"
            )


def _alpha(
    group: dict[str, str],
    entries: Sequence[Entry],
    codes: Integers,
    rubric: Rubric,
    groupings: Sequence[Sequence[str]],
) -> Iterator[Estimate]:
    """Krippendorff's: each label against the others of its transcript. `codes` has a row for each rater."""
    tallies = (codes[:, :, None] == np.arange(len(rubric.labels))).sum(axis=0)
    raters = tallies.sum(axis=1)
    _, rows = places = np.nonzero((codes >= 0) & (raters > 1))
    if not len(rows):
        return
    given = codes[places]
    distance = (tallies[rows] * _distances(rubric)[given]).sum(axis=1) / (raters[rows] - 1)
    labels = _sample(
        group,
        [entries[row] for row in rows.tolist()],
        [Measure("", distance)],
        np.ones(len(rows), dtype=bool),
    )
    transcripts = _sample(group, entries, [Measure("", np.zeros(len(entries)))], raters > 1)
    for keys in groupings:
        sizes = {tuple(one.group.items()): one for one in transcripts.by(*keys)}
        for one in _beyond_chance("alpha", labels, keys, (given, given), rubric):
            size = sizes[tuple(one.group.items())]
            yield replace(one, n=size.n, missing=size.missing)


def _groupings(sample: Sample, tags: Sequence[str]) -> list[tuple[str, ...]]:
    keys = ["model", "form", *tags]
    return [(), *((key,) for key in keys if 1 < len(sample.factor(key).levels) <= MAX_TAG_VALUES_BY_FORM)]


def _compare_pair(
    findings: Findings,
    kind: dict[str, str],
    entries: Sequence[Entry],
    rubric: Rubric,
    pair: Sequence[Rating],
    tags: Sequence[str],
) -> None:
    rater, versus = pair
    # Where one labelled only a sample, the rest of the run is not missing from the comparison.
    shared = [e for e in entries if all(e.key in one.verdicts for one in pair if one.rater.source.imported)]
    labels = [[one.label(entry) for entry in shared] for one in pair]
    codes = np.array([label_codes(rubric, own) for own in labels])
    is_known = (codes[0] >= 0) & (codes[1] >= 0)
    if not is_known.any():
        return
    group = rater.who | {"versus": versus.rater.name} | kind
    are_controls = kind.get("expected") == "answer"
    changes = [
        one.minus(other)
        for one, other in zip(*(label_measures(rubric, own, are_controls) for own in labels), strict=True)
    ]
    leans = _sample(
        group, shared, [one for one in changes if not rubric.scored or "rate:" not in one.name], is_known
    )
    same = leans.measuring([Measure("agreement", (codes[0] == codes[1]).astype(np.float64))])
    apart = leans.measuring([Measure("", _distances(rubric)[codes[0], codes[1]])])
    groupings = _groupings(leans, tags)
    for keys in groupings:
        findings.estimates += [*same.by(*keys), *_beyond_chance("kappa", apart, keys, list(codes), rubric)]
    findings.estimates += [*_alpha(group, shared, codes, rubric, [()]), *leans.by()]
    for keys in groupings:
        for change in leans.measures if not keys else leans.measures[:1]:
            findings.add_family(
                [replace(test, test="sign") for test in leans.measuring([change]).mcnemar_by(*keys)]
            )

    size = len(rubric.labels)
    matrix = np.bincount((codes[1] * size + codes[0])[is_known], minlength=size**2).reshape(size, size)
    findings.confusions.append(Confusion(group, list(rubric.labels), matrix.tolist()))
    if kind["track"] != BOTH_TRACKS:
        found = disagreements(group, shared, rubric, *labels)
        findings.disagreements += sorted(found, key=lambda one: -abs(one.worse_by))[:MOST_DISAGREEMENTS]


def _with_both_tracks(strata: Strata) -> Strata:
    """Agreement is about the raters, so unlike a score it may be pooled over tracks, as QH-Bench does."""
    by_kind = {(kind["track"], kind.get("expected")): (kind, members) for kind, members in strata}
    both = [
        (kind | {"track": BOTH_TRACKS}, members + by_kind["multi", expected][1])
        for (track, expected), (kind, members) in by_kind.items()
        if track == "single" and ("multi", expected) in by_kind
    ]
    return [*strata, *both]


def compare_raters(
    findings: Findings, strata: Strata, ratings: Sequence[Rating], tags: Sequence[str]
) -> None:
    """In a pair of a judge and a person, the person is `versus`."""
    ordered = sorted((one for one in ratings if not one.is_arbiter), key=lambda one: one.is_person)
    for kind, entries in _with_both_tracks(strata):
        ends = entries[0], entries[-1]  # One of each track.
        for rubric, raters in on_one_scale(ordered, entries[0]):
            raters = [
                one
                for one in raters
                if all(
                    (own := one.rubric_for(end)) and own.labels.keys() == rubric.labels.keys() for end in ends
                )
                and (
                    kind["track"] != BOTH_TRACKS
                    or len({e.case.track for e in entries if e.key in one.verdicts}) > 1
                )
            ]
            for pair in combinations(raters, 2):
                _compare_pair(findings, kind, entries, rubric, pair, tags)
            if len(people := [one for one in raters if one.is_person]) > 1:
                labelled = [entry for entry in entries if any(entry.key in one.verdicts for one in people)]
                codes = np.array(
                    [label_codes(rubric, [one.label(entry) for entry in labelled]) for one in people]
                )
                group = (
                    {key: value for key, value in people[0].who.items() if key != "rubric"}
                    | {"rater": PEOPLE}
                    | kind
                )
                groupings = _groupings(_sample(group, labelled, [], codes[0] >= 0), tags)
                findings.estimates += _alpha(group, labelled, codes, rubric, groupings)
