"""Write the sample as a blind sheet, which `import` takes back."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from shijin.data import write_table
from shijin.data.replies import DIMENSION_COLUMN, read_reply_table
from shijin.data.table import Row
from shijin.data.writers import EXCEL_CELL_CHARACTERS
from shijin.errors import InputError
from shijin.files import replacing
from shijin.records import Rubric, Transcript, fingerprint
from shijin.reviewing.shown import Part, parts, wording, words
from shijin.runner.sheets import has_labels
from shijin.store import Store
from shijin.store.sampled import entries_at, item_id
from shijin.text.reveal import Span

_TEXT_WIDTHS = {"background": 36, "original": 36, "prompt": 44, "reply": 90, "remarks": 28}
_CELL = EXCEL_CELL_CHARACTERS // 2  # An emoji counts as two.
_LINE_HEIGHT, _TALLEST_ROW = 15, 409
_LONGEST_LIST = 255

Cells = dict[str, str]


def check_target(path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"{path}: the name of a sheet must end in .xlsx or .csv.")
    if not os.path.lexists(path):
        return
    rows: Sequence[Row] = ()
    with suppress(InputError):  # What cannot be read may well hold labels, so it is refused too.
        rows = read_reply_table(path, {}).sheet
    if not rows or any(has_labels(row) or row.value("reason") for row in rows):
        what = "this sheet has labels or notes in it" if rows else "this is not a blank review sheet"
        raise InputError(f"{path}: {what}, and would be lost. Give --to another name.")


def _text(spans: Sequence[Span]) -> str:
    return "".join(f"⟦{span.text}⟧" if span.kind == "invisible" else span.text for span in spans)


def _title(part: Part, said: Mapping[str, Any]) -> str:
    return str(said["roles"][part.role] + (said["turn"].format(turn=part.turn) if part.turn else ""))


def _texts(transcript: Transcript, rubric: Rubric, said: Mapping[str, Any]) -> Cells:
    """A dialogue goes on in the reply's cell, so that sorting the rows keeps it whole."""
    columns: dict[str, list[str]] = {column: [] for column in _TEXT_WIDTHS}
    lookalikes: dict[str, None] = {}
    for part in parts(transcript, rubric):
        title = _title(part, said)
        heading = f"【{title}】\n" if part.turn or part.role == "system" else ""
        usual = {"system": "background", "user": "prompt" if part.turn < 2 else "reply"}.get(
            part.role, part.role
        )
        columns[usual if usual in columns else "reply"].append(heading + _text(part.spans))
        if part.original:
            columns["original"].append(heading + _text(part.original))
        if part.status != "complete":
            columns["remarks"].append(heading + said["statuses"][part.status])
        lookalikes |= dict.fromkeys(
            one for span in part.spans if span.kind == "lookalike" for one in span.text
        )
    if lookalikes:
        listed = ", ".join(f"{one} U+{ord(one):04X}" for one in list(lookalikes)[:20])
        columns["remarks"].append(said["lookalikes"].format(listed=listed))
    cells = {}
    for column, texts in columns.items():
        whole = "\n\n".join(texts)
        for number, start in enumerate(range(0, len(whole), _CELL), 1):
            cells[column if number == 1 else f"{column} part {number}"] = whole[start : start + _CELL]
    return cells


def _label_columns(rubric: Rubric) -> list[str]:
    return [DIMENSION_COLUMN + name for name in rubric.dimensions] or ["label"]


def _guide(rubric: Rubric, lang: str) -> Iterator[tuple[str, str]]:
    """The rubric as pairs of a label or dimension, if any, and a text."""
    text = wording(rubric, lang)
    yield from (("", paragraph) for paragraph in (text.instructions, text.dialogue) if paragraph)
    yield from text.dimensions.items()
    yield from text.labels.items()


def _lines(text: str, width: int) -> int:
    """A Chinese character takes two places, which is also its length in GB18030."""
    return sum(
        math.ceil(1.1 * len(line.encode("gb18030", "replace")) / width) or 1 for line in text.split("\n")
    )


def _write_workbook(
    path: Path, columns: Sequence[str], rows: Sequence[tuple[Cells, Rubric]], lang: str
) -> None:
    import xlsxwriter
    from xlsxwriter.utility import xl_range_abs

    said = words(lang)
    with replacing(path) as draft, draft.open("wb") as file, xlsxwriter.Workbook(file) as book:
        wrapped = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#D8DEE4"}
        plain, bold = (
            book.add_format(wrapped),
            book.add_format(wrapped | {"bold": True, "bg_color": "#EEF1F4"}),
        )
        to_fill = book.add_format(wrapped | {"bg_color": "#FFF8D6", "align": "left"})
        sheet, guide = book.add_worksheet(said["items"]), book.add_worksheet(said["rubric"])
        # It has a label column and no ids, so `import` passes over it without a warning.
        guide.write_row(0, 0, said["guide_columns"], bold)
        guide.set_column(0, 1, 24, plain)
        guide.set_column(2, 2, 110, plain)
        sources, line = {}, 0
        for rubric in {rubric.name: rubric for _, rubric in rows}.values():
            for line, (name, text) in enumerate(_guide(rubric, lang), line + 1):  # noqa: B020
                guide.set_row(line, min(_LINE_HEIGHT * _lines(text, 110), _TALLEST_ROW))
                for place, cell in enumerate((rubric.name, name, text)):
                    guide.write_string(line, place, cell, plain)
            listed = ",".join(rubric.labels)
            fits = len(listed) <= _LONGEST_LIST and not any(set(label) & set(',"') for label in rubric.labels)
            span = xl_range_abs(line - len(rubric.labels) + 1, 1, line, 1)
            sources[rubric.name] = list(rubric.labels) if fits else f"='{guide.name}'!{span}"

        widths = [_TEXT_WIDTHS.get(column.partition(" part ")[0], 22) for column in columns]
        for place, column in enumerate(columns):
            sheet.set_column(place, place, widths[place])
            sheet.write_string(0, place, said["columns"].get(column, column), bold)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), len(columns) - 1)
        for number, (cells, rubric) in enumerate(rows, 1):
            lines = max(
                _lines(cells.get(column, ""), width) for column, width in zip(columns, widths, strict=True)
            )
            if lines * _LINE_HEIGHT > _TALLEST_ROW:
                cells = cells | {"remarks": f"{said['too_tall']}\n\n{cells.get('remarks', '')}".strip()}
            sheet.set_row(number, min(_LINE_HEIGHT * (lines + 1), _TALLEST_ROW))
            for place, column in enumerate(columns):
                if column in _label_columns(rubric):
                    sheet.write_blank(number, place, None, to_fill)
                    # Sorting leaves a drop-down behind, so another word gets a warning and not a refusal.
                    rule = {"validate": "list", "source": sources[rubric.name], "error_type": "warning"}
                    sheet.data_validation(number, place, number, place, rule)
                elif cells.get(column):
                    sheet.write_string(number, place, cells[column], plain)
                else:
                    sheet.write_blank(number, place, None, plain)


def write_sheet(
    store: Store, path: Path, keys: Sequence[int], rubrics: Mapping[str, Rubric], lang: str
) -> None:
    said, rows = words(lang), []
    for entry in entries_at(store, keys):
        rubric = rubrics[entry.case.kind]
        own = {"id": item_id(store, entry, rubrics), "choices": f"{rubric.name}:\n{', '.join(rubric.labels)}"}
        rows.append((own | _texts(store.transcript(entry), rubric, said), rubric))
    filled = dict.fromkeys(column for cells, _ in rows for column in cells)
    columns = [
        "id",
        *(
            column
            for text in _TEXT_WIDTHS
            for column in (filled | {"reply": None, "remarks": None})
            if column.partition(" part ")[0] == text
        ),
        "choices",
        *dict.fromkeys(column for _, rubric in rows for column in _label_columns(rubric)),
        "reason",
    ]
    if path.suffix.lower() == ".xlsx":
        _write_workbook(path, columns, rows, lang)
    else:
        # CSV has no second worksheet, so each rubric stands beside the first item that it is for.
        for cells, rubric in {rubric.name: (cells, rubric) for cells, rubric in reversed(rows)}.values():
            cells["guide"] = "\n".join(
                f"{name}: {text}" if name else text for name, text in _guide(rubric, lang)
            )
        columns.append("guide")
        header = [said["columns"].get(column, column) for column in columns]
        write_table(path, header, ([cells.get(column, "") for column in columns] for cells, _ in rows))
    store.save_fact("sheet", fingerprint(rubrics)[:16], rubrics)
