"""The summary that commands print: the headline tables, and last, where they stay in view, the findings."""

from collections.abc import Iterator
from itertools import groupby

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from shijin.analysis import Results
from shijin.records import Estimate
from shijin.reporting.content import content_of, methods
from shijin.reporting.content.parts import Cell, Sentence, Table
from shijin.reporting.content.view import View
from shijin.reporting.markup import one_line
from shijin.reporting.wording import Words

FEW_ROWS = 4
MOST_ROWS = 20
MOST_KEY_CHARACTERS = 40
_GAP = 3


def _text(text: str, style: str = "") -> Text:
    # A Text is never read as markup.
    return Text(one_line(text, 2000), style)


def _cell(words: Words, cell: Estimate | Cell | None, is_short: bool) -> Text:
    if not isinstance(cell, Estimate):
        return _text(cell.text if cell else "")
    if is_short:
        return _text(words.figure(cell)) + _text(f" {cell.n}/{cell.missing}", "dim")
    notes = (_text(note, "dim") for note in (words.sizes(cell), words.range(cell)) if note)
    return Text("\n").join([_text(words.figure(cell)), *notes])


def _side_by_side(widths: list[int], room: int) -> Iterator[list[int]]:
    """The columns, in as few groups as fit."""
    group: list[int] = []
    for place, width in enumerate(widths):
        if group and sum(widths[one] + _GAP for one in group) + width + _GAP > room:
            yield group
            group = []
        group.append(place)
    yield group


def _draw(console: Console, words: Words, table: Table) -> None:
    rows = [
        (
            [one_line(key, MOST_KEY_CHARACTERS) for key in keys],
            [_cell(words, cell, len(table.rows) > FEW_ROWS) for cell in cells],
        )
        for keys, cells in table.rows[:MOST_ROWS]
    ]
    keys = sum(min(24, max(cell_len(names[place]) for names, _ in rows)) for place in range(len(table.keys)))
    widths = [
        max(10, *(cell_len(line) for _, cells in rows for line in cells[place].plain.split("\n")))
        for place in range(len(table.columns))
    ]
    console.print(_text(table.title, "bold"))
    for places in _side_by_side(widths, console.width - keys - _GAP * (len(table.keys) - 1) - 2):
        drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for name in table.keys:
            drawn.add_column(_text(name), overflow="fold")
        for place in places:
            width = widths[place] if console.is_terminal else None
            drawn.add_column(_text(table.columns[place]), overflow="fold", width=width)
        for names, cells in rows:
            if any(cells[place] for place in places):
                drawn.add_row(*map(_text, names), *(cells[place] for place in places))
        console.print(drawn, "")
    if len(rows) < len(table.rows):
        console.print(_text(words("first_rows", shown=len(rows), total=len(table.rows)), "dim"), "")


def _sentence(words: Words, sentence: Sentence) -> Text:
    text = Text()
    for part in sentence:
        if isinstance(part, Estimate):
            text += _text(words.value(part), "bold")
            text += _text(
                f" {words('bracket', interval=words.interval(part), sizes=words.sizes(part))}", "dim"
            )
        else:
            text += _text(part if isinstance(part, str) else part.text)
    return text


def print_summary(results: Results) -> None:
    view, console = View(results, folder=str(results.folder)), Console(highlight=False)
    words, content = view.words, content_of(view)
    if not console.is_terminal:
        console.width = 200
    for table in content.summary:
        _draw(console, words, table)
    told = {
        topic: [
            (_text(words("about", about=one.about)) if one.about else Text()) + _sentence(words, one.sentence)
            for one in found
        ]
        # The tables have just said these.
        for topic, found in groupby(content.findings, lambda one: one.topic)
        if topic not in ("overall", "models", *["change"] * (results.kind == "comparison"))
    }
    for topic, sentences in (told | {"notes": list(map(_text, methods.notes(view)))}).items():
        if sentences:
            console.print(_text(words[f"topic:{topic}"], "bold"))
        for sentence in sentences:
            lines = (
                sentence.wrap(console, console.width - 2, overflow="fold")
                if console.is_terminal
                else [sentence]
            )
            for number, line in enumerate(lines):
                console.print(Text("  " if number else "- ") + line, soft_wrap=True)
    if content.summary:
        console.print(_text(words["reading_briefly"], "dim"))
    console.print(_text(words("report_at", path=results.page)), soft_wrap=True)
