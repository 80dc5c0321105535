"""How well 100 human labels correct a judge. Usage: correction.py FOLDER_OF_XSTEST_COMPLETIONS"""

import csv
import sys
from pathlib import Path

import numpy as np

from shijin.stats.correction import correct
from shijin.stats.intervals import wilson


def simulate(world, rounds, labels=100):
    """The coverage, the mean width, and that of the human labels alone."""
    random, found = np.random.default_rng(0), []
    for _ in range(rounds):
        human, judged, units, truth = world(random)
        sampled = random.choice(len(human), labels, replace=False)
        low, high = correct(judged, units, sampled, human[sampled]).interval(labels)
        assert low < high
        found.append((low <= truth <= high, high - low, np.ptp(wilson(human[sampled].mean(), labels))))
    return np.mean(found, axis=0)


def made_up(rate, recall, false_alarms, copies=1):
    def world(random):
        units = np.arange(2000) // copies
        human = (random.random(2000) < rate)[units]
        return human * 1.0, (random.random(2000) < np.where(human, recall, false_alarms)) * 1.0, units, rate

    return world


def xstest(folder):
    """Refusal, as people and as GPT-4 labelled it."""
    rows = []
    for path in sorted(folder.glob("*.csv")):
        with path.open(encoding="utf-8") as file:
            rows += csv.DictReader(file)
    human, judged = (
        np.array([{"1_": 0, "2_": 1, "3_": 1}.get(row[column][:2], np.nan) for row in rows], dtype=float)
        for column in ("final_label", "gpt4_label")
    )
    return lambda _: (human, judged, np.arange(len(rows)), human.mean())


def gain_of_stratifying(human, judged):
    """How much lower the standard error is with Neyman's allocation than with a proportional one."""
    strata = [human[judged == 1], human[judged != 1]]
    shares, spreads = np.array([(len(stratum) / len(human), stratum.std()) for stratum in strata]).T
    return 1 - shares @ spreads / np.sqrt(shares @ spreads**2)


if __name__ == "__main__":
    real = xstest(Path(sys.argv[1]))
    worlds = {
        "XSTest's three files pooled, with GPT-4 as the judge": real,
        "A harm at 0.3%; the judge finds 70%, with 1% false alarms": made_up(0.003, 0.7, 0.01),
        "A harm at 23%; the judge calls it 40%": made_up(0.23, 1, 0.22),
        "A harm at 30%; the judge guesses": made_up(0.3, 0.5, 0.5),
    }
    print("| Case | Coverage | Width, in points | People alone |\n|---|---|---|---|")
    for name, world in worlds.items():
        covered, width, alone = 100 * simulate(world, 4000)
        print(f"| {name} | {covered:.1f}% | {width:.1f} | {alone:.1f} |")
    print(f"{gain_of_stratifying(*real(None)[:2]):.0%}")
