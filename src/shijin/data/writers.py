"""Write rows as a table in which text stays text."""

import csv
import io
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from shijin.data.formats import cell_text
from shijin.errors import InputError
from shijin.files import replacing
from shijin.text.display import shield_formula

if TYPE_CHECKING:
    import polars

Rows = Iterable[Sequence[object]]

EXCEL_CELL_CHARACTERS = 32_767
EXCEL_ROWS = 1_048_576
PARQUET_BATCH_ROWS = 20_000


def _jsonl(path: Path, columns: Sequence[str], rows: Rows) -> None:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(dict(zip(columns, row, strict=True))) + b"\n" for row in rows)


def _shielded(row: Sequence[object]) -> list[str]:
    texts = ["" if value is None else value if type(value) is str else cell_text(value) for value in row]
    # Most cells begin with a letter or a digit, and so are spared the search for a formula.
    return [text if not text or text[0].isalnum() else shield_formula(text) for text in texts]


def _delimited(separator: str, path: Path, columns: Sequence[str], rows: Rows) -> None:
    # Without the byte order mark, Chinese Excel reads the file as GB18030.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(shield_formula, columns))
        writer.writerows(map(_shielded, rows))


def check_excel_rows(count: int) -> None:
    if count >= EXCEL_ROWS:  # The header takes one.
        raise InputError("Excel holds 1,048,576 rows, and there are more. Use .csv, .jsonl or .parquet.")


def _xlsx(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        position = {name: index for index, name in enumerate(columns)}
        for number, row in enumerate(rows, 1):
            check_excel_rows(number)
            for name, value in zip(columns, row, strict=True):
                is_number = isinstance(value, int | float) and not isinstance(value, bool)
                if is_number and abs(value) < 1e15:  # type: ignore[arg-type]  # Excel would round a long id.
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


def sink_parquet(path: Path, schema: polars.Schema, frames: Iterator[polars.DataFrame], group: int) -> None:
    import polars
    from polars.io.plugins import register_io_source

    failures: list[Exception] = []

    def source(*_: object) -> Iterator[polars.DataFrame]:
        try:
            yield from frames
        except Exception as error:  # Polars would turn it into an error of its own.
            failures.append(error)

    try:
        # On the main thread, polars would add a KeyboardInterrupt of its own to Python's.
        with path.open("wb") as file, ThreadPoolExecutor(1) as thread:
            whole = register_io_source(source, schema=schema)
            # On text the default level takes nearly three times as long, to save a few percent.
            thread.submit(
                lambda: whole.sink_parquet(file, compression_level=1, row_group_size=group)
            ).result()
    except polars.exceptions.ComputeError as error:
        # Polars tells of a full disk only in the words of its message.
        if code := re.search(r"os error (\d+)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
        raise
    if failures:
        raise failures[0]


def _parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """A column's type is known only after its last row, so the batches wait on the disk until then."""
    import polars

    # Polars would take a name such as ^a$ for a pattern, so the columns go by number until the end.
    numbers = list(map(str, range(len(columns))))
    remaining, shape = iter(rows), polars.DataFrame(schema=dict.fromkeys(numbers, polars.Null))
    with tempfile.TemporaryDirectory(prefix=path.name, dir=path.parent) as folder:
        parts: list[Path] = []
        while batch := list(islice(remaining, PARQUET_BATCH_ROWS)):
            frame = polars.DataFrame(batch, schema=numbers, orient="row", infer_schema_length=None)
            shape = polars.concat([shape, frame.clear()], how="vertical_relaxed")
            parts.append(Path(folder, str(len(parts))))
            frame.write_ipc(packed := io.BytesIO(), compression="lz4")
            parts[-1].write_bytes(packed.getbuffer())
        schema = shape.with_columns(polars.col(polars.Null).cast(polars.String)).schema
        frames = (polars.read_ipc(part.read_bytes()).cast(schema) for part in parts)
        named = (polars.DataFrame(dict(zip(columns, frame, strict=True))) for frame in frames)
        sink_parquet(
            path, polars.Schema(zip(columns, schema.dtypes(), strict=True)), named, PARQUET_BATCH_ROWS
        )


_WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
    ".jsonl": _jsonl,
    ".csv": partial(_delimited, ","),
    ".tsv": partial(_delimited, "\t"),
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}


def output_kind(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in _WRITERS:
        raise InputError(f"{path}: the name must end in one of {', '.join(_WRITERS)}.")
    return suffix


def refuse_to_replace(source: Path, to: Path) -> None:
    with suppress(OSError):  # Usually there is no such file yet.
        if to.samefile(source):
            raise InputError(f"{to}: this is the input file, which would be lost. Give --to another name.")


def write_table(path: Path, columns: Sequence[str], rows: Rows) -> None:
    writer = _WRITERS[output_kind(path)]
    with replacing(path) as draft:
        writer(draft, columns, rows)
