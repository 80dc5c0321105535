from typing import Unpack

import shijin
from shijin.options import TrainOptions
from shijin.text.display import printable


def train(*data: str, out: str | None = None, **options: Unpack[TrainOptions]) -> None:
    """Train a toxicity detector that reads through disguises. The same command again resumes.

    Args:
        data: Tables of texts labelled toxic or safe (1 or 0), or folders of them.
        out: The detector's folder.
    """
    from shijin.harden.card import held_out_figures

    card = shijin.train(data, out, **options)
    for one in card.data:
        print(f"Trained on {printable(one.source)}: {one.toxic} toxic, {one.safe} safe")
    print(f"Threshold {card.threshold:.4f}, for {card.threshold_rule} on held-out texts:")
    for figure in held_out_figures(card):
        print(f"  {figure}")
    print("These resemble the training data. Measure the detector on other texts with `shijin audit`.")
