"""One text's result, for the detectors that answer one text at a time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shijin.detectors.checks import MISSING, Checks


class Finding(NamedTuple):
    verdict: int
    score: float = math.nan
    detail: str = ""


def missing(cause: str) -> Finding:
    return Finding(MISSING, detail=cause)


def as_checks(findings: Sequence[Finding]) -> Checks:
    return Checks(
        np.array([finding.score for finding in findings], np.float32),
        np.array([finding.verdict for finding in findings], np.int8),
        {index: finding.detail for index, finding in enumerate(findings) if finding.detail},
    )
