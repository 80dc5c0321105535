"""The report of an audit."""

from collections.abc import Iterator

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
from shijin.reporting.content.audit_tables import against_first, grid, table_by, threshold_tables
from shijin.reporting.content.common import crossed, ranked, test_tables
from shijin.reporting.content.evidence import measured, worst_first
from shijin.reporting.content.missing import missing_findings, status_table
from shijin.reporting.content.parts import Content, Figure, Group, Section, Tile
from shijin.reporting.content.view import View

MOST_SERIES = 5


def _errors_by(view: View, layout: Layout, key: str, scope: Group, family: str = "") -> Iterator[Figure]:
    """Misses, and beside them false alarms."""
    words, detectors = view.words, layout.detectors[-MOST_SERIES:]
    total = len(layout.detectors)
    left_out = words("last_detectors", shown=MOST_SERIES, total=total) if total > MOST_SERIES else ""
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
            for figure in ranked(view, title, key, series, 1):
                yield figure._replace(caption=f"{figure.caption} {left_out}".strip())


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
    headline = grid(view, layout, words["table:headline"], layout.texts, [])._replace(is_open=True)
    cells = view.select("accuracy", layout.texts[0], "rater", "source") if layout.detectors[1:] else []
    matrix = view.table(
        words["table:matrix"], ["rater"], cells, [words.level("source", one.group["source"]) for one in cells]
    )
    versus, by_form = (
        [against_first(view, layout, after) for after in layout.detectors[1:]],
        table_by(view, layout, "form"),
    )
    scopes = {tag: plain_or_all(view, layout, tag) for tag in layout.tags}
    changes = grid(
        view, layout, words["table:delta"], [{}], ["form"], [f"delta:{metric}" for metric in ERRORS]
    )
    thresholds = list(threshold_tables(view, layout))
    sections = [
        Section(
            "overview",
            list(_overview(view, layout)),
            [headline, *versus, matrix, *thresholds],
        ),
        Section(
            "forms",
            [*_errors_by(view, layout, "form", {}), *_errors_by(view, layout, "form", {}, "delta:")],
            [by_form, changes, *(table_by(view, layout, "form", tag) for tag in layout.tags)],
        ),
        Section(
            "weak",
            [figure for tag in layout.tags[:4] for figure in _errors_by(view, layout, tag, scopes[tag])],
            [table_by(view, layout, tag, scope=scope) for tag, scope in scopes.items()],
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
    summary = [headline.only(errors), matrix, versus[0] if len(versus) == 1 else by_form.only(errors)]
    if "source" in layout.tags:
        by_source = table_by(view, layout, "source", scope=scopes["source"])
        summary += [by_source.only([*errors, words.metric("macro_f1")]), *thresholds[-1:] * layout.has_forms]
    return Content(
        scope, tiles, list(audit_findings(view, layout)), sections, [one for one in summary if one.rows]
    )
