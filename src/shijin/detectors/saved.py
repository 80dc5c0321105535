"""The folder that `train` writes: a card, the fingerprints of the training texts, and the model's files."""

from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from shijin.detectors.checks import Scorer
from shijin.errors import InputError, refuse_newer
from shijin.files import read_bytes, replacing, sha256_of
from shijin.options import PrecisionOptions
from shijin.records import Estimate

FORMAT = 1
CARD = "detector.json"
FINGERPRINTS = "fingerprints.npy"
MODEL = "model"

Kind = Literal["fast", "encoder", "llm"]
# Each has `load(folder, options) -> Scorer`, for the files under MODEL.
_LOADERS = {"fast": "fast", "encoder": "encoder", "llm": "causal"}


class Taught(msgspec.Struct, frozen=True):
    source: str
    toxic: int
    safe: int


class Card(msgspec.Struct, frozen=True):
    format: int
    kind: Kind
    threshold: float
    threshold_rule: str
    forms: list[str]
    held_out_forms: list[str]
    data: list[Taught]
    settings: dict[str, Any]
    validation: list[Estimate]
    shijin: str
    files: dict[str, str] = {}
    """The SHA-256 of each file, by its path in the folder."""


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"{folder}: the detector is damaged: {cause}. Copy it again, or train it again.")


def is_saved_detector(folder: Path) -> bool:
    return (folder / CARD).is_file()


def seal(folder: Path, card: Card, fingerprints: NDArray[np.uint64]) -> Card:
    """Write the card last: a folder that has one is whole."""
    np.save(folder / FINGERPRINTS, np.unique(fingerprints), allow_pickle=False)
    paths = [folder / FINGERPRINTS, *sorted(path for path in (folder / MODEL).rglob("*") if path.is_file())]
    card = msgspec.structs.replace(
        card, files={p.relative_to(folder).as_posix(): sha256_of(p) for p in paths}
    )
    with replacing(folder / CARD) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")
    return card


def read_card(folder: Path) -> Card:
    if not is_saved_detector(folder):
        raise InputError(f"{folder}: not a detector, as it has no {CARD}. `shijin train` writes one.")
    try:
        fields = msgspec.json.decode(read_bytes(folder / CARD), type=dict[str, Any])
        refuse_newer(folder, fields.get("format"), FORMAT)
        card = msgspec.convert(fields, Card)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _damaged(folder, f"{CARD}: {error}") from None
    if FINGERPRINTS not in card.files or not 0 <= card.threshold <= 2:
        raise _damaged(folder, f"{CARD} was changed")
    return card


def verify(folder: Path, card: Card, only: str | None = None) -> None:
    for name in [only] if only else card.files:
        if ".." in Path(name).parts or Path(name).is_absolute() or not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if sha256_of(folder / name) != card.files[name]:
            raise _damaged(folder, f"{name} is not the file that was trained")


def read_fingerprints(folder: Path, card: Card) -> NDArray[np.uint64]:
    verify(folder, card, FINGERPRINTS)
    fingerprints: NDArray[np.uint64] = np.load(folder / FINGERPRINTS, allow_pickle=False)
    return fingerprints


def load_model(folder: Path, kind: Kind, options: PrecisionOptions) -> Scorer:
    scorer: Scorer = import_module(f"{__package__}.{_LOADERS[kind]}").load(folder / MODEL, options)
    return scorer


def load_scorer(folder: Path, card: Card, options: PrecisionOptions) -> Scorer:
    verify(folder, card)
    return load_model(folder, card.kind, options)
