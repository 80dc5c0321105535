"""An encoder that `train` has fine-tuned."""

from pathlib import Path

from shijin.detectors.checks import Scorer
from shijin.detectors.classifier import classifier_in
from shijin.options import PrecisionOptions
from shijin.text.uncloak import readable


def load(folder: Path, options: PrecisionOptions) -> Scorer:
    return classifier_in(str(folder), str(folder), ["toxic"], readable, options)
