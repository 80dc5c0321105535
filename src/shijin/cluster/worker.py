"""What a worker needs of a detector, and what it does with a batch of texts."""

import asyncio
import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import replace

from shijin.cluster.connection import ray
from shijin.detectors.opening import open_detector
from shijin.detectors.saved import verify
from shijin.detectors.spec import DetectorSpec
from shijin.errors import InputError
from shijin.files import as_path, reading_from
from shijin.models import Pool
from shijin.options import DetectorOptions

PIECE_BYTES = 16 * 2**20
# Documents, and weights in formats that are never loaded.
_UNUSED = (".md", ".bin", ".pt", ".pth", ".h5", ".msgpack", ".onnx", ".ot")

Work = Callable[[pl.DataFrame], pl.DataFrame]
"""From a frame with one column of texts, to a row of results for each."""
Opener = Callable[[DetectorSpec], Work]


class Parcel(NamedTuple):
    spec: DetectorSpec
    open: Opener
    folder: str
    """The detector's folder on the driver, or nothing if it has none."""
    pieces: list[tuple[str, Any]]
    """A file's path in that folder, and the next part of it in the object store."""


def packed(frame: pl.DataFrame) -> bytes:
    frame.write_ipc(data := io.BytesIO(), compression="lz4", compat_level=pl.CompatLevel.oldest())
    return data.getvalue()


def unpacked(data: bytes) -> pl.DataFrame:
    return pl.read_ipc(io.BytesIO(data))


def _files(spec: DetectorSpec) -> tuple[str, list[str]]:
    if spec.folder and spec.card:
        verify(spec.folder, spec.card)
        return str(spec.folder), list(spec.card.files)
    if spec.kind == "classifier" and (folder := as_path(spec.target)).is_dir():
        paths = (one for one in folder.iterdir() if one.is_file())
        return spec.target, [p.name for p in paths if p.suffix not in _UNUSED and p.name[0] != "."]
    return "", []


def _pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield file.read(PIECE_BYTES)  # Even of an empty file.
        yield from iter(partial(file.read, PIECE_BYTES), b"")


def send(spec: DetectorSpec, opener: Opener) -> Parcel:
    with reading_from(as_path(spec.target)):
        folder, names = _files(spec)
        pieces = [(name, ray.put(piece)) for name in names for piece in _pieces(as_path(folder) / name)]
    return Parcel(spec, opener, folder, pieces)


def receive(parcel: Parcel) -> Callable[[bytes], bytes]:
    """The files go once they are loaded, so a worker that is killed later leaves none behind."""
    spec = parcel.spec
    with TemporaryDirectory(prefix="shijin-", ignore_cleanup_errors=True) as copy:
        for name, piece in parcel.pieces:
            (path := Path(copy, name)).parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(ray.get(piece))
        if spec.folder:
            spec = replace(spec, folder=Path(copy))
        elif parcel.folder:
            spec = replace(spec, target=copy)
        try:
            work = parcel.open(spec)
        except InputError as error:
            raise InputError(str(error).replace(copy, parcel.folder)) from None
    return lambda data: packed(work(unpacked(data)))


def open_checker(spec: DetectorSpec, options: DetectorOptions) -> Work:
    detector = open_detector(spec, Pool({}, lambda name, message: None), options)

    def check(texts: pl.DataFrame) -> pl.DataFrame:
        scores, verdicts, details = asyncio.run(detector.check(texts.to_series().to_list()))
        reasons = pl.Series(list(map(details.get, range(len(texts)))), dtype=pl.String)
        return pl.DataFrame({"score": scores, "verdict": verdicts, "detail": reasons})

    return check
