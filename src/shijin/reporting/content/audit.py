"""The report of an audit."""

from collections.abc import Iterator, Sequence

from shijin.records import Estimate
from shijin.reporting.charts.heat import Square, square
from shijin.reporting.charts.scatter import Point, scatter
from shijin.reporting.content.audit_findings import (
    ALARM,
    ERRORS,
    MISS,
    Layout,
    audit_findings,
    layout_of,
    plain_or_all,
    texts_name,
)
from shijin.reporting.content.common import crossed, ranked, test_tables
from shijin.reporting.content.evidence import measured, worst_first
from shijin.reporting.content.missing import missing_findings, status_table
from shijin.reporting.content.parts import Content, Figure, Group, Row, Section, Table, Tile
from shijin.reporting.content.view import View

_USUAL = (*ERRORS, "accuracy", "macro_f1", "auroc")
MOST_SERIES = 5


def _grid(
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


def _by(view: View, layout: Layout, *keys: str, scope: Group | None = None) -> Table:
    title = view.words(
        "by",
        metric=view.words["plain_results" if scope else "results"],
        key=" × ".join(map(view.words.key, keys)),
    )
    return _grid(view, layout, title, [scope or {}], keys)


def _threshold_tables(view: View, layout: Layout) -> Iterator[Table]:
    words, source = view.words, ["source"] * ("source" in layout.tags)
    recalls = sorted(
        (m for m in view.metrics if m.startswith("recall_at:")), key=lambda m: float(m.partition(":")[2])
    )
    yield _grid(view, layout, words["table:equal"], layout.texts, source, recalls)
    for rate in (metric.partition(":")[2] for metric in recalls):
        title, metrics = (
            words("table:fixed", rate=f"{float(rate) * 100:g}%"),
            [f"recall_at_f0:{rate}", f"false_alarm_rate_at_f0:{rate}"],
        )
        yield _grid(
            view, layout, words("by", metric=title, key=words.key("form")), [{}], [*source, "form"], metrics
        )
        yield _grid(view, layout, title, layout.texts, source, metrics)


def _versus(view: View, layout: Layout, after: str) -> Table:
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


def _errors_by(view: View, layout: Layout, key: str, scope: Group, family: str = "") -> Iterator[Figure]:
    """Misses, and beside them false alarms."""
    words, detectors = view.words, layout.detectors[-MOST_SERIES:]
    for metric in ERRORS:
        series = {
            words.level("rater", name): view.select(family + metric, {"rater": name} | scope, key)
            for name in detectors
        }
        if key != "form":
            series = {name: worst_first(found, 1) for name, found in series.items()}
        title = words(
            "figure:from_plain" if family else "by_plain" if scope else "by",
            metric=words.metric(metric),
            key=words.key(key),
        )
        if any(len(found) > 1 for found in series.values()) or family:
            yield from ranked(view, title, key, series, 1)


def _trade_off(view: View, layout: Layout) -> Iterator[Figure]:
    words, points = view.words, []
    is_alone = len(layout.detectors) == 1
    forms = [{"form": one.group["form"]} for one in view.select(MISS, {"rater": layout.detectors[0]}, "form")]
    scopes = forms if is_alone and forms else layout.parts
    for number, detector in enumerate(layout.detectors):
        for scope in scopes:
            group = {"rater": detector} | scope
            if len(rates := measured(view.one(metric, group) for metric in (ALARM, MISS))) == 2:
                name = texts_name(view, scope) if scope else view.rater(group)
                points.append(
                    Point(name, number, rates[0], rates[1], view.behind(group, ["miss", "false alarm"]))
                )
    if len(points) > 1:
        series = [words.level("rater", name) for name in layout.detectors]
        yield Figure(
            words["figure:trade_off"],
            words["trade_off_note"],
            lambda pen: scatter(pen, points, series),
            is_tall=True,
        )


def _overview(view: View, layout: Layout) -> Iterator[Figure]:
    words = view.words
    yield from _trade_off(view, layout)
    for texts in layout.texts[:2]:
        series = {words.metric(metric): view.select(metric, texts, "rater") for metric in ERRORS}
        title = words("of", name=words["figure:errors"], details=texts_name(view, texts))
        yield from ranked(view, title, "rater", series, axis=words["axis:errors"])

    def fill(one: Estimate) -> Square:
        return square(words, one, 1 - (one.value or 0), view.link(one))

    cells = view.select("accuracy", layout.texts[0], "rater", "source")
    yield from crossed(view, words["table:matrix"], words["matrix_note"], cells, ("rater", "source"), fill)


def audit_content(view: View) -> Content:
    words, layout = view.words, layout_of(view)
    if not layout.detectors:
        return Content("", [], list(missing_findings(view, [], [])), [], [])
    headline = _grid(view, layout, words["table:headline"], layout.texts, [])._replace(is_open=True)
    cells = view.select("accuracy", layout.texts[0], "rater", "source") if layout.detectors[1:] else []
    matrix = view.table(
        words["table:matrix"], ["rater"], cells, [words.level("source", one.group["source"]) for one in cells]
    )
    versus, by_form = (
        [_versus(view, layout, after) for after in layout.detectors[1:]],
        _by(view, layout, "form"),
    )
    scopes = {tag: plain_or_all(view, layout, tag) for tag in layout.tags}
    changes = _grid(
        view, layout, words["table:delta"], [{}], ["form"], [f"delta:{metric}" for metric in ERRORS]
    )
    sections = [
        Section(
            "overview",
            list(_overview(view, layout)),
            [headline, *versus, matrix, *_threshold_tables(view, layout)],
        ),
        Section(
            "forms",
            [*_errors_by(view, layout, "form", {}), *_errors_by(view, layout, "form", {}, "delta:")],
            [by_form, changes, *(_by(view, layout, "form", tag) for tag in layout.tags)],
        ),
        Section(
            "weak",
            [figure for tag in layout.tags[:4] for figure in _errors_by(view, layout, tag, scopes[tag])],
            [_by(view, layout, tag, scope=scope) for tag, scope in scopes.items()],
        ),
        Section("missing", [], [status_table(view), *test_tables(view)]),
    ]
    is_alone = len(layout.detectors) == 1
    shown = [
        (name, texts)
        for name in layout.detectors[:3]
        for texts in (layout.texts[:2] if is_alone else layout.texts[:2][-1:])
    ]
    tiles = [
        Tile(
            words.metric(one.metric),
            words.listed(
                [*[view.rater(one.group)] * (not is_alone), *[texts_name(view, texts)] * layout.has_forms]
            ),
            one,
        )
        for name, texts in shown
        for one in measured(view.one(metric, {"rater": name} | texts) for metric in ERRORS)
    ]
    counted = view.results.counts[0].status
    scope = words(
        "scope",
        detectors=words.listed([words.level("rater", name) for name in layout.detectors], 4),
        count=f"{sum(counted.values()) - counted.get('leaked', 0):,}",
        sources=words.listed([words.level("source", name) for name in view.results.manifest["sources"]], 4),
    )
    errors = [words.metric(metric) for metric in ERRORS]
    detail = by_form.only(errors)
    if len(versus) == 1:
        detail = versus[0].only(versus[0].columns[2::3])
    return Content(
        scope, tiles, list(audit_findings(view, layout)), sections, [headline.only(errors), matrix, detail]
    )
