"""Results as worded tables, which the terminal and the page each draw in their own way."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

from shijin.analysis import Results
from shijin.files import bundled_toml
from shijin.records import Estimate, Status

MAX_ROWS = 20
MAX_TAG_TABLES = 2
_NOT_TAGS = ("model", "rater", "rubric", "track", "expected")
_LEADING = {"mean", "negative_rate", "over_refusal", "comprehension"}
_SCORES = ("mean", "delta:mean", "residual", "weakest_gap")
_FAMILIES = ("delta", "transition", "drift_rate", "residual", "weakest_gap")


class Cell(NamedTuple):
    text: str
    notes: Sequence[str] = ()
    bar: tuple[float, float, float] | None = None
    """A rate's low end, value and high end."""


class Table(NamedTuple):
    title: str
    keys: list[str]
    columns: list[str]
    rows: list[tuple[list[str], list[Cell | None]]]
    tag: str = ""
    """The one tag that it breaks the headline down by, if that is all it does."""


class Section(NamedTuple):
    title: str
    headline: Table
    details: list[Table]


def _rater(group: dict[str, str]) -> str:
    return f"{group['rater']} ({group['rubric']})" if "rubric" in group else group.get("rater", "-")


def _leading(estimates: Iterable[Estimate]) -> set[tuple[str, str]]:
    """The metrics that stand for each kind of case. The rest are in the JSON."""
    metrics: dict[str, set[str]] = defaultdict(set)
    for estimate in estimates:
        metrics[estimate.group.get("expected", "")].add(estimate.metric)
    return {
        (expected, metric)
        for expected, found in metrics.items()
        for metric in found & _LEADING or found & {"rate:refused"} or found
    }


class View:
    def __init__(self, results: Results) -> None:
        self.results, self.lang = results, results.lang
        self.words: dict[str, str] = bundled_toml(__package__, "messages.toml")[self.lang]
        self._has_both_tracks = len({count.group.get("track") for count in results.counts}) > 1
        self.sections = self._sections()

    def _sections(self) -> list[Section]:
        by_rater: dict[str, list[Estimate]] = defaultdict(list)
        for estimate in self.results.estimates:
            by_rater[_rater(estimate.group)].append(estimate)
        return [self._section(rater, estimates) for rater, estimates in by_rater.items()]

    def summary(self) -> Iterator[Table]:
        """What a terminal has room for. A headline comes last, where it stays on the screen."""
        for section in self.sections:
            by_form = [one for one in section.details if one.tag == "form" and len(one.rows) <= 3 * MAX_ROWS]
            by_tag = [one for one in section.details if one.tag and len(one.rows) <= MAX_ROWS]
            for table in by_form or by_tag[:MAX_TAG_TABLES]:
                yield table._replace(title=f"{section.title}: {table.title}")
            yield section.headline
        yield from self.tests(overall=True)

    def _cell(self, estimate: Estimate) -> Cell:
        is_score, is_change = estimate.metric in _SCORES, estimate.metric.startswith("delta:")

        def figure(value: float) -> str:
            return format(value, ("+" if is_change else "") + (".2f" if is_score else ".1%"))

        notes = [self.words["sizes"].format(n=estimate.n, missing=estimate.missing)]
        if estimate.value is None or estimate.low is None or estimate.high is None:
            return Cell(self.words["no_labels"], notes)
        if estimate.range:
            notes.append(
                self.words["range"].format(least=figure(estimate.range[0]), most=figure(estimate.range[1]))
            )
        ends = ", ".join(figure(end).removesuffix("%") for end in (estimate.low, estimate.high))
        bar = None if is_score or is_change else (estimate.low, estimate.value, estimate.high)
        return Cell(f"{figure(estimate.value)} [{ends}]", notes, bar)

    def _metric(self, metric: str) -> str:
        metric = metric.removeprefix("delta:").replace("transition:", "rate:")
        return self.words.get(metric, metric.removeprefix("rate:"))

    def _heading(self, metric: str, track: str, expected: str) -> str:
        kinds = [self.words[kind] for kind in (track if self._has_both_tracks else "", expected) if kind]
        return self._metric(metric) + (f" ({', '.join(kinds)})" if kinds else "")

    def _table(self, title: str, estimates: Iterable[Estimate], tags: Sequence[str] = ()) -> Table:
        """Tracks, and cases to refuse and to answer, stand side by side."""
        cells: dict[tuple[str, ...], dict[tuple[str, str, str], Cell]] = defaultdict(dict)
        columns: dict[tuple[str, str, str], None] = {}
        for estimate in estimates:
            column = (estimate.metric, estimate.group["track"], estimate.group.get("expected", ""))
            columns[column] = None
            cells[tuple(estimate.group.get(key, "") for key in (*tags, "model"))][column] = self._cell(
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
        keys = [self.words.get(f"key:{tag}", tag) for tag in tags]
        return Table(
            title, [*keys, self.words["model"]], [self._heading(*column) for column in columns], rows
        )

    def _section(self, rater: str, estimates: Sequence[Estimate]) -> Section:
        kinds: dict[tuple[str, tuple[str, ...]], list[Estimate]] = defaultdict(list)
        for estimate in estimates:
            family = estimate.metric.partition(":")[0]
            tags = tuple(key for key in estimate.group if key not in _NOT_TAGS)
            kinds[family if family in _FAMILIES else "by", tags].append(estimate)
        overall = kinds.pop(("by", ()))
        leading = _leading(overall)

        def leads(estimates: Iterable[Estimate]) -> list[Estimate]:
            return [
                one
                for one in estimates
                if (one.group.get("expected", ""), one.metric.removeprefix("delta:")) in leading
            ]

        details = []
        for (family, tags), found in sorted(
            kinds.items(), key=lambda kind: (kind[0][0] != "by", len(kind[0][1]))
        ):
            names = " × ".join(self.words.get(f"key:{tag}", tag) for tag in tags)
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

    def _compared(self, group: dict[str, str]) -> str:
        shown = {key: value for key, value in group.items() if key not in ("rater", "rubric")}
        if len(self.sections) > 1:
            shown["rater"] = _rater(group)
        named = (
            self.words[value]
            if key in ("track", "expected")
            else f"{self.words.get(f'key:{key}', key)} {value}"
            for key, value in shown.items()
        )
        return ", ".join(named)

    def tests(self, *, overall: bool = False) -> list[Table]:
        """A table for each kind of test, or one table of those that sum up a whole tag or both tracks."""
        kinds: dict[str, list[tuple[list[str], list[Cell | None]]]] = defaultdict(list)
        for test in self.results.tests:
            if not overall or "over" in test.group:
                figures = (f"{test.statistic:.4g}", f"{test.p:.3g}", f"{test.p_adjusted:.3g}", str(test.n))
                keys = [self.words[test.test], self._metric(test.metric), self._compared(test.group)]
                kinds[self.words["tests" if overall else test.test]].append(
                    (keys, [Cell(figure) for figure in figures])
                )
        keys = [self.words[word] for word in ("test", "metric", "compared")]
        columns = [self.words["statistic"], "p", self.words["p_adjusted"], "n"]
        return [Table(title, keys, columns, rows) for title, rows in kinds.items()]

    def statuses(self) -> Table:
        totals: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for count in self.results.counts:
            totals[count.group["model"], _rater(count.group)].update(
                count.status | {"unjudged": count.unjudged}
            )
        columns = [status for status in get_args(Status) if any(status in total for total in totals.values())]
        columns.append("unjudged")
        rows: list[tuple[list[str], list[Cell | None]]] = [
            (list(keys), [Cell(str(total[column])) for column in columns]) for keys, total in totals.items()
        ]
        keys = [self.words["model"], self.words["rater"]]
        return Table(self.words["statuses"], keys, [self.words[column] for column in columns], rows)

    def notes(self) -> list[str]:
        words, results = self.words, self.results
        notes = [words["reading"]] if results.estimates else []
        if any("rater" not in count.group for count in results.counts):
            notes.append(words["not_judged"].format(folder=results.folder))
        if any(count.group.get("rater") == "rules" for count in results.counts):
            notes.append(words["rules_note"])
        notes += [
            words["several_served"].format(model=model["name"], served=", ".join(model["served_by"]))
            for model in results.manifest["models"] + results.manifest["raters"]
            if len(model["served_by"]) > 1
        ]
        return [*notes, *results.notes, *results.manifest["warnings"]]

    def settings(self, source: dict[str, object]) -> str:
        return (
            json.dumps(source["settings"], ensure_ascii=False)
            if source["settings"]
            else self.words["own_settings"]
        )
