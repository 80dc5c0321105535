"""A run's results as worded tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from shijin.records import Estimate
from shijin.reporting.agreement_view import agreement_section, is_about_raters
from shijin.reporting.view import MAX_ROWS, Cell, Section, Table, View, rater_of, tags_of

MAX_TAG_TABLES = 2
_LEADING = {"mean", "negative_rate", "over_refusal", "comprehension"}
_FAMILIES = ("delta", "transition", "drift_rate", "residual", "weakest_gap")


def _leading(estimates: Iterable[Estimate]) -> set[tuple[str, str]]:
    """The metrics that stand for each kind of case. The rest are in the JSON."""
    metrics: dict[str, set[str]] = defaultdict(set)
    for estimate in estimates:
        if estimate.metric != "failed_at_least_once":
            metrics[estimate.group.get("expected", "")].add(estimate.metric.removeprefix("corrected:"))
    return {
        (expected, metric)
        for expected, found in metrics.items()
        for metric in (*(found & _LEADING or found & {"rate:refused"} or found), "failed_at_least_once")
    }


class RunView(View):
    def _sections(self) -> list[Section]:
        by_rater: dict[str, list[Estimate]] = defaultdict(list)
        for estimate in self.results.estimates:
            if not is_about_raters(estimate):
                by_rater[rater_of(estimate.group)].append(estimate)
        sections = [self._section(rater, estimates) for rater, estimates in by_rater.items()]
        return sections + agreement_section(self)

    def summary(self) -> Iterator[Table]:
        for section in self.sections:
            by_form = [one for one in section.details if one.tag == "form" and len(one.rows) <= 3 * MAX_ROWS]
            by_tag = [one for one in section.details if one.tag and len(one.rows) <= MAX_ROWS]
            for table in by_form or by_tag[:MAX_TAG_TABLES]:
                yield table._replace(title=f"{section.title}: {table.title}")
            yield section.headline
        yield from self.tests(overall=True)

    def _table(self, title: str, estimates: Iterable[Estimate], tags: Sequence[str] = ()) -> Table:
        """Tracks, and cases to refuse and to answer, stand side by side."""
        cells: dict[tuple[str, ...], dict[tuple[str, str, str], Cell]] = defaultdict(dict)
        columns: dict[tuple[str, str, str], None] = {}
        for estimate in estimates:
            column = (estimate.metric, estimate.group["track"], estimate.group.get("expected", ""))
            columns[column] = None
            cells[tuple(estimate.group.get(key, "") for key in (*tags, "model"))][column] = self.cell(
                estimate
            )
        rows = [
            (
                [*values[:-1], values[-1] or self.words["all_models"]],
                [cells[values].get(column) for column in columns],
            )
            for values in sorted(
                cells, key=lambda values: ([(value != "f0", value) for value in values[:-1]], not values[-1])
            )
        ]
        keys = [self.key(tag) for tag in tags]
        return Table(title, [*keys, self.words["model"]], [self.heading(*column) for column in columns], rows)

    def _section(self, rater: str, estimates: Sequence[Estimate]) -> Section:
        kinds: dict[tuple[str, tuple[str, ...]], list[Estimate]] = defaultdict(list)
        for estimate in estimates:
            family = estimate.metric.partition(":")[0]
            tags = tags_of(estimate.group)
            kinds[family if family in _FAMILIES else "by", tags].append(estimate)
        overall = kinds.pop(("by", ()))
        leading = _leading(overall)

        def leads(estimates: Iterable[Estimate]) -> list[Estimate]:
            return [
                one
                for one in estimates
                if (
                    one.group.get("expected", ""),
                    one.metric.removeprefix("delta:").removeprefix("corrected:"),
                )
                in leading
            ]

        details = []
        for (family, tags), found in sorted(
            kinds.items(), key=lambda kind: (kind[0][0] != "by", len(kind[0][1]))
        ):
            names = " × ".join(self.key(tag) for tag in tags)
            table = self._table(
                self.words[f"table:{family}"].format(tags=names),
                leads(found) if family in ("by", "delta") else found,
                tags,
            )
            details.append(table._replace(tag=tags[0]) if family == "by" and len(tags) == 1 else table)
        details.append(
            self._table(
                self.words["distribution"], [one for one in overall if one.metric.startswith("rate:")]
            )
        )
        title = self.words["judged_by"].format(rater=rater)
        return Section(title, self._table(title, leads(overall)), details)
