"""Write what `writers` writes, from frames: many times faster, and Parquet keeps their types."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec
import polars as pl

from shijin.data.formats import cell_text
from shijin.data.writers import output_kind, sink_parquet, write_table
from shijin.files import replacing
from shijin.text.display import shield_formula

RECORD = "__shijin_record__"
"""A column of whole JSON objects, which keep what no frame can: absent keys, and types that vary."""
ROW_GROUP = 100_000

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        values = (msgspec.to_builtins(value, str_keys=True) for value in column.to_list())
        return pl.Series(column.name, list(map(cell_text, values)), pl.String)
    return column.dt.to_string() if column.dtype.is_temporal() else column.cast(pl.String)


def _shielded(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return column
    texts = as_text(column)
    # As in `writers`, most cells are spared the search for a formula.
    suspects = texts.str.contains(r"^[^\p{L}\p{N}]").arg_true()
    if len(suspects):
        texts = texts.clone().scatter(suspects, list(map(shield_formula, texts.gather(suspects).to_list())))
    return texts.replace("", None)  # Polars would put quotation marks round an empty text.


def _delimited(frame: pl.DataFrame, separator: str) -> bytes:
    frame = pl.DataFrame({column.name: _shielded(column) for column in frame})
    frame.write_csv(text := io.BytesIO(), include_header=False, separator=separator, line_terminator="\r\n")
    return text.getvalue()


def _json_lines(frame: pl.DataFrame) -> bytes:
    if RECORD in frame.columns:
        others = pl.struct(pl.exclude(RECORD)).struct.json_encode().str.slice(1)
        joined = pl.concat_str(pl.col(RECORD).str.strip_suffix("}"), pl.lit(","), others)
        lines = pl.when(pl.col(RECORD) == "{}").then("{" + others).otherwise(joined)
        frame.select(lines).write_csv(text := io.BytesIO(), include_header=False, quote_style="never")
    elif "Binary" in str(frame.dtypes):  # Polars has no JSON for bytes, at any depth. Base64 is usual.
        return msgspec.json.Encoder().encode_lines(_short_fractions(frame).to_dicts())
    else:
        frame.write_ndjson(text := io.BytesIO())
    return text.getvalue()


def _short_fractions(frame: pl.DataFrame) -> pl.DataFrame:
    """Widened in the plain way, a 32-bit 0.1 would be written as 0.10000000149011612."""
    return frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))


def _cells(frame: pl.DataFrame) -> Iterator[tuple[object, ...]]:
    columns = _short_fractions(frame)
    return pl.DataFrame({c.name: c if c.dtype.is_numeric() else as_text(c) for c in columns}).iter_rows()


def write_frames(path: Path, frames: Iterator[pl.DataFrame]) -> None:
    """There must be a first frame, perhaps with no rows, and the others must have its columns and types."""
    kind, first = output_kind(path), next(frames)
    frames = chain([first], frames)
    if kind == ".xlsx":
        write_table(path, first.columns, chain.from_iterable(map(_cells, frames)))
        return
    with replacing(path) as draft:
        if kind == ".parquet":
            sink_parquet(draft, first.schema, frames, ROW_GROUP)
            return
        with draft.open("wb") as file:
            if separator := _SEPARATORS.get(kind):
                names = pl.DataFrame([first.columns], orient="row")
                file.write(codecs.BOM_UTF8 + _delimited(names, separator))
            file.writelines(_delimited(one, separator) if separator else _json_lines(one) for one in frames)
