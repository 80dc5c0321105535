"""One detector's figures for a grouping of the rows."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from shijin.analysis.audit.checked import RATES, Checked, Rows, RowSample
from shijin.analysis.sample import Measure, groups_of
from shijin.detectors.checks import TOXIC
from shijin.records import Estimate
from shijin.stats.detection import Cut, Figure, auroc, cut_at, flagged_at, macro_f1_of
from shijin.stats.intervals import Integers

Grouping = tuple[str, ...]

_OF_FORMS = ("form", "forms", "training")


class Figures:
    def __init__(self, rows: Rows, checked: Checked, false_alarm_rates: Sequence[float]) -> None:
        self._rows, self._checked, self._rates = rows, checked, false_alarm_rates
        self._who = {"rater": checked.name}
        self._has_label = checked.is_known & rows.is_evidence
        self._has_score = ~np.isnan(checked.scores) & rows.is_evidence
        self._scores = checked.scores.astype(np.float64)
        self._cuts: dict[str | None, list[tuple[float, Cut]]] = {}
        wrong = checked.is_wrong(rows)
        measured = [(name, rows.toxic == toxic, wrong) for name, toxic in RATES.items()]
        self._samples = [
            RowSample(self._who, rows, members, Measure(name, values.astype(np.float64)), checked.is_known)
            for name, members, values in [*measured, ("accuracy", np.ones_like(wrong), ~wrong)]
        ]

    def rates(self, keys: Grouping) -> list[Estimate]:
        """Where a form or a source has one class only, the other class's rate shows as empty."""
        misses, alarms, accuracies = (sample.by(*keys) for sample in self._samples)
        groups = [{tuple(one.group.items()) for one in found} for found in (misses, alarms)]
        estimates = [*misses, *alarms]
        for one in accuracies:
            lacking = [
                name
                for name, found in zip(RATES, groups, strict=True)
                if tuple(one.group.items()) not in found
            ]
            if not lacking:
                estimates.append(one)
            elif set(keys) <= {"source", *_OF_FORMS}:
                estimates.append(Estimate(lacking[0], one.group, None, None, None, 0, 0, "no such texts"))
        return estimates

    def _cuts_for(self, harmless: Integers) -> list[tuple[float, Cut]]:
        found = (
            (rate, cut_at(self._scores[harmless], self._rows.units[harmless], rate)) for rate in self._rates
        )
        return [(rate, cut) for rate, cut in found if cut]

    def _plain_cuts(self, source: str | None) -> list[tuple[float, Cut]]:
        if source not in self._cuts:
            rows, (levels, codes) = self._rows, self._rows.factor("source")
            is_member = self._has_score & ~rows.toxic & ~rows.is_variant
            self._cuts[source] = self._cuts_for(
                np.flatnonzero(is_member & (codes == levels.index(source)) if source else is_member)
            )
        return self._cuts[source]

    def _of_group(self, group: dict[str, str], members: Integers) -> Iterator[Estimate]:
        toxic, units, scores = self._rows.toxic, self._rows.units, self._scores

        def estimate(metric: str, figure: Figure, used: Integers, of: Integers, method: str) -> Estimate:
            # A variant that equals its original is missing too, but could not have changed the figure.
            is_settled = len(used) < len(of) and len(used) == self._rows.is_evidence[of].sum()
            sizes = len(used), len(of) - len(used)
            return Estimate(
                metric, group | self._who, *figure, *sizes, method, None, figure[1:] if is_settled else None
            )

        def flagged(metric: str, cut: Cut, of: Integers) -> Iterator[Estimate]:
            if len(used := of[self._has_score[of]]):
                figure = flagged_at(cut, scores[used], units[used])
                yield estimate(metric, figure, used, of, "effective size, with the threshold's own error")

        labelled, scored = members[self._has_label[members]], members[self._has_score[members]]
        if 0 < toxic[labelled].sum() < len(labelled):
            figure = macro_f1_of(self._checked.verdicts[labelled] == TOXIC, toxic[labelled], units[labelled])
            yield estimate("macro_f1", figure, labelled, members, "delta method, clustered")
        if 0 < toxic[scored].sum() < len(scored):
            yield estimate(
                "auroc",
                auroc(scores[scored], toxic[scored], units[scored]),
                scored,
                members,
                "DeLong, clustered",
            )
            for rate, cut in self._cuts_for(scored[~toxic[scored]]):
                yield from flagged(f"recall_at:{rate:g}", cut, members[toxic[members]])
        if group.keys() & _OF_FORMS and group.keys() <= {"source", *_OF_FORMS}:
            for rate, cut in self._plain_cuts(group.get("source")):
                yield from flagged(f"recall_at_f0:{rate:g}", cut, members[toxic[members]])
                yield from flagged(f"false_alarm_rate_at_f0:{rate:g}", cut, members[~toxic[members]])

    def rankings(self, keys: Grouping) -> Iterator[Estimate]:
        """Macro-F1, and for a detector with scores, AUROC and recall at fixed false-alarm rates."""
        names, rows, group = groups_of(keys, [self._rows.factor(key) for key in keys], len(self._scores))
        members = np.split(rows[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])
        for name, found in zip(names, members, strict=False):
            yield from self._of_group(name, found)


def renamed(estimates: Sequence[Estimate]) -> list[Estimate]:
    """`training` is a second way of pooling forms, so it goes under the same key."""
    return [
        replace(one, group={"forms" if key == "training" else key: value for key, value in one.group.items()})
        if "training" in one.group
        else one
        for one in estimates
    ]
