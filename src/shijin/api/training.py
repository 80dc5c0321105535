"""Train a detector."""

from collections.abc import Sequence
from typing import Unpack

from shijin.config import Config
from shijin.detectors.saved import Card
from shijin.files import PathLike, as_path, as_paths
from shijin.harden.train import train_detector
from shijin.options import TrainOptions


def train(
    data: PathLike | Sequence[PathLike] | None = None,
    out: PathLike | None = None,
    **options: Unpack[TrainOptions],
) -> Card:
    """Train a detector on labelled texts, and give its card. The same call resumes from a checkpoint."""
    config = Config(TrainOptions, options)
    return train_detector(
        as_paths(config.require("data", data)), as_path(config.require("out", out)), config.options
    )
