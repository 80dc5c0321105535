"""An encoder that `train` has fine-tuned."""

from collections.abc import Sequence
from pathlib import Path

from shijin.detectors.checks import Scorer
from shijin.detectors.classifier import classifier_in
from shijin.options import PrecisionOptions
from shijin.text.restore.restorer import load_restorer
from shijin.text.uncloak import readable

RESTORER = "restorer.npz"


def load(folder: Path, options: PrecisionOptions) -> Scorer:
    restorer = load_restorer(folder / RESTORER) if (folder / RESTORER).is_file() else None

    def prepare(texts: Sequence[str]) -> list[str]:
        return readable(restorer.restore(texts) if restorer else texts)

    return classifier_in(str(folder), str(folder), ["toxic"], prepare, options)
