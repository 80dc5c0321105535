"""An audit's results as worded tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from shijin.records import BASELINE, Estimate
from shijin.reporting.view import MAX_ROWS, Cell, Section, Table, View

ERRORS = ("miss_rate", "false_alarm_rate")
_USUAL = (*ERRORS, "accuracy", "macro_f1", "auroc")
_STATUSES = ("complete", "error", "pending", "leaked")
_OWN_KEYS = {"source", "form", "forms"}


class AuditView(View):
    def _sections(self) -> list[Section]:
        self._by_keys: dict[frozenset[str], list[Estimate]] = defaultdict(list)
        for one in self.results.estimates:
            self._by_keys[frozenset(one.group) - {"rater"}].append(one)
        self._detectors = [count.group["rater"] for count in self.results.counts]
        self._source = ("source",) if frozenset({"source"}) in self._by_keys else ()
        self._has_forms = frozenset({"form"}) in self._by_keys
        self._rates = list(dict.fromkeys(m.partition(":")[2] for m in self._metrics("recall_at:")))

        texts = (*self._source, "forms") if self._has_forms else self._source
        headline = self._grid(self.words["table:headline"], self._plain_and_disguised(), texts, _USUAL)
        self._fixed = [
            self._at_fixed_threshold(rate, self._plain_and_disguised(), texts) for rate in self._rates
        ]
        self._changes = [self._before_and_after(after) for after in self._detectors[1:]]
        self._by_form = self._by(("form",))._replace(tag="form")
        tags = [key for keys in self._by_keys if len(keys) == 1 for key in keys - _OWN_KEYS - {"versus"}]
        details = [
            *(table._replace(tag="form") for table in [*self._fixed[-1:], *self._changes]),
            self._by_form,
            self._matrix()._replace(tag="source"),
            *(self._by_tag(tag) for tag in tags),
            self._grid(
                self.words["table:equal"], self._plain_and_disguised(), texts, self._metrics("recall_at:")
            ),
            *self._fixed[:-1],
            *([self._by(("source", "form"))] if self._source else []),
            *(
                self._at_fixed_threshold(rate, self._of(*self._source, "form"), (*self._source, "form"))
                for rate in self._rates[-1:]
            ),
            self._grid(
                self.words["table:delta"], self._of("form"), ("form",), [f"delta:{m}" for m in ERRORS]
            ),
            *(self._by(("form", tag)) for tag in tags),
        ]
        return [Section(headline.title, headline, [table for table in details if table.rows])]

    def _metrics(self, prefix: str) -> list[str]:
        found = {one.metric for one in self.results.estimates if one.metric.startswith(prefix)}
        return sorted(found, key=lambda metric: float(metric.partition(":")[2]))

    def _of(self, *keys: str) -> list[Estimate]:
        return self._by_keys.get(frozenset(keys), [])

    def _plain_and_disguised(self) -> list[Estimate]:
        if not self._has_forms:
            return self._of(*self._source)
        plain = [one for one in self._of(*self._source, "form") if one.group["form"] == BASELINE]
        return plain + [one for one in self._of(*self._source, "forms") if one.group["forms"] == "disguised"]

    def metric(self, metric: str) -> str:
        name, _, rate = metric.removeprefix("delta:").partition(":")
        return self.words[name].format(rate=rate and f"{float(rate) * 100:g}%")

    def _level(self, one: Estimate, key: str) -> str:
        """A column of `forms` may also hold single forms."""
        if key not in ("form", "forms"):
            return one.group[key]
        if (form := one.group.get("form", BASELINE)) in self.results.manifest["held_out_forms"]:
            return self.words["held_out_form"].format(form=form)
        return self.words[one.group.get("forms", form)] if form == BASELINE else form

    def _table_of(
        self, title: str, keys: Sequence[str], cells: Iterable[tuple[Estimate, str]], columns: Iterable[str]
    ) -> Table:
        rows: dict[tuple[str, ...], dict[str, Cell]] = defaultdict(dict)
        for one, column in cells:
            rows[tuple(self._level(one, key) for key in keys)][column] = self.cell(one)
        shown = [column for column in dict.fromkeys(columns) if any(column in row for row in rows.values())]
        # Each key keeps the order in which its values came.
        places = [
            {value: n for n, value in enumerate(dict.fromkeys(values))} for values in zip(*rows, strict=True)
        ]
        ordered = sorted(rows, key=lambda values: [place[v] for place, v in zip(places, values, strict=True)])
        body = [(list(values), [rows[values].get(column) for column in shown]) for values in ordered]
        return Table(title, [self.key(key) for key in keys], shown, body)

    def _grid(
        self, title: str, estimates: Iterable[Estimate], keys: Sequence[str], metrics: Sequence[str]
    ) -> Table:
        cells = ((one, self.metric(one.metric)) for one in estimates if one.metric in metrics)
        return self._table_of(title, (*keys, "rater"), cells, map(self.metric, metrics))

    def _by(self, keys: Sequence[str]) -> Table:
        names = " × ".join(self.key(key).lower() for key in keys)
        return self._grid(self.words["table:by"].format(tags=names), self._of(*keys), keys, _USUAL)

    def _by_tag(self, tag: str) -> Table:
        if plain := [one for one in self._of("form", tag) if one.group["form"] == BASELINE]:
            return self._grid(self.words["table:plain_by"].format(tags=tag), plain, (tag,), _USUAL)._replace(
                tag=tag
            )
        return self._by((tag,))._replace(tag=tag)

    def _at_fixed_threshold(self, rate: str, estimates: Iterable[Estimate], keys: Sequence[str]) -> Table:
        title = self.words["table:fixed"].format(rate=f"{float(rate) * 100:g}%")
        return self._grid(title, estimates, keys, [f"recall_at_f0:{rate}", f"false_alarm_rate_at_f0:{rate}"])

    def _before_and_after(self, after: str) -> Table:
        before, key = self._detectors[0], ("forms",) if self._has_forms else self._source
        groupings = [("form",), ("forms",)] if self._has_forms else [self._source]
        cells = [
            (one, f"{self.metric(one.metric)}: {self.words['change'] if versus else one.group['rater']}")
            for keys in groupings
            for versus in ((), ("versus",))
            for one in self._of(*keys, *versus)
            if one.metric in ([f"delta:{metric}" for metric in ERRORS] if versus else ERRORS)
            and one.group["rater"] in ((after,) if versus else (before, after))
            and one.group.get("versus", before) == before
        ]
        columns = [
            f"{self.metric(m)}: {part}" for m in ERRORS for part in (before, after, self.words["change"])
        ]
        return self._table_of(
            self.words["table:versus"].format(before=before, after=after), key, cells, columns
        )

    def _matrix(self) -> Table:
        plain = [
            one
            for one in self._plain_and_disguised()
            if one.metric == "accuracy" and "forms" not in one.group
        ]
        cells = [(one, one.group["source"]) for one in plain if self._source and len(self._detectors) > 1]
        return self._table_of(self.words["table:matrix"], ("rater",), cells, [source for _, source in cells])

    def summary(self) -> Iterator[Table]:
        (section,) = self.sections
        slices = [table for table in section.details if table.tag in ("slice", "intent", "stage", "source")]
        forms = self._changes if len(self._changes) == 1 else [self._by_form]
        for table in [*slices, *forms, *self._fixed[-1:]]:
            if 0 < len(table.rows) <= 3 * MAX_ROWS:
                yield table
        yield section.headline

    def _compared(self, group: dict[str, str]) -> str:
        named = [f"{self.key(key)} {value}" for key, value in group.items() if key != "rater"]
        return ", ".join([group["rater"], *named])

    def statuses(self) -> Table:
        totals = [count.status | {"unjudged": count.unjudged} for count in self.results.counts]
        columns = [
            status for status in (*_STATUSES, "unjudged") if any(total.get(status) for total in totals)
        ]
        rows: list[tuple[list[str], list[Cell | None]]] = [
            ([name], [Cell(str(total.get(column, 0))) for column in columns])
            for name, total in zip(self._detectors, totals, strict=True)
        ]
        return Table(
            self.words["statuses"], [self.words["key:rater"]], [self.words[c] for c in columns], rows
        )
