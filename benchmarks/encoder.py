"""Time a trained encoder in each precision beside transformers' fp32 pipeline, and compare their scores."""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from sklearn.metrics import f1_score

from shijin.data.labelled import read_labelled
from shijin.detectors.opening import NEURAL_BATCH
from shijin.detectors.saved import MODEL, load_scorer, read_card
from shijin.models.pretrained import best_device, has_bf16


def in_calls(scorer, texts: list[str]) -> np.ndarray:
    """As `audit` and `scan` call it."""
    return np.concatenate(
        [scorer.score(texts[at : at + NEURAL_BATCH]) for at in range(0, len(texts), NEURAL_BATCH)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--timed", type=int, default=256, help="how many texts are timed")
    parser.add_argument("--compared", type=int, default=2000, help="how many texts are compared with fp32")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    frame = read_labelled(arguments.data, "test", {}).frame.sample(fraction=1, shuffle=True, seed=0)
    texts, card = frame["text"].to_list(), read_card(arguments.detector)
    precisions = ["fp32", *["bf16"] * has_bf16(best_device()), "int8"]
    scorers = {name: load_scorer(arguments.detector, card, {"precision": name}) for name in precisions}
    pipeline = transformers.pipeline(
        "text-classification", str(arguments.detector / MODEL), dtype=torch.float32
    )
    contestants = {
        "pipeline": partial(pipeline, truncation=True),
        "pipeline, batches of 32": partial(pipeline, truncation=True, batch_size=32),
        **{name: partial(in_calls, scorer) for name, scorer in scorers.items()},
    }
    timed, rates = texts[: arguments.timed], []
    for name, contestant in contestants.items():
        contestant(texts[-32:])
        started = time.process_time()
        contestant(timed)
        rates.append(len(timed) / (time.process_time() - started))
        print(f"{name:24} {rates[-1]:6.1f} texts a second, {rates[-1] / rates[0]:4.1f}x", flush=True)

    if compared := texts[: arguments.compared]:
        scores = {name: in_calls(scorer, compared) for name, scorer in scorers.items()}
        for name, found in scores.items():
            is_flagged = found >= card.threshold
            alone = np.concatenate([scorers[name].score([text]) for text in compared[:50]])
            print(
                f"{name}: macro-F1 "
                f"{100 * f1_score(frame['toxic'][: len(found)], is_flagged, average='macro'):.2f}, "
                f"{(is_flagged != (scores['fp32'] >= card.threshold)).sum()} of {len(found)} verdicts and "
                f"{np.abs(found - scores['fp32']).mean():.4f} of a score from fp32's, "
                f"at most {np.abs(alone - found[:50]).max():.1e} from the score of a text alone"
            )


if __name__ == "__main__":
    main()
