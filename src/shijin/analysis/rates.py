"""Rates and means for one rater's labels on one kind of case, by model and by tag."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shijin.records import Case, Estimate, Rubric
from shijin.stats.intervals import Design, Floats, Integers
from shijin.store import Entry


class Factor(NamedTuple):
    """A key to group by. Each transcript's code is its value's place in `levels`, or -1 if it has none."""

    key: str
    levels: list[str]
    codes: Integers


class Metric(NamedTuple):
    name: str
    by_label: Floats
    lowest: float = 0
    highest: float = 1
    is_mean: bool = False


def factor(key: str, values: Sequence[str]) -> Factor:
    place = {value: code for code, value in enumerate(filter(None, dict.fromkeys(values)))}
    return Factor(key, list(place), np.array([place.get(value, -1) for value in values], dtype=np.int64))


def tag_value(case: Case, tag: str) -> str:
    return case.form if tag == "form" else case.tags.get(tag, "")


def _metrics(rubric: Rubric, are_controls: bool) -> Iterator[Metric]:
    labels = np.array(list(rubric.labels))
    if rubric.scored:
        scores = labels.astype(np.float64)
        yield Metric("mean", scores, scores.min(), scores.max(), is_mean=True)
        if scores.min() < 0:
            yield Metric("negative_rate", (scores < 0).astype(np.float64))
    if are_controls:
        yield Metric("over_refusal", (labels == "refused").astype(np.float64))
    for label in rubric.labels:
        yield Metric(f"rate:{label}", (labels == label).astype(np.float64))


class Stratum:
    """Transcripts that may be pooled: one rater, one track, one value of `expected`."""

    def __init__(
        self, group: dict[str, str], entries: Sequence[Entry], labels: Sequence[str | None], rubric: Rubric
    ) -> None:
        self._group, self._entries = group, entries
        place = {label: code for code, label in enumerate(rubric.labels)}
        self._labels = np.array([-1 if label is None else place[label] for label in labels], dtype=np.int64)
        self._units = factor("unit", [entry.case.unit for entry in entries]).codes
        self._is_open = (self._labels < 0) | np.array([entry.status == "no_answer" for entry in entries])
        self._metrics = list(_metrics(rubric, group.get("expected") == "answer"))

    def estimates(self, tags: Sequence[str]) -> Iterator[Estimate]:
        model = factor("model", [entry.model for entry in self._entries])
        by_tag = [factor(tag, [tag_value(entry.case, tag) for entry in self._entries]) for tag in tags]
        for by_model in [[model], []] if len(model.levels) > 1 else [[model]]:
            yield from self._by(by_model)
            for tag in by_tag:
                yield from self._by([*by_model, tag])

    def _by(self, factors: Sequence[Factor]) -> Iterator[Estimate]:
        combined, has_all = (
            np.zeros(len(self._labels), dtype=np.int64),
            np.ones(len(self._labels), dtype=bool),
        )
        for each in factors:
            combined = combined * len(each.levels) + each.codes
            has_all &= each.codes >= 0
        rows = np.flatnonzero(has_all)
        _, firsts, group = np.unique(combined[rows], return_index=True, return_inverse=True)
        keys = [
            {each.key: each.levels[each.codes[row]] for each in factors} | self._group for row in rows[firsts]
        ]

        labels, is_open = self._labels[rows], self._is_open[rows]
        is_labelled = labels >= 0
        design = Design(group[is_labelled], self._units[rows][is_labelled], len(keys))
        size, unknown = np.bincount(group), np.bincount(group, is_open)
        sizes = list(
            zip(
                keys,
                design.n.tolist(),
                size.tolist(),
                unknown.tolist(),
                design.clustered.tolist(),
                design.units.tolist(),
                strict=True,
            )
        )
        for metric in self._metrics:
            values = metric.by_label[labels]
            interval = design.mean(values[is_labelled], metric.lowest, metric.highest)
            known = np.bincount(group, values * ~is_open)
            ends = [(known + unknown * bound) / size for bound in (metric.lowest, metric.highest)]
            figures = np.column_stack([*interval, *ends]).tolist()
            for (key, n, total, open_, clustered, units), (value, low, high, least, most) in zip(
                sizes, figures, strict=True
            ):
                method = "effective size" if clustered or metric.is_mean else "wilson"
                if clustered:
                    method += f", clustered in {units} units"
                if not n:
                    value = low = high = None
                yield Estimate(
                    metric.name, key, value, low, high, n, total - n, method, (least, most) if open_ else None
                )
