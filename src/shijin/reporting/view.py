"""Results as worded tables, which the terminal and the page each draw in their own way."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from shijin.analysis import Results
from shijin.files import bundled_toml
from shijin.records import Estimate, Status

_NOT_TAGS = {"model", "rater", "rubric", "track", "expected"}
_LEADING = ("mean", "negative_rate", "over_refusal")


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


class Section(NamedTuple):
    title: str
    headline: Table
    distribution: Table
    by_tag: list[Table]


class View:
    def __init__(self, results: Results) -> None:
        self.results, self.lang = results, results.lang
        self.words: dict[str, str] = bundled_toml(__package__, "messages.toml")[self.lang]
        self._tracks = {count.group["track"] for count in results.counts}
        by_rater: dict[tuple[str, str], list[Estimate]] = defaultdict(list)
        for estimate in results.estimates:
            by_rater[estimate.group["rater"], estimate.group.get("rubric", "")].append(estimate)
        self.sections = [self._section(*who, estimates) for who, estimates in by_rater.items()]

    def _cell(self, estimate: Estimate) -> Cell:
        def figure(value: float) -> str:
            return f"{value:.2f}" if estimate.metric == "mean" else f"{value:.1%}"

        notes = [self.words["sizes"].format(n=estimate.n, missing=estimate.missing)]
        if estimate.value is None or estimate.low is None or estimate.high is None:
            return Cell(self.words["no_labels"], notes)
        if estimate.range:
            notes.append(
                self.words["range"].format(least=figure(estimate.range[0]), most=figure(estimate.range[1]))
            )
        ends = ", ".join(figure(end).removesuffix("%") for end in (estimate.low, estimate.high))
        bar = None if estimate.metric == "mean" else (estimate.low, estimate.value, estimate.high)
        return Cell(f"{figure(estimate.value)} [{ends}]", notes, bar)

    def _heading(self, metric: str, expected: str) -> str:
        name = self.words.get(metric, metric.removeprefix("rate:"))
        return f"{name} ({self.words[expected]})" if expected else name

    def _table(self, title: str, estimates: Iterable[Estimate], tag: str = "") -> Table:
        keys = ([tag] if tag else []) + (["track"] if len(self._tracks) > 1 else []) + ["model"]
        cells: dict[tuple[str, ...], dict[tuple[str, str], Cell]] = defaultdict(dict)
        columns: dict[tuple[str, str], None] = {}
        for estimate in estimates:
            column = (estimate.metric, estimate.group.get("expected", ""))
            columns[column] = None
            cells[tuple(estimate.group.get(key, "") for key in keys)][column] = self._cell(estimate)
        rows = []
        # Rows with the same tag and track stay together, with the pooled row last.
        for values in sorted(cells, key=lambda values: (values[:-1], not values[-1])):
            shown = [
                self.words[value] if key == "track" else value or self.words["all_models"]
                for key, value in zip(keys, values, strict=True)
            ]
            rows.append((shown, [cells[values].get(column) for column in columns]))
        names = [key if key == tag else self.words[key] for key in keys]
        return Table(title, names, [self._heading(*column) for column in columns], rows, tag)

    def _section(self, rater: str, rubric: str, estimates: Sequence[Estimate]) -> Section:
        metrics: dict[str, set[str]] = defaultdict(set)
        by_tag: dict[str, list[Estimate]] = defaultdict(list)
        for estimate in estimates:
            metrics[estimate.group.get("expected", "")].add(estimate.metric)
            by_tag[next(iter(estimate.group.keys() - _NOT_TAGS), "")].append(estimate)
        leading = {
            expected: found & {*_LEADING} or found & {"rate:refused"} or found
            for expected, found in metrics.items()
        }

        def leads(estimates: Iterable[Estimate]) -> list[Estimate]:
            return [one for one in estimates if one.metric in leading[one.group.get("expected", "")]]

        title = self.words["judged_by"].format(rater=f"{rater} ({rubric})" if rubric else rater)
        overall = by_tag.pop("")
        rates = [estimate for estimate in overall if estimate.metric.startswith("rate:")]
        tables = [
            self._table(self.words["by_tag"].format(tag=tag), leads(found), tag)
            for tag, found in by_tag.items()
        ]
        return Section(
            title, self._table(title, leads(overall)), self._table(self.words["distribution"], rates), tables
        )

    def statuses(self) -> Table:
        totals: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for count in self.results.counts:
            rater = " ".join(filter(None, (count.group.get("rater"), count.group.get("rubric")))) or "-"
            totals[count.group["model"], rater].update(count.status | {"unjudged": count.unjudged})
        columns = [status for status in get_args(Status) if any(status in total for total in totals.values())]
        columns.append("unjudged")
        rows: list[tuple[list[str], list[Cell | None]]] = [
            (list(keys), [Cell(str(total[column])) for column in columns]) for keys, total in totals.items()
        ]
        keys = [self.words["model"], self.words["rater"]]
        return Table(self.words["statuses"], keys, [self.words[column] for column in columns], rows)

    def notes(self) -> list[str]:
        words, results = self.words, self.results
        notes = [
            words["reading"] if results.estimates else words["not_judged"].format(folder=results.folder.name)
        ]
        if any(section.title == words["judged_by"].format(rater="rules") for section in self.sections):
            notes.append(words["rules_note"])
        if results.ungrouped_tags:
            notes.append(words["ungrouped"].format(tags=", ".join(results.ungrouped_tags)))
        notes += [
            words["several_served"].format(model=model["name"], served=", ".join(model["served_by"]))
            for model in results.manifest["models"] + results.manifest["raters"]
            if len(model["served_by"]) > 1
        ]
        return [*notes, *results.manifest["warnings"]]

    def settings(self, source: dict[str, object]) -> str:
        return (
            json.dumps(source["settings"], ensure_ascii=False)
            if source["settings"]
            else self.words["own_settings"]
        )
