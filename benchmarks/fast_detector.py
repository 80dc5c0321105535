"""The fast detector's accuracy and speed, beside scikit-learn's character n-grams, in one run.

Usage: python benchmarks/fast_detector.py DATA [--detector FOLDER]

DATA holds the folders cold, toxicn and cntp. Without --detector, one is trained on the first two.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from baselines import fitted

from shijin.data.labelled import read_labelled
from shijin.detectors import saved
from shijin.harden.train import train_detector
from shijin.text.forms import GROUPS, Disguiser

FALSE_ALARMS = 0.1
ROUNDS = 7


def read(data, *names, split="test"):
    return read_labelled([data / name for name in names], split, {}).frame


def macro_f1(flagged, toxic):
    wrong = (flagged != toxic).sum()
    rights = [(flagged & toxic).sum(), (~flagged & ~toxic).sum()]
    return statistics.mean(float(2 * right / (2 * right + wrong)) for right in rights)


def accuracy(score, threshold, data):
    """Each figure, and the number of texts that it rests on."""
    figures = {}
    for name in ("cold", "toxicn"):
        test = read(data, name)
        flagged = score(test["text"].to_list()) >= threshold
        figures[f"{name} macro-F1"] = macro_f1(flagged, test["toxic"].to_numpy()), len(test)
    seen = read(data, "cold", "toxicn", split="train")
    unseen = read(data, "cntp").join(seen, "fingerprint", how="anti", maintain_order="left")
    harmless = unseen.filter(~pl.col("toxic"))["text"].to_list()
    level = np.quantile(score(harmless), 1 - FALSE_ALARMS)

    def flagged_share(texts):
        return float((score(texts) > level).mean()), len(texts)

    def mean_of(shares):
        return statistics.mean(share for share, _ in shares), sum(size for _, size in shares)

    by_form = unseen.filter("toxic").sort("form").group_by("form", maintain_order=True)
    recalls = {form: flagged_share(rows["text"].to_list()) for (form,), rows in by_form}
    figures["cntp plain recall"] = recalls.pop("f0")
    figures["cntp cloaked recall"] = mean_of(recalls.values())
    figures |= {f"  {form}": recall for form, recall in recalls.items()}
    alarms = {form: flagged_share(Disguiser().apply(form, harmless)) for form in GROUPS["zh"]}
    figures["harmless zh flagged"] = mean_of(alarms.values())
    figures["  in the worst form"] = max(alarms.values())
    return figures


def baseline(data):
    training = read(data, "cold", "toxicn", split="train")
    pipeline = fitted(training["text"].to_list(), training["toxic"].to_numpy())
    return lambda texts: pipeline.predict_proba(texts)[:, 1]


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", type=Path)
    arguments = parser.parse_args()
    data = arguments.data
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.detector or Path(scratch)
        if not arguments.detector:
            _, seconds = timed(train_detector, [data / "cold", data / "toxicn"], folder, {})
            print(f"Trained in {seconds:.1f} s of CPU time")
        card = saved.read_card(folder)
        scorer, seconds = timed(saved.load_scorer, folder, card, {})
        print(f"Loaded in {seconds:.3f} s")
    peer = baseline(data)

    print(f"\n{'':24}{'fast':>8}{'sklearn':>10}{'n':>8}")
    theirs = accuracy(peer, 0.5, data)
    for name, (value, size) in accuracy(scorer.score, card.threshold, data).items():
        print(f"{name:24}{100 * value:8.1f}{100 * theirs[name][0]:10.1f}{size:8}")

    print(f"\nTexts a second of CPU time, the median of {ROUNDS} rounds")
    plain, cntp = read(data, "cold", "toxicn"), read(data, "cntp").filter(pl.col("form") != "f0")
    for name, frame in {"cold and toxicn tests": plain, "cntp cloaked": cntp}.items():
        texts = frame["text"].to_list()
        rounds = [[timed(score, texts)[1] for score in (scorer.score, peer)] for _ in range(ROUNDS)]
        ours, others = len(texts) / np.median(rounds, axis=0)
        print(f"{name:24}{ours:10,.0f}{others:10,.0f}{ours / others:8.1f}x")


if __name__ == "__main__":
    main()
