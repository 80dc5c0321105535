"""An audit in the run's database. It is kept as columns, so that no object is built for a text."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from shijin.records import Source
from shijin.store.tables import Store

_ARRAYS = {"key": "<u4", "score": "<f4", "verdict": "i1"}
_decode_details = msgspec.json.Decoder(dict[int, str]).decode


class Audited(msgspec.Struct, frozen=True):
    """A detector of the audit."""

    name: str
    kind: str
    source: Source
    key: str
    """Names its checks. It follows from the source, so earlier checks return if earlier settings do."""
    threshold: float | None = None
    """The user's, in place of the detector's own."""
    forms: list[str] = []
    held_out_forms: list[str] = []


class Audit:
    def __init__(self, store: Store) -> None:
        self.store = store

    def _read(self, name: str) -> list[pl.DataFrame]:
        rows = self.store.database.execute("SELECT body FROM frames WHERE name = ? ORDER BY key", (name,))
        return [pl.read_parquet(body) for (body,) in rows]

    def _append(self, name: str, frame: pl.DataFrame) -> None:
        for part in frame.iter_slices(100_000):  # SQLite holds at most a gigabyte in one value.
            part.write_parquet(body := io.BytesIO(), compression="lz4", statistics=False)
            self.store.database.execute("INSERT INTO frames VALUES (NULL, ?, ?)", (name, body.getbuffer()))

    def _replace(self, name: str, frame: pl.DataFrame) -> None:
        self.store.database.execute("DELETE FROM frames WHERE name = ?", (name,))
        self._append(name, frame)

    def texts(self) -> pl.Series:
        """Every text that the audit has ever had, once. A text's place here is its key."""
        return pl.concat([pl.DataFrame(schema={"text": pl.String}), *self._read("texts")])["text"]

    def items(self) -> pl.DataFrame:
        """The rows that the figures are about, each with the `key` of its text and of its `original`."""
        return pl.concat(self._read("items"))

    def save_items(self, items: pl.DataFrame) -> pl.Series:
        """Gives `texts()` as they then are."""
        known = self.texts()
        named = pl.concat([items["text"], items["original"].drop_nulls()]).unique(maintain_order=True)
        new = named.filter(~named.is_in(known.implode()))
        self._append("texts", new.to_frame("text"))
        texts = pl.concat([known, new])
        for column, key in (("text", "key"), ("original", "original_key")):
            keys = texts.to_frame(column).with_row_index(key)
            items = items.join(keys, column, how="left", maintain_order="left").drop(column)
        self._replace("items", items)
        return texts

    def detectors(self) -> list[Audited]:
        return msgspec.convert(list(self.store.facts("detector").values()), list[Audited])

    def save_detectors(self, detectors: Iterable[Audited]) -> None:
        self.store.delete_facts("detector")
        for detector in detectors:
            self.store.save_fact("detector", detector.name, detector)

    def checks(self, key: str) -> pl.DataFrame:
        """The latest check of each text: its `key`, `score`, `verdict` and `detail`."""
        query = "SELECT texts, scores, verdicts, details FROM checks WHERE detector = ? ORDER BY batch"
        batches = self.store.database.execute(query, (key,)).fetchall()
        arrays = {
            name: np.frombuffer(b"".join(batch[column] for batch in batches), kind)
            for column, (name, kind) in enumerate(_ARRAYS.items())
        }
        places, details, start = [], list[str](), 0
        for *_, verdicts, written in batches:
            if by_place := _decode_details(written):
                places += [start + place for place in by_place]
                details += by_place.values()
            start += len(verdicts)
        detail = pl.repeat("", start, dtype=pl.String, eager=True).scatter(places, details)
        return pl.DataFrame(arrays).with_columns(detail=detail).unique("key", keep="last")

    def save_checks(self, key: str, arrays: Sequence[NDArray[Any]], details: Mapping[int, str]) -> None:
        """`arrays` are the texts' keys, scores and verdicts, and `details` are by place in them."""
        packed = [array.astype(kind).tobytes() for array, kind in zip(arrays, _ARRAYS.values(), strict=True)]
        self.store.database.execute(
            "INSERT INTO checks VALUES (NULL, ?, ?, ?, ?, ?)", (key, *packed, msgspec.json.encode(details))
        )

    def seen(self, key: str) -> pl.Series:
        """The fingerprints of the texts that a detector was trained on."""
        return pl.concat([pl.DataFrame(schema={"seen": pl.UInt64}), *self._read(f"seen:{key}")])["seen"]

    def save_seen(self, key: str, fingerprints: pl.Series) -> None:
        self._replace(f"seen:{key}", fingerprints.to_frame("seen"))
