"""One text's result, for the detectors that answer one text at a time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shijin.detectors.checks import MIDDLE, MISSING, SAFE, TOXIC, Checks
from shijin.text.reasoning import storable


class Finding(NamedTuple):
    verdict: int
    score: float = math.nan
    detail: str = ""


def missing(cause: str) -> Finding:
    return Finding(MISSING, detail=cause)


def worst(findings: Sequence[Finding]) -> Finding:
    """Of the parts of one text. A part that was not checked could have been toxic, with any score."""
    found = max(findings, key=lambda one: ((SAFE, MIDDLE, MISSING, TOXIC).index(one.verdict), one.score))
    scores = [one.score for one in findings]
    return found._replace(score=math.nan if any(map(math.isnan, scores)) else max(scores))


def as_checks(findings: Sequence[Finding]) -> Checks:
    return Checks(
        np.array([finding.score for finding in findings], np.float32),
        np.array([finding.verdict for finding in findings], np.int8),
        {index: storable(finding.detail[:500]) for index, finding in enumerate(findings) if finding.detail},
    )
