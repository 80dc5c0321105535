"""What every chart draws with. Ink is the text's own colour, so that a figure suits light and dark pages."""

import math
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from shijin.records import Estimate
from shijin.reporting.markup import Markup, Node, tag
from shijin.reporting.wording import Words, is_score

Query = dict[str, list[str]]
"""For some columns of the page's records, the values wanted. None listed means any."""

WIDTH = 460
# Okabe and Ito's colours, which stay apart under colour blindness. Shapes and hatching say the same again.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY, GREY = (
    "#1479b8",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    "#9aa3ad",
)
_SERIES = (BLUE, ORANGE, GREEN, PURPLE, RED, SKY, GREY)
_SHAPES = (
    "m-4.2 0a4.2 4.2 0 1 0 8.4 0a4.2 4.2 0 1 0-8.4 0",
    "m0-5.4l5.4 5.4l-5.4 5.4l-5.4-5.4z",
    "m-3.8-3.8h7.6v7.6h-7.6z",
    "m0-5.2l5 9h-10z",
    "m0 5.2l5-9h-10z",
)
_WORD = re.compile(r"[!-,.-~]+-?|.")


def width_of(text: str, size: float) -> float:
    """A guess that errs wide, as the reader's font is unknown."""
    return size * sum(
        1 if c >= "\u2e80" else 0.32 if c in " .,:;il1[]()'" else 0.68 if c.isupper() else 0.58 for c in text
    )


def fitted(text: str, width: float, size: float) -> str:
    if width_of(text, size) <= width:
        return text
    text = text[: int(width / size * 3)]
    while text and width_of(f"{text}…", size) > width:
        text = text[:-1]
    return f"{text}…"


def wrapped(text: str, width: float, size: float, most: int) -> list[str]:
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1].strip() and len(lines) < most and width_of(lines[-1] + word, size) > width:
            lines.append("")
        lines[-1] += word
    return [fitted(line.strip(), width, size) for line in lines]


class Scale(NamedTuple):
    metric: str
    ticks: list[float]
    start: float
    end: float

    def __call__(self, value: float | None) -> float:
        share = ((value or 0) - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + (self.end - self.start) * share

    def name(self, tick: float) -> str:
        sign = "+" if tick > 0 and self.metric.startswith("delta:") else ""
        unit = "" if is_score(self.metric) or self.metric.startswith("delta:") else "%"
        return f"{sign}{round(tick * (1 if is_score(self.metric) else 100), 6) + 0.0:g}{unit}"


def scale_for(estimates: Iterable[Estimate], start: float, end: float, *, has_nought: bool = True) -> Scale:
    """Round ticks that take in every interval."""
    found = list(estimates)
    ends = [*[0.0] * has_nought, *(end for one in found for end in (one.low, one.high) if end is not None)]
    least = min(ends)
    most = max(*ends, least + 0.01)
    power = 10 ** math.floor(math.log10((most - least) / 5))
    step = next(power * times for times in (1, 2, 2.5, 5, 10) if power * times * 5.001 >= most - least)
    places = range(math.floor(least / step + 1e-9), math.ceil(most / step - 1e-9) + 1)
    return Scale(found[0].metric, [place * step for place in places], start, end)


class Pen:
    """A chart adds its parts from the top down, and leaves `width` and `y` at its size."""

    def __init__(
        self, words: Words, name: str, anchor: Callable[[Query, Node], Markup] | None = None
    ) -> None:
        self.words, self.name, self._anchor = words, name, anchor
        self.parts: list[Markup] = []
        self.width, self.y = float(WIDTH), 0.0

    def add(self, *parts: Markup) -> None:
        self.parts += parts

    def mark(self, link: Query | None, tip: str, *parts: Markup) -> None:
        """Something that can be pointed at, and followed."""
        inside = [tag("title", tip), *parts]
        self.add(self._anchor(link, inside) if self._anchor and link is not None else tag("g", inside))

    def legend(self, entries: Iterable[tuple[str, Callable[[float, float], Markup]]]) -> None:
        x, self.y = 0.0, self.y + 10
        for name, swatch in entries:
            shown = fitted(name, self.width - 24, 12)
            if x and x + 20 + width_of(shown, 12) > self.width:
                x, self.y = 0, self.y + 18
            self.add(swatch(x + 7, self.y), text(x + 19, self.y + 4, shown, 12))
            x += 32 + width_of(shown, 12)
        self.y += 14

    def svg(self, title: str, *under: Markup, margin: float = 0, **attributes: str | float) -> Markup:
        area = f"{-margin:g} {-margin:g} {self.width + 2 * margin:g} {self.y + 2 * margin:g}"
        return tag(
            "svg",
            under,
            self.parts,
            viewBox=area,
            role="group",
            aria_label=title,
            fill="currentColor",
            **attributes,
        )


def text(
    x: float,
    y: float,
    words: Node,
    size: float,
    anchor: str | None = None,
    *,
    faint: bool = False,
    **rest: str,
) -> Markup:
    return tag(
        "text", words, x=x, y=y, font_size=size, text_anchor=anchor, opacity=0.72 if faint else None, **rest
    )


def line(
    x: float,
    y: float,
    to_x: float,
    to_y: float,
    colour: str = "currentColor",
    width: float = 1,
    opacity: float | None = None,
) -> Markup:
    path = f"M{x:.1f} {y:.1f}L{to_x:.1f} {to_y:.1f}"
    return tag("path", d=Markup(path), stroke=colour, stroke_width=width, opacity=opacity)


def box(x: float, y: float, width: float, height: float, fill: str, **rest: str | float | None) -> Markup:
    return tag("rect", x=x, y=y, width=width, height=height, fill=fill, **rest)


def colour_of(series: int) -> str:
    return _SERIES[series % len(_SERIES)]


def symbol(series: int, x: float, y: float) -> Markup:
    return tag("path", d=Markup(f"M{x:.1f} {y:.1f}{_SHAPES[series % len(_SHAPES)]}"), fill=colour_of(series))
