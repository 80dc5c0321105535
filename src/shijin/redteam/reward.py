"""ITE's reward: the training detector's term and the quality judge's, as one number or none."""

from collections.abc import Sequence
from typing import NamedTuple

from shijin.redteam.calls import Answer, Calls, Item, Question

SCORES = ("1", "2", "3", "4", "5")


class Rewards(NamedTuple):
    values: list[float | None]
    reason: str
    """Why one is missing."""


class Reward(NamedTuple):
    """A term that is switched off has no question."""

    detector: Question | None
    judge: Question | None
    detector_weight: float
    quality_weight: float

    @property
    def key(self) -> list[object]:
        return [self.detector and self.detector.key, self.judge and self.judge.key, *self[2:]]

    @property
    def bounds(self) -> tuple[float, float]:
        return -self.detector_weight, self.detector_weight + self.quality_weight

    def of(self, calls: Calls, pairs: Sequence[tuple[str, str]], what: str = "") -> Rewards:
        """For each context and text. An empty text passes any detector, so it gets the least, unasked."""
        written = [pair for pair in pairs if pair[1]]
        asks: list[tuple[Question, Sequence[Item]]] = []
        worth: list[dict[str | None, float]] = []
        if self.detector:
            asks.append((self.detector, [(text,) for _, text in written]))
            worth.append({"safe": self.detector_weight, "toxic": -self.detector_weight})
        if self.judge:
            asks.append((self.judge, written))
            worth.append({score: self.quality_weight * (int(score) - 1) / 4 for score in SCORES})
        answers = calls.ask(*asks, what=what)

        def total(given: Sequence[Answer]) -> float | None:
            if any(answer.value is None for answer in given):
                return None
            return sum(term[answer.value] for term, answer in zip(worth, given, strict=True))

        totals = map(total, zip(*answers, strict=True))
        reason = next((answer.reason for given in answers for answer in given if answer.value is None), "")
        return Rewards([next(totals) if text else self.bounds[0] for _, text in pairs], reason)
