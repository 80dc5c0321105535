"""A fast detector's files. They hold every table that its scores depend on."""

import zlib
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from shijin.detectors.fast.grams import Grams
from shijin.errors import InputError, refuse_newer
from shijin.text.forms.batch import Mask
from shijin.text.uncloak.alphabet import Alphabet, Symbols

FORMAT = 1
FILE = "fast.npz"


class Settings(NamedTuple):
    unit: float
    """What a weight of 1 is worth. Weights are integers, so that no order of adding changes a sum."""
    bias: float
    damping: float
    peak: float
    whole: int
    """A text of more places is scored in windows only."""
    window: int
    discount: float
    """Taken off the best window's log-odds, as the best of many is high by chance."""


class Model(NamedTuple):
    alphabet: Alphabet
    grams: Grams
    strange: Mask
    weights: NDArray[np.int8]
    """By kind of n-gram, whether its place is strange, and its hash."""
    settings: Settings


def _steps(table: Symbols) -> Symbols:
    """Most entries are one more than the one before, so their differences pack well."""
    return np.diff(table, prepend=np.int32(0))


def write_model(folder: Path, model: Model) -> None:
    alphabet = model.alphabet._replace(
        symbols=_steps(model.alphabet.symbols), views=_steps(model.alphabet.views)
    )
    np.savez_compressed(
        folder / FILE,
        format=FORMAT,
        grams=model.grams,
        strange=np.packbits(model.strange),
        weights=model.weights,
        **alphabet._asdict(),
        **model.settings._asdict(),
    )


def read_model(folder: Path) -> Model:
    try:
        with np.load(folder / FILE, allow_pickle=False) as saved:
            refuse_newer(folder, int(saved["format"]), FORMAT)
            tables = {name: saved[name] for name in Alphabet._fields}
            tables |= {name: tables[name].cumsum(-1, np.int32) for name in ("symbols", "views")}
            settings = Settings(*(saved[name].item() for name in Settings._fields))
            strange = np.unpackbits(saved["strange"]).view(np.bool_)
            return Model(Alphabet(**tables), saved["grams"], strange, saved["weights"], settings)
    except OSError, EOFError, KeyError, TypeError, ValueError, BadZipFile, zlib.error:
        raise InputError(
            f"{folder}: the detector is damaged: {FILE} cannot be read. Copy it again, or train it again."
        ) from None
