"""Parquet, a batch of rows at a time."""

import io
from collections.abc import Iterator

from shijin.data.formats.grid import Grid, Line, cell_text, filled
from shijin.errors import InputError
from shijin.files import InputFile

_BATCH_ROWS = 50_000


def _lines(file: InputFile) -> Iterator[Line]:
    import polars

    try:
        source = file.path.absolute() if file.held is None else io.BytesIO(file.held)
        table = polars.scan_parquet(source, glob=False, hive_partitioning=False)
        yield 0, table.collect_schema().names()
        # Not `collect_batches`, which reads ahead and takes twice the memory.
        starts = range(0, table.select(polars.len()).collect().item(), _BATCH_ROWS)
        batches = (table.slice(start, _BATCH_ROWS).collect() for start in starts)
        yield from filled(list(map(cell_text, row)) for batch in batches for row in batch.iter_rows())
    except (polars.exceptions.PolarsError, polars.exceptions.PanicException, OSError) as error:
        raise InputError(f"{file.path}: cannot be read as Parquet: {error}") from None


def read_parquet(file: InputFile) -> Grid:
    return Grid(_lines(file), has_header_first=True)
