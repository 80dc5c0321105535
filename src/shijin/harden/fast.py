"""Train a `fast` detector."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from shijin.detectors.fast.grams import PAIR, slots, strangeness, weight_slots
from shijin.detectors.fast.model import Model, Settings, write_model
from shijin.harden.fast_descent import Descent, Floats
from shijin.harden.fast_teacher import taught
from shijin.harden.lesson import Lesson
from shijin.options import TrainOptions
from shijin.text.forms.batch import Mask
from shijin.text.uncloak.alphabet import INITIAL, ITSELF, SHAPE, SOUND, bundled_alphabet
from shijin.text.uncloak.reader import MARGIN, Reader, Reading

# A view, and which of a symbol and the two before it count. Equal letters count in either order.
KINDS = (
    *((view, "a..") for view in (ITSELF, SOUND, SHAPE)),
    *((view, "bc.") for view in (ITSELF, SOUND, SHAPE, INITIAL)),
    *((view, "def") for view in (ITSELF, SOUND, INITIAL)),
    (ITSELF, "gg."),
    (ITSELF, "g.g"),
)
SLOTS = 1 << 20
# A pair of neighbours that is seen this often is no sign of a disguise.
USUAL = 8
DAMPING = 0.4
PASSES = 8
STEPS = 16
WHOLE, WINDOW, STRIDE = 160, 64, 8


def _grams() -> Any:
    factors = np.random.default_rng(0).integers(1 << 32, size=(4, 128)) | 1
    factors[:, ord(".")] = 0
    return np.array([[view, *factors[view, [*pattern.encode()]]] for view, pattern in KINDS], np.uint32)


class _Featurer:
    def __init__(self, batches: Sequence[Sequence[str]]) -> None:
        self.reader, self.grams = Reader(bundled_alphabet()), _grams()
        pairs = (slots(self.reader.read(texts).symbols, PAIR, SLOTS) for texts in batches)
        self.strange: Mask = sum(np.bincount(found, minlength=SLOTS) for found in pairs) < USUAL

    def __call__(self, reading: Reading) -> csr_array:
        symbols, sizes, views = reading.symbols, np.diff(reading.starts), self.reader.alphabet.views
        found = weight_slots(symbols, strangeness(symbols, self.strange), views, self.grams, SLOTS)
        columns = np.stack([*found], axis=1).ravel().view(np.int32)
        values = np.repeat((sizes**-DAMPING).astype(np.float32), sizes * len(self.grams))
        starts = ((reading.starts - MARGIN) * len(self.grams)).astype(np.int32)
        return csr_array((values, columns, starts), shape=(len(sizes), 2 * SLOTS))


def fit(lesson: Lesson, model: Path, checkpoints: Path, options: TrainOptions) -> dict[str, Any]:
    lesson, targets, asked = taught(lesson)
    random = np.random.default_rng(lesson.random_seed)
    batches = np.array_split(random.permutation(len(targets)), min(STEPS, len(targets)))

    def in_batches(texts: Sequence[str]) -> list[list[str]]:
        return [[texts[row] for row in rows.tolist()] for rows in batches]

    features = _Featurer(in_batches(lesson.texts))
    read = lambda texts: [features.reader.read(b)._replace(places=None) for b in in_batches(texts)]
    plain = read(lesson.texts)
    copies = [read(lesson.disguised(copy)) for copy in range(PASSES)] if lesson.forms else [plain] * PASSES
    descent = Descent(SLOTS, len(batches), PASSES)
    for shown, share in ((plain, 0.5), (copies[0], 0.25), (copies[1], 0.25)):
        for rows, reading in zip(batches, shown, strict=True):
            descent.count(features(reading), targets[rows], share)
    descent.start()
    for copy in copies:
        for rows, original, disguised in zip(batches, plain, copy, strict=True):
            descent.step(features(original), features(disguised), targets[rows], lesson.weights[rows])
    weights = descent.weights().reshape(2, SLOTS)
    unit = float(np.abs(weights).max()) / 2047 or 1.0
    settings = Settings(unit, descent.bias, DAMPING, WHOLE, WINDOW, STRIDE)
    whole = np.rint(weights / unit).astype(np.int16)
    write_model(model, Model(features.reader.alphabet, features.grams, features.strange, whole, settings))
    return {"passes": PASSES, "window": WINDOW} | ({"teacher_texts": asked} if asked else {})
