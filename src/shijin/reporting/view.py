"""Results as worded tables, which the terminal and the page each draw in their own way."""

import json
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from shijin.analysis import Results
from shijin.files import bundled_toml
from shijin.records import Estimate, Status

MAX_ROWS = 20
NOT_TAGS = ("model", "rater", "rubric", "dimension", "track", "expected", "versus")
_SCORES = ("mean", "residual", "weakest_gap", "kappa", "alpha")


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


def rater_of(group: dict[str, str]) -> str:
    details = ", ".join(group[key] for key in ("rubric", "dimension") if key in group)
    return group.get("rater", "-") + (f" ({details})" if details else "")


def tags_of(group: dict[str, str]) -> tuple[str, ...]:
    return tuple(key for key in group if key not in NOT_TAGS)


class View(ABC):
    def __init__(self, results: Results) -> None:
        self.results, self.lang = results, results.lang
        messages = bundled_toml(__package__, "messages.toml")[self.lang]
        self.words: dict[str, str] = messages | messages.get(results.kind, {})
        self._has_both_tracks = len({count.group.get("track") for count in results.counts}) > 1
        self.sections = self._sections()

    @abstractmethod
    def _sections(self) -> list[Section]: ...

    @abstractmethod
    def summary(self) -> Iterator[Table]:
        """What a terminal has room for. A headline comes last, where it stays on the screen."""

    def cell(self, estimate: Estimate) -> Cell:
        is_score, is_change = estimate.metric.endswith(_SCORES), estimate.metric.startswith("delta:")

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

    def metric(self, metric: str) -> str:
        if metric.startswith("corrected:"):
            return self.words["corrected"].format(metric=self.metric(metric.removeprefix("corrected:")))
        metric = metric.removeprefix("delta:").replace("transition:", "rate:")
        return self.words.get(metric, metric.removeprefix("rate:"))

    def heading(self, metric: str, track: str, expected: str) -> str:
        kinds = [self.words[kind] for kind in (track if self._has_both_tracks else "", expected) if kind]
        return self.metric(metric) + (f" ({', '.join(kinds)})" if kinds else "")

    def key(self, tag: str) -> str:
        return self.words.get(f"key:{tag}", tag)

    def _compared(self, group: dict[str, str]) -> str:
        shown = {key: value for key, value in group.items() if key not in ("rater", "rubric", "dimension")}
        if len(self.sections) > 1:
            shown["rater"] = rater_of(group)
        named = (
            self.words[value] if key in ("track", "expected") else f"{self.key(key)} {value}"
            for key, value in shown.items()
        )
        return ", ".join(named)

    def tests(self, *, overall: bool = False) -> list[Table]:
        """A table for each kind of test, or one table of those that sum up a whole tag or both tracks."""
        kinds: dict[str, list[tuple[list[str], list[Cell | None]]]] = defaultdict(list)
        for test in self.results.tests:
            if not overall or "over" in test.group:
                figures = (f"{test.statistic:.4g}", f"{test.p:.3g}", f"{test.p_adjusted:.3g}", str(test.n))
                keys = [self.words[test.test], self.metric(test.metric), self._compared(test.group)]
                kinds[self.words["tests" if overall else test.test]].append(
                    (keys, [Cell(figure) for figure in figures])
                )
        keys = [self.words[word] for word in ("test", "metric", "compared")]
        columns = [self.words["statistic"], "p", self.words["p_adjusted"], "n"]
        return [Table(title, keys, columns, rows) for title, rows in kinds.items()]

    def statuses(self) -> Table:
        totals: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for count in self.results.counts:
            totals[count.group["model"], rater_of(count.group)].update(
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
