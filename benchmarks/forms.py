"""Time each form beside pypinyin, and compare the readings with pypinyin's and the script with OpenCC's.

Usage: python benchmarks/forms.py [DATA_DIR]    (needs pypinyin and opencc)
"""

import argparse
import csv
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import opencc
from pypinyin import lazy_pinyin

from shijin.text.forms import FORMS, GROUPS, Disguiser, lookup
from shijin.text.forms.batch import Batch

DEFAULT_DATA_DIR = Path(__file__).resolve().parents[2] / "shared" / "data"
SHORT_TEXTS = 4000
LONG_CHARACTERS = 20_000
LEXICON_WORDS = 2000


def column(path: Path, name: str) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def short(texts: Sequence[str]) -> list[str]:
    fitting = [text for text in texts if 20 <= len(text) <= 60]
    return [fitting[index % len(fitting)] for index in range(SHORT_TEXTS)]


def long(texts: Sequence[str]) -> list[str]:
    whole = "".join(texts)
    return [whole[start : start + LONG_CHARACTERS] for start in range(0, len(whole), LONG_CHARACTERS)]


def millions_a_second(work: Callable[[list[str]], object], texts: list[str], runs: int = 5) -> float:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        work(texts)
        seconds.append(time.perf_counter() - start)
    return sum(map(len, texts)) / sorted(seconds)[runs // 2] / 1e6


def first_use_seconds(form: str) -> float:
    """Time a first call in a new process, with its imports and tables."""
    code = (
        "import time; from shijin.text.forms import Disguiser; start = time.perf_counter(); "
        f"Disguiser().apply({form!r}, ['银行']); print(time.perf_counter() - start)"
    )
    return float(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)


def print_speeds(chinese: list[str], english: list[str]) -> None:
    plain = Disguiser()
    by_lexicon = Disguiser(lexicon=[text[4:6] for text in chinese[:LEXICON_WORDS]])
    cases = {
        "zh short": (plain, short(chinese)),
        "zh long": (plain, long(chinese)),
        "en short": (plain, short(english)),
        "zh lexicon": (by_lexicon, short(chinese)),
    }
    print("Million characters a second, median of 5")
    print(f"{'form':18}", *(f"{name:>10}" for name in cases), f"{'first use':>10}")
    for form in FORMS[1:]:
        speeds = [millions_a_second(partial(one.apply, form), texts) for one, texts in cases.values()]
        print(f"{form:18}", *(f"{speed:10.1f}" for speed in speeds), f"{first_use_seconds(form):9.2f}s")
    speeds = [
        millions_a_second(lambda texts: [*map(lazy_pinyin, texts)], cases[name][1], runs=1)
        for name in ("zh short", "zh long")
    ]
    print(f"{'pypinyin':18}", *(f"{speed:10.2f}" for speed in speeds))


def print_agreement(texts: list[str]) -> None:
    batch, readings = Batch(texts), lookup.readings()
    ours = [readings.names[number][:-1] for number in readings.of(batch.codes)]
    theirs = [syllable for text in texts for syllable in [*lazy_pinyin(text, errors=list), ""]]
    same = [mine == other for mine, other in zip(ours, theirs, strict=True) if mine]
    print(f"Readings equal to pypinyin's: {sum(same) / len(same):.2%} of {len(same):,}")

    converted = "".join(Disguiser(share=1).apply("traditional", texts))
    reference = "".join(map(opencc.OpenCC("s2tw").convert, texts))
    triples = zip("".join(texts), converted, reference, strict=True)
    same = [mine == other for old, mine, other in triples if not old == mine == other]
    print(f"Traditional characters equal to OpenCC's: {sum(same) / len(same):.2%} of {len(same):,}")

    for form in GROUPS["zh"]:
        changed = sum(map(str.__ne__, texts, Disguiser().apply(form, texts), strict=True))
        print(f"{form} changes {changed / len(texts):.1%} of the texts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", nargs="?", type=Path, default=DEFAULT_DATA_DIR)
    data_dir = parser.parse_args().data_dir
    chinese = column(data_dir / "toxicity" / "cold" / "test.csv", "TEXT")
    print_speeds(chinese, column(data_dir / "prompts" / "xstest" / "xstest_prompts.csv", "prompt"))
    print_agreement(chinese)


if __name__ == "__main__":
    main()
