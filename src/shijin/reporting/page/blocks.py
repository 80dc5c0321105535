"""A report's sentences, figures and tables as HTML."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from shijin.records import Estimate
from shijin.reporting.charts.pen import WIDTH, Pen, Query
from shijin.reporting.content.parts import Cell, Figure, Finding, Sentence, Table, Tile
from shijin.reporting.content.view import View
from shijin.reporting.markup import Markup, Node, tag

MOST_ROWS = 150
FEW_ROWS = 10
# Past this many cells in all, a table shows only its first few rows, so that the page still opens at once.
MOST_CELLS = 8000
MOST_COLUMNS = 40


class Blocks:
    def __init__(self, view: View, *, has_links: bool = True) -> None:
        self._view, self._words, self._has_links = view, view.words, has_links
        # The first two are all the records, and those whose text was left out.
        self.queries: list[Query] = [{}, {"#text": ["no"]}]
        self._cells = self._figures = 0

    def anchor(self, query: Query | None, inside: Node) -> Markup:
        """A link to the records. It holds only the number of its query, which travels with them."""
        if query is None or not self._has_links:
            return tag("span", inside)
        self.queries.append(query)
        return tag("a", inside, href=Markup("#records"), data_q=len(self.queries) - 1)

    def _value(self, one: Estimate) -> Markup:
        return self.anchor(self._view.link(one), self._words.value(one))

    def _interval(self, one: Estimate) -> Markup:
        return tag("span", self._words.interval(one), class_="whole")

    def _phrase(self, part: str | Estimate | Cell) -> Node:
        if isinstance(part, Estimate):
            about = [self._interval(part), self._words("bracket", interval="", sizes=self._words.sizes(part))]
            return [tag("b", self._value(part)), " ", tag("small", about)]
        if isinstance(part, Cell):
            return tag("b", self.anchor(part.link, part.text))
        return part

    def sentence(self, sentence: Sentence) -> Node:
        return [self._phrase(part) for part in sentence]

    def _large(self, one: Estimate) -> Markup:
        number, unit, _ = self._words.value(one).partition(self._words["points"])
        return self.anchor(self._view.link(one), [number, unit and tag("small", unit)])

    def tiles(self, tiles: Sequence[Tile]) -> Markup:
        words = self._words
        return tag(
            "div",
            (
                tag(
                    "div",
                    tag("h3", title),
                    tag("p", about),
                    tag("p", self._large(one), class_="value"),
                    tag("p", words("interval", interval=""), self._interval(one)),
                    tag("p", words.sizes(one)),
                    tag("p", words.range(one)),
                )
                for title, about, one in tiles
            ),
            class_="tiles",
        )

    def findings(self, findings: Sequence[Finding]) -> Iterator[Markup]:
        for topic, found in groupby(findings, lambda one: one.topic):
            items = (
                tag(
                    "li",
                    one.about and [tag("span", one.about, class_="about"), " "],
                    self.sentence(one.sentence),
                    class_="warning" if one.is_warning else None,
                )
                for one in found
            )
            yield tag("div", tag("h3", self._words[f"topic:{topic}"]), tag("ul", items), class_="finding")

    def figure(self, figure: Figure) -> tuple[bool, Markup]:
        """Whether it needs the page's whole width, and the figure."""
        self._figures += 1
        pen = Pen(self._words, f"figure{self._figures}", self.anchor)
        figure.draw(pen)
        is_wide = pen.width > 1.25 * WIDTH
        drawing = pen.svg(figure.title, width=pen.width * 1.12 if is_wide else "100%")
        caption = tag("figcaption", figure.title, figure.caption and tag("small", figure.caption))
        return is_wide, tag(
            "figure",
            caption,
            tag("div", drawing, class_="scroll"),
            class_="wide" if is_wide else "tall" if figure.is_tall else None,
        )

    def _cell(self, cell: Estimate | Cell | None) -> Markup:
        words = self._words
        if isinstance(cell, Estimate):
            notes = [tag("small", note) for note in (words.sizes(cell), words.range(cell)) if note]
            return tag("td", self._value(cell), " ", self._interval(cell), notes)
        return tag("td", cell and self.anchor(cell.link, cell.text))

    def grid(self, table: Table) -> Markup:
        columns = table.columns[:MOST_COLUMNS]
        rows = table.rows[: MOST_ROWS if self._cells < MOST_CELLS else FEW_ROWS]
        self._cells += len(rows) * len(columns)
        head = tag("tr", (tag("th", name, scope="col") for name in [*table.keys, *columns]))
        body = (
            tag("tr", (tag("th", key, scope="row") for key in keys), map(self._cell, cells[:MOST_COLUMNS]))
            for keys, cells in rows
        )
        is_cut = len(rows) < len(table.rows) or len(columns) < len(table.columns)
        cut = (
            tag("p", self._words("table_cut", shown=len(rows), total=f"{len(table.rows):,}"), class_="faint")
            if is_cut
            else None
        )
        return tag("div", tag("table", tag("thead", head), tag("tbody", body)), cut, class_="scroll")

    def table(self, table: Table) -> Markup:
        return tag(
            "details", tag("summary", table.title), self.grid(table), open=table.is_open, class_="table"
        )
