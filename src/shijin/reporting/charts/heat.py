"""A table of tinted cells. Each also holds its figures, so that nothing rests on colour alone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from shijin.records import Estimate, has_chinese
from shijin.reporting.charts.pen import BLUE, RED, WIDTH, Pen, Query, box, text, width_of, wrapped
from shijin.reporting.wording import Words

MOST_COLUMNS = 14
MOST_ROWS = 24
_CELL = 84


class Square(NamedTuple):
    lines: list[str]
    heat: float
    """Above 0 is bad, and drawn warm."""
    tip: str
    link: Query | None
    is_framed: bool = False
    noise: float = 0
    """The width of its interval."""


def square(words: Words, one: Estimate, heat: float, link: Query, *more: str) -> Square:
    lines = [words.value(one), words.interval(one), *more, f"{one.n} / {one.missing}"]
    return Square(lines, heat, words.in_full(one), link, noise=(one.high or 0) - (one.low or 0))


def _heading(name: str, width: float) -> list[str]:
    """A code such as D09 has a line of its own. Chinese fills its lines, so it gets a wider margin."""
    room = width - (12 if has_chinese(name) else 4)
    if coded := re.fullmatch(r"([A-Z][\d.]{2,8}) (.+)", name):
        return [coded[1], *wrapped(coded[2], room, 10, 4)]
    return wrapped(name, room, 10, 4)


def heat_map(
    pen: Pen,
    rows: Sequence[str],
    columns: Sequence[str],
    squares: Sequence[Sequence[Square | None]],
    note: str,
) -> None:
    found = [one for row in squares for one in row if one]
    left = min(150, max(width_of(name, 12) for name in rows) + 12)
    width = max(_CELL, min(110, (WIDTH - left) / len(columns)))
    if left + 56 * len(columns) <= WIDTH and all(len(one.lines) == 1 for one in found):
        width = (WIDTH - left) / len(columns)
    height = max(34, 10 + 12 * max(len(one.lines) for one in found))
    # A map of nothing but noise stays pale.
    hottest = max(*(abs(one.heat) for one in found), min(one.noise for one in found)) or 1
    pen.width = max(WIDTH, left + width * len(columns))
    heads = [_heading(name, width) for name in columns]
    first = pen.y + 12
    pen.y += 13 * max(map(len, heads)) + 6
    for place, lines in enumerate(heads):
        x = left + width * (place + 0.5)
        pen.add(*(text(x, first + 13 * down, words, 10, "middle") for down, words in enumerate(lines)))
    for name, row in zip(rows, squares, strict=True):
        lines = wrapped(name, left - 8, 12, 2 if height < 44 else 3)
        top = pen.y + height / 2 + 11 - 7 * len(lines)
        pen.add(*(text(0, top + 14 * down, words, 12) for down, words in enumerate(lines)))
        for place, one in enumerate(row):
            x = left + width * place
            frame = (x + 1, pen.y + 1, width - 2, height - 2)
            pen.add(box(*frame, "currentColor", opacity=0.04))
            if not one:
                continue
            tint = 0.62 * abs(one.heat) / hottest
            parts = [box(*frame, RED if one.heat > 0 else BLUE, fill_opacity=tint, class_="share")]
            if one.is_framed:
                parts.append(
                    box(
                        x + 2,
                        pen.y + 2,
                        width - 4,
                        height - 4,
                        "none",
                        stroke="currentColor",
                        stroke_width=1.4,
                    )
                )
            middle, top = x + width / 2, pen.y + height / 2 + 10 - 6 * len(one.lines)
            parts.append(text(middle, top, one.lines[0], 12, "middle", font_weight="600"))
            parts += [
                text(middle, top + 12 * down, words, 9.5, "middle")
                for down, words in enumerate(one.lines[1:], 1)
            ]
            pen.mark(one.link, pen.words("tip", about=f"{name} × {columns[place]}", figure=one.tip), *parts)
        pen.y += height
    pen.y += 4
    for words in wrapped(note, pen.width - 20, 11, 4):
        pen.y += 14
        pen.add(text(0, pen.y, words, 11, faint=True))
    pen.y += 5
