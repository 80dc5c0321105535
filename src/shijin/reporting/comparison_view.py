"""A comparison's results as worded tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from shijin.records import Estimate, Significance
from shijin.reporting.view import MAX_ROWS, Cell, Section, Table, View, rater_of, tags_of

MAX_FLIPS = 200
_CLEAR = 0.05

Row = tuple[list[str], list[Cell | None]]


def _place(metric: str, group: dict[str, str]) -> tuple[str, frozenset[tuple[str, str]]]:
    return metric.removeprefix("delta:"), frozenset(group.items())


class ComparisonView(View):
    def _sections(self) -> list[Section]:
        self._estimates = {_place(one.metric, one.group): one for one in self.results.estimates}
        self._tests = {_place(test.metric, test.group): test for test in self.results.tests}
        pairs: dict[tuple[str, str, str], list[dict[str, Any]]] = defaultdict(list)
        for found in self.results.manifest["comparison"]["conclusions"]:
            pairs[self._pair(found["group"])].append(found)
        self._clear: list[Table] = []
        self._flips: list[Table] = []
        return [self._section(pair, conclusions) for pair, conclusions in pairs.items()]

    def _pair(self, group: dict[str, str]) -> tuple[str, str, str]:
        return group["versus"], group["model"], rater_of(group)

    def _name(self, one: Estimate | Significance) -> str:
        return self.heading(one.metric, one.group["track"], one.group.get("expected", ""))

    def _p(self, change: Estimate) -> Cell | None:
        test = self._tests.get(_place(change.metric, change.group))
        return Cell(f"{test.p_adjusted:.3g}") if test else None

    def _overall(self, found: dict[str, Any]) -> Row:
        group = found["group"]
        change = self._estimates[_place(found["metric"], group)]
        kind = {key: value for key, value in group.items() if key != "versus"}
        sides = [
            self._estimates[_place(change.metric, kind | {"model": group[key]})]
            for key in ("versus", "model")
        ]
        cells = [*map(self.cell, [*sides, change]), self._p(change), Cell(self.words[found["conclusion"]])]
        return [self._name(change)], cells

    def _by_tag(self, tag: str, tests: Sequence[Significance]) -> Table:
        changes = [
            self._estimates[_place(test.metric, test.group)]
            for test in sorted(tests, key=lambda test: test.p)
        ]
        rows: list[Row] = [
            ([one.group[tag], self._name(one)], [self.cell(one), self._p(one)]) for one in changes
        ]
        title, columns = (
            self.words["table:change_by"].format(tags=self.key(tag)),
            [self.words["change"], self.words["p_adjusted"]],
        )
        return Table(title, [self.key(tag), self.words["metric"]], columns, rows, tag)

    def _flipped(self, pair: tuple[str, str, str], most: int) -> Table:
        flips = [one for one in self.results.disagreements if self._pair(one.group) == pair]
        rows: list[Row] = []
        for one in flips[:most]:
            way = "got_worse" if one.worse_by > 0 else "got_better" if one.worse_by < 0 else "changed"
            name = one.id + (f" ({one.repeat + 1})" if one.repeat else "")
            rows.append(([name], [Cell(one.versus_label), Cell(one.label), Cell(self.words[way])]))
        title = self.words["table:flips"].format(shown=len(rows), total=len(flips))
        return Table(title, [self.words["case"]], [*pair[:2], self.words["change"]], rows)

    def _section(self, pair: tuple[str, str, str], conclusions: Sequence[dict[str, Any]]) -> Section:
        words, by_tag = self.words, defaultdict[str, list[Significance]](list)
        for test in self.results.tests:
            if self._pair(test.group) == pair and (tags := tags_of(test.group)):
                by_tag[tags[0]].append(test)
        for tag, tests in by_tag.items():
            self._clear.append(
                self._by_tag(tag, [test for test in tests if test.p_adjusted < _CLEAR][:MAX_ROWS])
            )
        self._flips.append(self._flipped(pair, MAX_ROWS // 2))
        title = words["table:compared"].format(first=pair[0], second=pair[1], rater=pair[2])
        columns = [*pair[:2], words["change"], words["p_adjusted"], words["conclusion"]]
        headline = Table(title, [words["metric"]], columns, [self._overall(found) for found in conclusions])
        details = [
            self._flipped(pair, MAX_FLIPS),
            *(self._by_tag(tag, tests) for tag, tests in by_tag.items()),
        ]
        return Section(title, headline, [table for table in details if table.rows])

    def summary(self) -> Iterator[Table]:
        yield from (table for table in [*self._flips, *self._clear] if table.rows)
        yield from (section.headline for section in self.sections)
