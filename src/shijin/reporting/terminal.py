"""The summary that commands print."""

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from shijin.analysis import Results
from shijin.reporting.view import Cell, Table
from shijin.reporting.views import view_of
from shijin.text.display import printable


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
    view, console = view_of(results), Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    for table in [*view.summary(), view.statuses()]:
        _draw(console, table)
    for note in [*view.notes(), view.words["report_at"].format(path=results.page)]:
        console.print(_text(note), soft_wrap=True)
