"""Logistic regression by Adam, on texts beside their disguised copies."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from shijin.detectors.fast.pooling import Numbers, Pooling, heights_of
from shijin.stats.intervals import Floats
from shijin.text.forms.batch import Integers

Weights = NDArray[np.float32]
"""By kind of n-gram, whether its place is strange, and its hash."""

POOLING = Pooling(damping=0.5, peak=0.25)
# Chosen on COLD dev, SWSR and a held-out quarter of ToxiCN train.
PENALTY, AT_TEXTS = 1.2, 30_000
RATE, MOMENTUM = 0.3, 0.7
PSEUDO_COUNT, LEAST_SCALE, SCALE = 1.0, 0.3, 0.7
# A copy is mostly taught to score as its original does, which says more than the label.
IMITATION = 0.7


class Rows(NamedTuple):
    grams: csr_array
    """A row for each place of each text."""
    starts: Integers
    sizes: Integers

    def run(self, weights: Weights, bias: float) -> tuple[Floats, Numbers]:
        """Each text's score, and how much each of its places counted."""
        by_place = self.grams @ weights.ravel()
        along = heights_of(by_place), self.starts, self.sizes
        return expit(POOLING.of_texts(by_place, *along) + bias), POOLING.worth(*along)

    def totals(self, by_text: Floats, worth: Numbers | int, shape: tuple[int, ...]) -> Weights:
        """Sum for each n-gram. The weights of usual places count in strange ones too."""
        by_place = (np.repeat(by_text, self.sizes) * worth).astype(np.float32)
        totals: Weights = (self.grams.T @ by_place).reshape(shape)
        totals[:, 0] += totals[:, 1]
        return totals


class Shown(NamedTuple):
    plain: Rows
    disguised: Rows
    targets: Floats
    weights: Floats


def _scales(batches: Iterable[Shown], shape: tuple[int, ...]) -> Weights:
    """An n-gram that leans to one class is held back less: its log-count ratio scales it."""
    counts = np.full((2, *shape), PSEUDO_COUNT, np.float32)
    for plain, disguised, targets, weights in batches:
        for side, share in zip(counts, (targets, 1 - targets), strict=True):
            side += sum(rows.totals(share * weights / 2, 1, shape) for rows in (plain, disguised))
    toxic, safe = (side / side[:, 0].sum() for side in counts)
    scales: Weights = (np.abs(np.log(toxic / safe)) + LEAST_SCALE) * SCALE
    return scales


def _weights(values: Weights, scales: Weights) -> Weights:
    weights = values * scales
    weights[:, 1] += weights[:, 0]
    return weights


def _slopes(batch: Shown, weights: Weights, bias: float) -> tuple[Weights, float]:
    (plain, plain_worth), (disguised, worth) = (rows.run(weights, bias) for rows in batch[:2])
    errors = (plain - batch.targets) * batch.weights / 2
    slips = (disguised - IMITATION * plain - (1 - IMITATION) * batch.targets) * batch.weights / 2
    slope = batch.plain.totals(errors, plain_worth, weights.shape)
    return slope + batch.disguised.totals(slips, worth, weights.shape), float((errors + slips).mean())


def descend(
    shown: Callable[[int], Iterable[Shown]], passes: int, steps: int, shape: tuple[int, ...], texts: int
) -> tuple[Weights, float]:
    """The weights and the bias. `shown` gives a pass's batches, of which there are `steps`."""
    scales = _scales(shown(passes), shape)
    # With few texts, the full penalty would leave every score near a half.
    penalty = PENALTY * min(1, texts / AT_TEXTS) ** 0.5 / steps
    values, momentum, squares = np.zeros((3, *shape), np.float32)
    bias = 0.0
    for done, batch in enumerate(chain.from_iterable(map(shown, range(passes))), 1):
        slope, of_bias = _slopes(batch, _weights(values, scales), bias)
        slope *= scales
        slope += penalty * values
        squares += slope * slope
        momentum += (1 - MOMENTUM) * (slope - momentum)
        left = 1 - done / (passes * steps + 1)
        values -= RATE * left * momentum / (np.sqrt(squares / done) + penalty)
        bias -= 2 * left * of_bias
    return _weights(values, scales), bias
