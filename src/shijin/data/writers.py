"""Write rows as a table in which text stays text."""

import csv
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import msgspec

from shijin.data.formats import cell_text
from shijin.errors import InputError
from shijin.files import replacing
from shijin.text.display import shield_formula

Rows = Iterable[Sequence[object]]

EXCEL_CELL_CHARACTERS = 32_767
EXCEL_ROWS = 1_048_576


def _jsonl(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(dict(zip(columns, row, strict=True))) + b"\n" for row in rows)


def _delimited(separator: str, path: Path, columns: Sequence[str], rows: Rows) -> None:
    # Without the byte order mark, Chinese Excel reads the file as GB18030.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(shield_formula, columns))
        writer.writerows([shield_formula(cell_text(value)) for value in row] for row in rows)


def _xlsx(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        position = {name: index for index, name in enumerate(columns)}
        for number, row in enumerate(rows, 1):
            if number >= EXCEL_ROWS:
                raise InputError(
                    "Excel holds 1,048,576 rows, and there are more. Use .csv, .jsonl or .parquet."
                )
            for name, value in zip(columns, row, strict=True):
                if isinstance(value, int | float):
                    sheet.write_number(number, position[name], value)
                    continue
                # Excel would cut a long text, so it goes on in further columns. An emoji counts as two.
                text = cell_text(value)
                fits = len(text.encode("utf-16-le")) // 2 <= EXCEL_CELL_CHARACTERS
                step = EXCEL_CELL_CHARACTERS // (1 if fits else 2)
                for part, start in enumerate(range(0, len(text), step), 1):
                    column = position.setdefault(name if part == 1 else f"{name} part {part}", len(position))
                    sheet.write_string(number, column, text[start : start + step])
        for name, index in position.items():
            sheet.write_string(0, index, name)


def _parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import polars

    frame = polars.DataFrame(list(rows), schema=list(columns), orient="row", infer_schema_length=None)
    with path.open("wb") as file:
        frame.with_columns(polars.col(polars.Null).cast(polars.String)).write_parquet(file)


_WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
    ".jsonl": _jsonl,
    ".csv": partial(_delimited, ","),
    ".tsv": partial(_delimited, "\t"),
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}


def write_table(path: Path, columns: Sequence[str], rows: Rows) -> None:
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(_WRITERS)}.")
    with replacing(path) as draft:
        writer(draft, columns, rows)
