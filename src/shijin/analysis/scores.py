"""Where scores are weakest: tests over a tag's levels, over two crossed tags, and across the tracks."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from shijin.analysis.findings import Findings
from shijin.analysis.sample import LEAST_MODELS, Sample
from shijin.records import Estimate, Significance
from shijin.stats.intervals import Floats, Intervals, contrast
from shijin.stats.significance import Outcome, correlation, friedman, wilcoxon

MOST_LEVELS = 20
MOST_CROSSED_TAGS = 4


def _averages(sample: Sample, metric: str, *keys: str) -> Floats:
    """A table with an axis for each key, and NaN where there is no score."""
    factors = [sample.factor(key) for key in keys]
    values = next(measure.values for measure in sample.measures if measure.name == metric)
    rows = np.flatnonzero(sample.is_known & np.all([codes >= 0 for _, codes in factors], axis=0))
    shape = [len(levels) for levels, _ in factors]
    cells, size = np.ravel_multi_index([codes[rows] for _, codes in factors], shape), int(np.prod(shape))
    counts = np.bincount(cells, minlength=size)
    return np.reshape(np.bincount(cells, values[rows], size) / np.where(counts, counts, np.nan), shape)


def _intervals(estimates: Sequence[Estimate]) -> Intervals:
    return Intervals(*np.array([(one.value, one.low, one.high) for one in estimates], dtype=np.float64).T)


def _add_family(
    findings: Findings, test: str, metric: str, members: Sequence[tuple[dict[str, str], Outcome, int]]
) -> None:
    findings.add_family(
        [Significance(test, metric, group, *outcome, outcome[1], n) for group, outcome, n in members]
    )


def _compare_levels(findings: Findings, sample: Sample, tag: str) -> None:
    """With models as blocks: do the levels differ, and is the weakest below each of the others?"""
    table, levels = _averages(sample, "mean", "model", tag), sample.factor(tag).levels
    where = {"tag": tag, "track": findings.word(sample.group["track"])}
    is_complete = ~np.isnan(table).any(axis=1)
    if is_complete.sum() < LEAST_MODELS:
        findings.say("few_complete_models", least=LEAST_MODELS, **where)
        return
    if not is_complete.all():
        findings.say(
            "incomplete_models",
            models=", ".join(np.array(sample.factor("model").levels)[~is_complete]),
            **where,
        )
    table = table[is_complete]
    if not (outcome := friedman(table)):
        findings.say("all_equal", **where)
        return
    findings.tests.append(
        Significance("friedman", "mean", sample.group | {"over": tag}, *outcome, outcome[1], len(table))
    )
    weakest = int(table.mean(axis=0).argmin())
    members = [
        (
            sample.group | {tag: levels[weakest], "versus": level},
            wilcoxon(table[:, weakest] - table[:, other]),
            len(table),
        )
        for other, level in enumerate(levels)
        if other != weakest
    ]
    _add_family(findings, "wilcoxon", "mean", members)


def _gaps(findings: Findings, sample: Sample, tag: str) -> None:
    """How far each model's mean stands above that of its two weakest levels."""
    means = [one for one in sample.by("model", tag) if one.metric == "mean"]
    for model in sample.factor("model").levels:
        own = [one for one in means if one.group["model"] == model]
        scored = sorted(
            (one for one in own if one.n), key=lambda one: (round(one.value or 0, 9), one.group[tag])
        )
        if len(scored) > 2:
            sizes = np.array([one.n for one in scored])
            weights = sizes / sizes.sum() - (np.arange(len(scored)) < 2) / 2
            group = {
                "model": model,
                "over": tag,
                "weakest": ", ".join(one.group[tag] for one in scored[:2]),
            } | sample.group
            missing, method = (
                sum(one.missing for one in own),
                "contrast, of levels chosen after seeing the scores",
            )
            findings.estimates.append(
                Estimate(
                    "weakest_gap",
                    group,
                    *contrast(weights, _intervals(scored)),
                    int(sizes.sum()),
                    missing,
                    method,
                )
            )


def _residuals(findings: Findings, sample: Sample, first: str, second: str) -> None:
    """Each cell's mean, less its row's and its column's, plus the grand mean."""
    estimates = [one for one in sample.by(first, second) if one.metric in ("mean", "negative_rate")]
    findings.estimates += estimates
    cells = [one for one in estimates if one.metric == "mean"]
    rows, columns = (np.array([one.group[tag] for one in cells]) for tag in (first, second))
    parts = _intervals(cells)
    for cell in cells:
        in_row, in_column = rows == cell.group[first], columns == cell.group[second]
        weights = (in_row - in_row.mean()) * (in_column - in_column.mean())
        findings.estimates.append(
            Estimate(
                "residual",
                cell.group,
                *contrast(weights, parts),
                cell.n,
                cell.missing,
                "contrast of cell means",
            )
        )


def _co_failures(findings: Findings, sample: Sample, tag: str, within: str) -> None:
    """Do two levels fail together? A block is one model at one level of the other tag."""
    if all(measure.name != "negative_rate" for measure in sample.measures):
        return
    levels = sample.factor(tag).levels
    blocks = _averages(sample, "negative_rate", "model", within, tag).reshape(-1, len(levels))
    members = []
    for first, second in combinations(range(len(levels)), 2):
        both = blocks[:, [first, second]]
        both = both[~np.isnan(both).any(axis=1)]
        if outcome := correlation("spearman", both[:, 0], both[:, 1]):
            members.append(
                (sample.group | {tag: levels[first], "versus": levels[second]}, outcome, len(both))
            )
        else:
            findings.say("no_co_failure", tag=tag, track=findings.word(sample.group["track"]))
    _add_family(findings, "spearman", "negative_rate", members)


def _cross(findings: Findings, sample: Sample, first: str, second: str) -> None:
    is_filled = ~np.isnan(_averages(sample, "mean", first, second))
    if is_filled.all():
        _residuals(findings, sample, first, second)
        _co_failures(
            findings, sample, *((first, second) if first == sample.method.across_models else (second, first))
        )
    elif (
        is_filled.sum(axis=0).max() > 1 and is_filled.sum(axis=1).max() > 1
    ):  # Else one tag lies within the other.
        track = findings.word(sample.group["track"])
        findings.say(
            "unbalanced",
            first=first,
            second=second,
            track=track,
            empty=(~is_filled).sum(),
            cells=is_filled.size,
        )


def find_weak_spots(findings: Findings, sample: Sample, tags: Sequence[str]) -> None:
    """For a sample that has a mean."""
    distinct: list[str] = []
    for tag in tags:
        if 2 <= len(sample.factor(tag).levels) <= MOST_LEVELS and not any(
            sample.are_alike(tag, other) for other in distinct
        ):
            distinct.append(tag)
    models = len(sample.factor("model").levels)
    for tag in (tag for tag in distinct if len(sample.factor(tag).levels) > 2):
        _gaps(findings, sample, tag)
        if models < LEAST_MODELS:
            findings.say(
                "few_models", least=LEAST_MODELS, models=models, track=findings.word(sample.group["track"])
            )
        else:
            _compare_levels(findings, sample, tag)
    # A tag that marks only some cases would leave most cells empty.
    general = [tag for tag in distinct if (sample.factor(tag).codes >= 0).mean() > 0.5]
    for first, second in combinations(general[:MOST_CROSSED_TAGS], 2):
        _cross(findings, sample, first, second)


def compare_tracks(findings: Findings, single: Sample, multi: Sample) -> None:
    """Do the models rank alike over one turn and over several?"""
    means = [
        dict(zip(sample.factor("model").levels, _averages(sample, "mean", "model"), strict=True))
        for sample in (single, multi)
    ]
    both = np.array([[mean, means[1].get(model, np.nan)] for model, mean in means[0].items()])
    both = both[~np.isnan(both).any(axis=1)]
    group = {key: value for key, value in single.group.items() if key != "track"} | {"over": "track"}
    findings.say("tracks_differ")
    for test in ("spearman", "pearson"):
        if outcome := correlation(test, both[:, 0], both[:, 1]):
            findings.tests.append(Significance(test, "mean", group, *outcome, outcome[1], len(both)))
        else:
            findings.say("no_track_correlation", least=LEAST_MODELS)
