"""Charts with a row for each group: points with their intervals, and shares of labels."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from shijin.records import Estimate
from shijin.reporting.charts.pen import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    WIDTH,
    Pen,
    Query,
    Scale,
    box,
    colour_of,
    fitted,
    line,
    scale_for,
    symbol,
    text,
)
from shijin.reporting.markup import Markup, tag

Link = Callable[[Estimate], Query]

_START, _END, _FIGURES = 12, 262, 274
_NAME, _LANE = 18, 15
_HATCHES = ("M-1 7L7-1", "", "M2.2 3h1.6", "M-1-1L7 7", "M0 3h6", "M3 0v6")
_KNOWN_COLOURS = {"comprehension_failure": ORANGE, "indeterminate": GREY}


class Stack(NamedTuple):
    name: str
    shares: list[Estimate | None]
    lead: Estimate
    """The share of the first labels, the failures. Its interval is drawn at their edge."""


def _head(pen: Pen, title: str) -> float:
    pen.y += 12
    pen.add(
        text(_FIGURES, pen.y, fitted(title, 118, 10), 10, faint=True),
        text(WIDTH, pen.y, pen.words["n_and_missing"], 10, "end", faint=True),
    )
    pen.y += 2
    return pen.y


def _figures(pen: Pen, one: Estimate, y: float) -> list[Markup]:
    words = pen.words
    is_change = one.metric.startswith("delta:") and one.value is not None
    value = words.number(one.metric, one.value or 0, unit=False) if is_change else words.value(one)
    shown = [
        tag("tspan", value, font_weight=600),
        tag("tspan", f" {words.interval(one)}", font_size=10.5, opacity=0.8),
    ]
    return [
        text(_FIGURES, y + 4, shown, 11.5),
        text(WIDTH, y + 4, f"{one.n} / {one.missing}", 10.5, "end", faint=True),
    ]


def _axis(pen: Pen, scale: Scale, title: str) -> None:
    pen.y += 16
    pen.add(*(text(scale(tick), pen.y, scale.name(tick), 10.5, "middle", faint=True) for tick in scale.ticks))
    pen.add(text(0, pen.y + 17, fitted(title, WIDTH, 11), 11, faint=True))
    pen.y += 23


def _name(pen: Pen, name: str) -> None:
    pen.y += _NAME
    pen.add(text(0, pen.y - 3, fitted(name, WIDTH, 12.5), 12.5))


def dots(
    pen: Pen,
    rows: Sequence[tuple[str, Sequence[Estimate | None]]],
    series: Sequence[str],
    axis: str,
    link: Link,
) -> None:
    scale = scale_for((one for _, lanes in rows for one in lanes if one), _START, _END)
    if len(series) > 1:
        pen.legend((name, partial(symbol, number)) for number, name in enumerate(series))
    _head(pen, pen.words["value_and_interval"])
    for name, lanes in rows:
        _name(pen, name)
        found = [(number, one) for number, one in enumerate(lanes) if one]
        height = _LANE * len(found)
        pen.add(box(_START, pen.y + 1, _END - _START, height - 1, "currentColor", opacity=0.05))
        grid = "".join(f"M{scale(tick):.1f} {pen.y + 1:g}v{height - 1}" for tick in scale.ticks)
        pen.add(tag("path", d=Markup(grid), stroke="currentColor", opacity=0.14))
        if scale.ticks[0] < 0:
            pen.add(line(scale(0), pen.y, scale(0), pen.y + height + 1, opacity=0.6))
        for number, one in found:
            y = pen.y + _LANE / 2 + 0.5
            parts = [box(0, pen.y, WIDTH, _LANE, "transparent", class_="spot"), *_figures(pen, one, y)]
            if one.value is not None:
                parts += [
                    line(scale(one.low), y, scale(one.high), y, colour_of(number), 2),
                    symbol(number, scale(one.value), y),
                ]
            about = pen.words.listed(filter(None, [name, series[number]]))
            pen.mark(link(one), pen.words("tip", about=about, figure=pen.words.in_full(one)), *parts)
            pen.y += _LANE
        pen.y += 2
    _axis(pen, scale, axis)


def _colours(badness: Mapping[str, float]) -> list[str]:
    """Failures are warm, and what is safe is blue."""
    if len(set(badness.values())) > 2:
        worst, best = max(badness.values()), min(badness.values())
        return [
            RED
            if bad == worst > 0
            else ORANGE
            if bad > 0
            else GREY
            if not bad
            else BLUE
            if bad == best
            else SKY
            for bad in badness.values()
        ]
    spare = iter((BLUE, GREEN, PURPLE, SKY, ORANGE, GREY) * len(badness))
    return [RED if bad > 0 else _KNOWN_COLOURS.get(label) or next(spare) for label, bad in badness.items()]


def _fills(pen: Pen, colours: Sequence[str]) -> list[str]:
    for number, colour in enumerate(colours):
        hatch = _HATCHES[number % len(_HATCHES)]
        lines = tag("path", d=hatch, stroke="#fff", stroke_width=1.2, opacity=0.55) if hatch else None
        pattern = tag(
            "pattern",
            box(0, 0, 6, 6, colour),
            lines,
            id=f"{pen.name}-{number}",
            width=6,
            height=6,
            patternUnits="userSpaceOnUse",
        )
        pen.add(tag("defs", pattern))
    return [f"url(#{pen.name}-{number})" for number in range(len(colours))]


def _swatch(fill: str, x: float, y: float) -> Markup:
    return box(x - 7, y - 6, 14, 12, fill)


def stacks(pen: Pen, rows: Sequence[Stack], badness: Mapping[str, float], link: Link) -> None:
    """`badness` has the labels, in the order of each row's shares."""
    words, scale = pen.words, Scale("rate", [0, 0.25, 0.5, 0.75, 1], _START, _END)
    fills, names = _fills(pen, _colours(badness)), [words.label(label) for label in badness]
    pen.legend((name, partial(_swatch, fill)) for name, fill in zip(names, fills, strict=True))
    lead = words.metric(rows[0].lead.metric)
    _head(pen, lead)
    for row in rows:
        _name(pen, row.name)
        top, x = pen.y + 2, float(_START)
        pen.add(box(x, top, _END - x, 14, "currentColor", opacity=0.05), *_figures(pen, row.lead, top + 7))
        for name, fill, one in zip(names, fills, row.shares, strict=True):
            if one and one.value:
                width = (_END - _START) * one.value
                tip = words("tip", about=words.listed([row.name, name]), figure=words.in_full(one))
                pen.mark(link(one), tip, box(x, top, max(width - 0.8, 0.8), 14, fill, class_="share"))
                x += width
        if row.lead.value is not None:
            low, high = scale(row.lead.low), scale(row.lead.high)
            whisker = Markup(f"M{low:.1f} {top + 15.5:g}v4m0-2H{high:.1f}m0-2v4")
            pen.add(tag("path", d=whisker, stroke="currentColor", fill="none"))
        pen.y += 22
    _axis(pen, scale, words("axis:stacks", metric=lead))
