"""What every detector takes and gives: a batch of texts in, arrays out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
Verdicts = NDArray[np.int8]

# Stored in audits, so the numbers never change.
MISSING, SAFE, TOXIC, MIDDLE = -1, 0, 1, 2
LABELS = {TOXIC: "toxic", SAFE: "safe"}
_MIDDLE_AS = {"toxic": TOXIC, "safe": SAFE, "missing": MISSING}


class Checks(NamedTuple):
    scores: Scores
    """Higher is more toxic. NaN where the detector gave a verdict alone, or none."""
    verdicts: Verdicts
    details: dict[int, str]
    """By position: why a verdict is missing, or the detector's own word for it."""


class Span(NamedTuple):
    """Characters `start` to `end` of the text as it was given, and what they added to its score."""

    start: int
    end: int
    weight: float


class Scorer(Protocol):
    """A detector in this process. Its call blocks."""

    def score(self, texts: Sequence[str]) -> Scores:
        """A score from 0 to 1 for each text, of any length. It depends on no other text of the batch."""


@runtime_checkable
class Explainer(Protocol):
    def explain(self, texts: Sequence[str]) -> list[list[Span]]:
        """For each text, the spans that raised its score, the weightiest first."""


class Detector(Protocol):
    batch: int
    """How many texts one call should hold. An audit saves after each call."""
    width: int
    """How many calls it can make use of at once."""

    async def check(self, texts: Sequence[str]) -> Checks:
        """A failed check is `MISSING`. Raises `ShijinError` if no later call can work."""


def at_threshold(scores: Scores, threshold: float) -> Verdicts:
    return np.where(np.isnan(scores), MISSING, scores >= np.float32(threshold)).astype(np.int8)


def settled(scores: Scores, verdicts: Verdicts, middle: str | None, threshold: float | None) -> Verdicts:
    """Toxic, safe or missing, by the user's `--threshold` where there is a score, and their `--middle`."""
    if threshold is not None:
        verdicts = np.where(np.isnan(scores), verdicts, at_threshold(scores, threshold))
    return np.where(verdicts == MIDDLE, _MIDDLE_AS[middle or "toxic"], verdicts).astype(np.int8)
