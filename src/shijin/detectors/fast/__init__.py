"""The `fast` detector: a linear model over n-grams of what a text says, sounds like and looks like."""

from pathlib import Path

from shijin.detectors.fast.model import read_model
from shijin.detectors.fast.scorer import FastScorer
from shijin.options import PrecisionOptions


def load(folder: Path, options: PrecisionOptions) -> FastScorer:
    return FastScorer(read_model(folder))
