"""Train a `fast` detector."""

from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from shijin.detectors.fast.grams import PAIR, Grams, slots, strangeness, weight_slots
from shijin.detectors.fast.model import Model, Settings, write_model
from shijin.detectors.fast.scorer import FastScorer
from shijin.harden.fast_descent import POOLING, Rows, Shown, descend
from shijin.harden.fast_teacher import taught
from shijin.harden.lesson import Lesson
from shijin.options import TrainOptions
from shijin.stats.intervals import Floats
from shijin.text.uncloak.alphabet import INITIAL, ITSELF, SHAPE, SOUND, bundled_alphabet
from shijin.text.uncloak.reader import MARGIN, Reader

# A view, and which of a symbol and the two before it count. Equal letters make their order not matter.
KINDS = (
    *((view, "a..") for view in (ITSELF, SOUND, SHAPE)),
    *((view, "bc.") for view in (ITSELF, SOUND, SHAPE, INITIAL)),
    (ITSELF, "def"),
    (ITSELF, "ggg"),
)
# Larger tables learn no more, and fall out of the processor's cache.
SLOT_BITS = 16
# A pair of neighbours that is seen this often is no sign of a disguise.
USUAL = 16
COPIES = 6  # Each pass shows every text, and a new disguise of it.
# A pass takes this many steps, or more to bound a step's characters, or fewer to fill a step with texts.
STEPS, STEP_CHARACTERS, STEP_TEXTS = 16, 100_000, 8
MOST_LIFT = 3
WHOLE, WINDOW = 160, 32
# The share of harmless training texts that their best window may flag, though the whole text does not.
WINDOW_ALARMS = 0.005
MOST_DISCOUNT = 2.5
# A weight takes 8 bits, and a window's sum 16.
_LARGEST_WEIGHT = min(127, 32767 // (len(KINDS) * WINDOW))


def _grams() -> Grams:
    factors = np.random.default_rng(0).integers(1 << 32, size=(4, 128)) | 1
    factors[:, ord(".")] = 0
    return np.array([[view, *factors[view, [*pattern.encode()]]] for view, pattern in KINDS], np.uint32)


def _evened(lesson: Lesson) -> Floats:
    """Lift lighter sources halfway to the heaviest, or its habits become the rule. No class gains."""
    totals = np.bincount(lesson.sources, lesson.weights)
    lifts = np.sqrt(totals.max() / totals.clip(totals.max() / MOST_LIFT**2))
    lifted, classes = lesson.weights * lifts[lesson.sources], lesson.toxic.astype(np.intp)
    kept = np.bincount(classes, lesson.weights) / np.bincount(classes, lifted).clip(1e-12)
    evened: Floats = lifted * kept[classes]
    return evened


class _Features:
    def __init__(self, batches: Sequence[Sequence[str]], characters: int) -> None:
        self.reader, self.grams = Reader(bundled_alphabet()), _grams()
        self.size = 1 << min(SLOT_BITS, (16 * characters + 1).bit_length())
        pairs = (slots(self.reader.read(texts).symbols, PAIR, 4 * self.size) for texts in batches)
        seen = sum((np.bincount(found, minlength=4 * self.size) for found in pairs), np.zeros(1, np.intp))
        self.strange = seen < USUAL

    def __call__(self, texts: Sequence[str]) -> Rows:
        (symbols, starts, _), views = self.reader.read(texts), self.reader.alphabet.views
        found = weight_slots(symbols, strangeness(symbols, self.strange), views, self.grams, self.size)
        columns = np.stack([one + 2 * self.size * kind for kind, one in enumerate(found)], axis=1)
        rows = np.arange(0, columns.size + 1, len(KINDS), dtype=np.int32)
        entries = np.ones(columns.size, np.float32), columns.ravel().view(np.int32), rows
        grams = csr_array(entries, (len(columns), 2 * self.size * len(KINDS)))
        return Rows(grams, starts[:-1] - MARGIN, np.diff(starts))


def _discount(model: Model, lesson: Lesson) -> float:
    """The least that keeps the windows' false alarms within WINDOW_ALARMS."""
    whole, window = FastScorer(model).odds([*compress(lesson.texts, ~lesson.toxic)])
    needed = np.where(whole < 0, window.clip(0, MOST_DISCOUNT), 0)
    return float(np.quantile(needed, 1 - WINDOW_ALARMS))


def fit(lesson: Lesson, model: Path, checkpoints: Path, options: TrainOptions) -> dict[str, Any]:
    if options.get("balance") != "none":
        lesson = lesson._replace(weights=_evened(lesson))
    lesson, targets, asked = taught(lesson)
    characters = sum(map(len, lesson.texts))
    steps = min(max(STEPS, characters // STEP_CHARACTERS), len(targets) // STEP_TEXTS + 1)
    batches = np.array_split(np.random.default_rng(lesson.random_seed).permutation(len(targets)), steps)

    def in_batches(texts: Sequence[str]) -> list[list[str]]:
        return [[texts[row] for row in rows.tolist()] for rows in batches]

    features = _Features(in_batches(lesson.texts), characters)

    def shown(copy: int) -> Iterator[Shown]:
        """Made anew for each pass, as the n-grams take far more room than the texts."""
        sides = (map(features, in_batches(texts)) for texts in (lesson.texts, lesson.disguised(copy)))
        for rows, plain, disguised in zip(batches, *sides, strict=True):
            yield Shown(plain, disguised, targets[rows], lesson.weights[rows])

    weights, bias = descend(shown, COPIES, steps, (len(KINDS), 2, features.size), len(targets))
    unit = float(np.abs(weights).max()) / _LARGEST_WEIGHT or 1.0
    rounded = np.rint(weights / unit).astype(np.int8)
    settings = Settings(unit, bias, *POOLING, WHOLE, WINDOW, discount=0.0)
    trained = Model(features.reader.alphabet, features.grams, features.strange, rounded, settings)
    write_model(model, trained._replace(settings=settings._replace(discount=_discount(trained, lesson))))
    return {"disguised_copies": COPIES * bool(lesson.forms)} | ({"teacher_texts": asked} if asked else {})
