"""Parquet, a batch of rows at a time."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from shijin.data.formats.grid import Grid, Line, cell_text, filled
from shijin.errors import InputError
from shijin.files import InputFile, check_unpacked

if TYPE_CHECKING:
    import polars

# Each batch opens its row group again, so small ones are slow. Long rows close a batch sooner.
_BATCH_ROWS = 100_000
_BATCH_BYTES = 32 << 20
_FIRST_ROWS = 1_000


def _frames(file: InputFile) -> Iterator[polars.DataFrame]:
    """There is always a first one, which shows the columns."""
    import polars

    try:
        source = file.path.absolute() if file.held is None else io.BytesIO(file.held)
        table = polars.scan_parquet(source, glob=False, hive_partitioning=False)
        start, size = 0, _FIRST_ROWS
        while True:
            # Not `collect_batches`, which reads ahead and takes twice the memory.
            yield (frame := table.slice(start, size).collect())
            if len(frame) < size:
                return
            start += size
            size = min(_BATCH_ROWS, 1 + int(size * _BATCH_BYTES / (frame.estimated_size() + 1)))
    except (polars.exceptions.PolarsError, polars.exceptions.PanicException, OSError) as error:
        raise InputError(f"{file.path}: cannot be read as Parquet: {error}") from None


def _lines(file: InputFile) -> Iterator[Line]:
    frames = _frames(file)
    first = next(frames)
    yield 0, first.columns
    rows = (row for frame in chain([first], frames) for row in frame.iter_rows())
    size = 0
    for line in filled(list(map(cell_text, row)) for row in rows):
        if file.is_read_whole:  # Parquet stores a repeated text once.
            check_unpacked(file.path, size := size + len("".join(line[1]).encode()))
        yield line


def read_parquet(file: InputFile) -> Grid:
    return Grid(_lines(file), has_header_first=True, frames=lambda _header: _frames(file))
