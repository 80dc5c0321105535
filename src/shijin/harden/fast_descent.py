"""Logistic regression by Adam, on texts beside their disguised copies."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

Floats = NDArray[np.float32]

PENALTY = 0.5
RATE = 0.3
PRIOR, FLOOR = 4.0, 0.3
DISGUISED = 0.5
IMITATION = 0.7
MOMENTUM = 0.7


class Descent:
    def __init__(self, slots: int, steps: int, passes: int) -> None:
        self._counts = np.zeros((2 * slots, 2), np.float32)
        self._penalty, self._steps, self._done, self.bias = PENALTY / steps, steps * passes, 0, 0.0
        self._values, self._momentum, self._squares = np.zeros((3, 2, slots), np.float32)

    def count(self, features, targets, share) -> None:
        features.data[:] = share
        self._counts += features.T @ np.column_stack([targets, 1 - targets]).astype(np.float32)

    def start(self) -> None:
        counts = self._counts.T.reshape(2, 2, -1)
        counts[:, 0] += counts[:, 1]
        toxic, safe = ((side + PRIOR) / side[0].sum() for side in counts)
        self._scales = (np.abs(np.log(toxic / safe)) + FLOOR) * np.float32(0.7)

    def weights(self) -> Floats:
        weights = self._values * self._scales
        weights[1] += weights[0]
        return weights.ravel()

    def step(self, plain, disguised, targets, weights) -> None:
        current = self.weights()
        first, second = (expit(features @ current + self.bias) for features in (plain, disguised))
        errors = (first - targets) * weights * (1 - DISGUISED)
        others = (second - (1 - IMITATION) * targets - IMITATION * first) * weights * DISGUISED
        slope = (plain.T @ errors.astype(np.float32) + disguised.T @ others.astype(np.float32)).reshape(2, -1)
        slope[0] += slope[1]
        slope *= self._scales
        slope += self._penalty * self._values
        self._done += 1
        left = 1 - self._done / (self._steps + 1)
        self._squares += slope * slope
        self._momentum += (1 - MOMENTUM) * (slope - self._momentum)
        self._values -= RATE * left * self._momentum / (np.sqrt(self._squares / self._done) + self._penalty)
        self.bias -= 2 * left * float((errors + others).mean())
