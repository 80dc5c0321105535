"""Two rates against each other, with the interval of each."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from shijin.records import Estimate
from shijin.reporting.charts.pen import (
    WIDTH,
    Pen,
    Query,
    box,
    colour_of,
    fitted,
    line,
    scale_for,
    symbol,
    text,
    width_of,
)
from shijin.reporting.markup import tag

_LEFT, _HEIGHT, _SIZE = 42, 280, 11
Area = tuple[float, float, float, float]


class Point(NamedTuple):
    name: str
    series: int
    x: Estimate
    y: Estimate
    link: Query


def _overlap(one: Area, other: Area) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _room(x: float, y: float, width: float, taken: Sequence[Area], bottom: float) -> Area | None:
    """The nearest place for a point's name that covers nothing. With none, its tip still names it."""
    for rise in (-17, 4, -30, 17, -43, 30):
        for left in (x + 7, x - 7 - width):
            area = (left, y + rise, left + width, y + rise + 13)
            if (
                _LEFT < left < WIDTH - width
                and area[3] < bottom
                and not any(_overlap(area, one) for one in taken)
            ):
                return area
    return None


def scatter(pen: Pen, points: Sequence[Point], series: Sequence[str]) -> None:
    """Where there are two series, a dashed line joins their points of the same name."""
    words = pen.words
    if len(series) > 1:
        pen.legend((name, partial(symbol, number)) for number, name in enumerate(series))
    titles = [words.metric(one.metric) for one in (points[0].x, points[0].y)]
    pen.add(text(0, pen.y + 12, f"↑ {titles[1]}", 11, faint=True))
    top = pen.y + 26
    bottom = top + _HEIGHT
    across = scale_for((one.x for one in points), _LEFT, WIDTH - 16, has_nought=False)
    up = scale_for((one.y for one in points), bottom, top, has_nought=False)
    for tick in across.ticks:
        x = across(tick)
        pen.add(
            line(x, top, x, bottom, opacity=0.12),
            text(x, bottom + 15, across.name(tick), 10.5, "middle", faint=True),
        )
    for tick in up.ticks:
        y = up(tick)
        pen.add(
            line(_LEFT, y, across.end, y, opacity=0.12),
            text(_LEFT - 6, y + 4, up.name(tick), 10.5, "end", faint=True),
        )
    pen.add(text(across.end, bottom + 32, f"{titles[0]} →", 11, "end", faint=True))
    places = [(across(one.x.value), up(one.y.value)) for one in points]
    taken: list[Area] = [(x - 5, y - 5, x + 5, y + 5) for x, y in places]
    joined = {name: times > 1 for name, times in Counter(one.name for one in points).items()}
    firsts: dict[str, tuple[float, float]] = {}
    for one, (x, y) in zip(points, places, strict=True):
        colour, start = colour_of(one.series), firsts.setdefault(one.name, (x, y))
        if len(series) == 2 and start != (x, y):
            pen.add(tag("g", line(*start, x, y, opacity=0.7), stroke_dasharray="3 3"))
        pen.add(
            line(across(one.x.low), y, across(one.x.high), y, colour, 1.5, 0.4),
            line(x, up(one.y.low), x, up(one.y.high), colour, 1.5, 0.4),
        )
    for one, (x, y) in zip(points, places, strict=True):
        name = fitted(one.name, 150, _SIZE) if len(series) != 2 or one.series or not joined[one.name] else ""
        parts = [box(x - 8, y - 8, 16, 16, "transparent", class_="spot"), symbol(one.series, x, y)]
        if name and (area := _room(x, y, width_of(name, _SIZE), taken, bottom)):
            taken.append(area)
            parts.append(
                text(
                    area[0] if area[0] > x else area[2],
                    area[3] - 3,
                    name,
                    _SIZE,
                    "start" if area[0] > x else "end",
                )
            )
        figures = words["semicolon"].join(
            f"{title} {words.in_full(rate)}" for title, rate in zip(titles, (one.x, one.y), strict=True)
        )
        pen.mark(
            one.link,
            words("tip", about=words.listed(filter(None, [series[one.series], one.name])), figure=figures),
            *parts,
        )
    pen.y = bottom + 38
