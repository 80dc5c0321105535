"""The summary that commands print."""

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from shijin.analysis import Results
from shijin.reporting.view import Cell, Table, View
from shijin.text.display import printable

MAX_ROWS = 20
MAX_TAG_TABLES = 2


def _text(text: str, style: str = "") -> Text:
    # A Text is never read as markup.
    return Text(printable(text), style)


def _cell(cell: Cell | None) -> Text:
    if cell is None:
        return Text()
    return Text("\n").join([_text(cell.text), *(_text(note, "dim") for note in cell.notes)])


def _draw(console: Console, table: Table) -> None:
    drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False)
    for name in table.keys + table.columns:
        drawn.add_column(_text(name), overflow="fold")
    for keys, cells in table.rows:
        drawn.add_row(*(_text(key if len(key) < 60 else f"{key[:59]}…") for key in keys), *map(_cell, cells))
    console.print(_text(table.title, "bold"), drawn, sep="")


def print_summary(results: Results) -> None:
    view, console = View(results), Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    left_out: dict[str, None] = {}
    for section in view.sections:
        shown = [table for table in section.by_tag if len(table.rows) <= MAX_ROWS][:MAX_TAG_TABLES]
        left_out |= {table.tag: None for table in section.by_tag if table not in shown}
        # The headline comes last, where it stays on the screen.
        for table in [*shown, section.headline]:
            _draw(console, table._replace(title=f"{section.title}: {table.title}") if table.tag else table)
    _draw(console, view.statuses())
    more = [view.words["more_tags"].format(tags=", ".join(left_out))] if left_out else []
    for note in [*view.notes(), *more, view.words["report_at"].format(path=results.folder / "report.html")]:
        console.print(_text(note), soft_wrap=True)
