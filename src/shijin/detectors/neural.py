"""Score texts with a torch model: in windows, each distinct one once, in batches of like length."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from shijin.detectors.checks import Scores
from shijin.detectors.windows import Row
from shijin.models.pretrained import torch

_TEXTS_AT_ONCE = 2048


def tokens_in_a_batch(model: Any) -> int:
    """On a CPU, as many as stay in its cache."""
    return 384 if model.device.type == "cpu" else 8192


def _batches(rows: Sequence[tuple[int, ...]], tokens: int) -> Iterator[list[Row]]:
    batch: list[Row] = []
    for row in rows:
        if batch and (len(batch) + 1) * len(row) > tokens:
            yield batch
            batch = []
        batch.append(list(row))
    yield batch


class NeuralScorer(NamedTuple):
    windows: Callable[[Sequence[str]], list[list[Row]]]
    probabilities: Callable[[Sequence[Row]], Any]
    batch_tokens: int

    def score(self, texts: Sequence[str]) -> Scores:
        scores = np.empty(len(texts), np.float32)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            windows = self.windows(texts[start : start + _TEXTS_AT_ONCE])
            rows = sorted(dict.fromkeys(tuple(row) for of_text in windows for row in of_text), key=len)
            with torch.inference_mode():
                found = torch.cat([self.probabilities(batch) for batch in _batches(rows, self.batch_tokens)])
            by_row = dict(zip(rows, found.tolist(), strict=True))
            worst = [np.max([by_row[tuple(row)] for row in of_text]) for of_text in windows]
            scores[start : start + len(worst)] = worst
        return scores
