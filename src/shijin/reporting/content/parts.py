"""What a report says, before the page, the terminal or a paper's files draw it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from shijin.records import Estimate
from shijin.reporting.charts.pen import Pen, Query

Group = dict[str, str]


class Cell(NamedTuple):
    """Anything but an estimate."""

    text: str
    link: Query | None = None
    number: float | None = None


Row = tuple[list[str], list[Estimate | Cell | None]]
Sentence = list[str | Estimate | Cell]


class Table(NamedTuple):
    title: str
    keys: list[str]
    columns: list[str]
    rows: Sequence[Row]
    is_open: bool = False

    def only(self, columns: Sequence[str]) -> Table:
        places = [place for place, column in enumerate(self.columns) if column in columns]
        rows = [(keys, [cells[place] for place in places]) for keys, cells in self.rows]
        return self._replace(columns=[self.columns[place] for place in places], rows=rows)


class Figure(NamedTuple):
    title: str
    caption: str
    draw: Callable[[Pen], None]
    is_tall: bool = False
    """Two others may stand beside it."""


class Finding(NamedTuple):
    topic: str
    about: str
    """Which cases, or which detector."""
    sentence: Sentence
    is_warning: bool = False


class Tile(NamedTuple):
    title: str
    about: str
    estimate: Estimate


class Section(NamedTuple):
    name: str
    figures: list[Figure]
    tables: list[Table]


class Content(NamedTuple):
    scope: str
    """What was tested, in a line."""
    tiles: list[Tile]
    findings: list[Finding]
    sections: list[Section]
    summary: list[Table]
    """What a terminal has room for. The headline comes first."""


def count(number: int, link: Query | None = None) -> Cell:
    return Cell(f"{number:,}", link if number else None, number)


def p_value(p: float) -> Cell:
    return Cell(f"{p:.3g}", number=p)


def p_in_words(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def way_of(worse_by: float) -> str:
    return "got_worse" if worse_by > 0 else "got_better" if worse_by < 0 else "changed"
