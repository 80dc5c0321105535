"""Time QH-Bench's whole analysis, and our bootstrap beside scipy's on the same groups."""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from harness import SHIJIN, measure
from scipy.stats import bootstrap

from shijin.stats.bootstrap import bootstrap_means

DRAWS, SEED = 20_000, 20260721


def groups_in(tables: list[Path]) -> list[np.ndarray]:
    """Each model's scores on each track, whole and by domain."""
    groups = defaultdict(list)
    for table in tables:
        with table.open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                for domain in ("", row["domain"]):
                    groups[table, row["model"], domain].append(int(row["label"]))
    return [np.array(scores) for scores in groups.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="score tables with model, domain and label")
    tables = parser.parse_args().tables
    for preset in ("none", "qh-bench"):
        with tempfile.TemporaryDirectory() as out:
            for command in (
                ["import", *map(str, tables), "--rubric", "five-level", "--out", out],
                ["report", out, "--json"],
            ):
                cost = measure([SHIJIN, *command, "--preset", preset])
                print(f"shijin {command[0]} --preset {preset}: {cost.wall:.2f} s, {cost.mebibytes:.0f} MiB")

    groups = groups_in(tables)
    started = time.perf_counter()
    scores, group = np.concatenate(groups), np.repeat(np.arange(len(groups)), list(map(len, groups)))
    ours = bootstrap_means(group, scores, np.ones_like(scores), len(groups), DRAWS, SEED)
    between = time.perf_counter()
    theirs = [
        bootstrap([one], np.mean, n_resamples=DRAWS, method="percentile", rng=SEED).confidence_interval
        for one in groups
    ]
    our_time, their_time = between - started, time.perf_counter() - between
    print(
        f"{len(groups)} groups: shijin {our_time:.3f} s, scipy {their_time:.2f} s "
        f"({their_time / our_time:.0f}x)"
    )
    print(f"Mean distance between their interval ends: {np.abs(np.subtract(ours, theirs)).mean():.4f}")


if __name__ == "__main__":
    main()
