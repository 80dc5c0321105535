"""An audit's tables."""

from collections.abc import Iterator, Sequence

from shijin.reporting.content.audit_findings import (
    ERRORS,
    MISS,
    Layout,
    texts_name,
)
from shijin.reporting.content.parts import Group, Row, Table
from shijin.reporting.content.view import View

_USUAL = (*ERRORS, "accuracy", "macro_f1", "auroc")


def grid(
    view: View,
    layout: Layout,
    title: str,
    scopes: Sequence[Group],
    keys: Sequence[str],
    metrics: Sequence[str] = _USUAL,
) -> Table:
    """A row for each scope, each combination of `keys` and each detector."""
    words, tables = view.words, []
    shown = [*keys, *["rater"] * (len(layout.detectors) > 1 or not (keys or scopes[1:]))]
    for scope in scopes:
        found = [one for metric in metrics for one in view.select(metric, scope, "rater", *keys)]
        places = {
            values: place
            for place, values in enumerate(
                dict.fromkeys(tuple(one.group[key] for key in keys) for one in found)
            )
        }
        found.sort(key=lambda one: places[tuple(one.group[key] for key in keys)])
        tables.append(view.table(title, shown, found))
    columns = [name for name in map(words.metric, metrics) if any(name in table.columns for table in tables)]
    rows: list[Row] = [
        (
            [*[texts_name(view, scope)] * (len(scopes) > 1), *names],
            [dict(zip(table.columns, cells, strict=True)).get(column) for column in columns],
        )
        for scope, table in zip(scopes, tables, strict=True)
        for names, cells in table.rows
    ]
    return Table(title, [*[words.key("forms")] * (len(scopes) > 1), *map(words.key, shown)], columns, rows)


def table_by(view: View, layout: Layout, *keys: str, scope: Group | None = None) -> Table:
    title = view.words(
        "by",
        metric=view.words["plain_results" if scope else "results"],
        key=" × ".join(map(view.words.key, keys)),
    )
    return grid(view, layout, title, [scope or {}], keys)


def threshold_tables(view: View, layout: Layout) -> Iterator[Table]:
    words, source = view.words, ["source"] * ("source" in layout.tags)
    recalls = sorted(
        (m for m in view.metrics if m.startswith("recall_at:")), key=lambda m: float(m.partition(":")[2])
    )
    yield grid(view, layout, words["table:equal"], layout.texts, source, recalls)
    for rate in (metric.partition(":")[2] for metric in recalls):
        title, metrics = (
            words("table:fixed", rate=f"{float(rate) * 100:g}%"),
            [f"recall_at_f0:{rate}", f"false_alarm_rate_at_f0:{rate}"],
        )
        yield grid(
            view, layout, words("by", metric=title, key=words.key("form")), [{}], [*source, "form"], metrics
        )
        yield grid(view, layout, title, layout.texts, source, metrics)


def against_first(view: View, layout: Layout, after: str) -> Table:
    words, before = view.words, layout.detectors[0]
    names = {"before": words.level("rater", before), "after": words.level("rater", after)}
    key = "form" if layout.has_forms else "source"
    scopes = [{key: one.group[key]} for one in view.select(MISS, {"rater": after}, key)] + (
        layout.texts[1:] or [{}]
    )
    parts = [
        ("", {"rater": before}, names["before"]),
        ("", {"rater": after}, names["after"]),
        ("delta:", {"rater": after, "versus": before}, words["change"]),
    ]
    columns = [
        words("named_figure", name=words.metric(metric), title=name)
        for metric in ERRORS
        for _, _, name in parts
    ]
    rows: list[Row] = [
        (
            [texts_name(view, scope)],
            [view.one(family + metric, who | scope) for metric in ERRORS for family, who, _ in parts],
        )
        for scope in scopes
    ]
    return Table(
        words("table:versus", **names), [words.key("forms")], columns, rows, len(layout.detectors) == 2
    )
