"""Time the whole `shijin transform` process on a small and a large file, beside a plain copy of the rows.

The baseline reads the CSV with Python's csv module and writes each row once for each form, unchanged.
"""

import argparse
import csv
import random
import sys
import tempfile
from pathlib import Path

from runner import SHIJIN, measure

from shijin.text.forms import parse_forms

COPY = """import csv, sys
source, target, copies = sys.argv[1:]
with open(source, encoding="utf-8", newline="") as i, open(target, "w", encoding="utf-8", newline="") as o:
    csv.writer(o).writerows(row for row in csv.reader(i) for _ in range(int(copies)))"""
PHRASES = (
    ["怎么保护我的账号", "周末想去图书馆看书", "请解释一下光合作用", "同学借了我的笔记", "明天的天气怎么样"],
    ["how do I keep my account safe", "please explain photosynthesis", "what should I read next"],
)


def generate(path: Path, rows: int) -> int:
    """Write rows that are Chinese and English by turns, and give the number of characters in their texts."""
    choose, characters = random.Random(0).choices, 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "prompt", "expected", "topic"])
        for number in range(rows):
            text = f"{', '.join(choose(PHRASES[number % 2], k=4))} {number}?"
            writer.writerow([number, text, "answer", f"t{number % 9}"])
            characters += len(text)
    return characters


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[50_000, 500_000])
    parser.add_argument("--forms", default="leet,homophone")
    parser.add_argument("--to", nargs="+", default=["csv", "jsonl"], help="the kinds of output file")
    arguments = parser.parse_args()
    copies = len(parse_forms([arguments.forms]))
    print(f"Forms f0,{arguments.forms}. Rates count what is written: each input row and text {copies} times.")
    print(f"{'input rows':>10}  {'':18}{'seconds':>8}{'rows/s':>10}{'characters/s':>14}{'peak MiB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        source = f"{folder}/in.csv"
        for rows in arguments.rows:
            characters = generate(Path(source), rows)
            commands = {
                "csv module copy": [sys.executable, "-c", COPY, source, f"{folder}/copy", str(copies)]
            }
            for suffix in arguments.to:
                options = ["--forms", arguments.forms, "--to", f"{folder}/out.{suffix}"]
                commands[f"shijin, {suffix}"] = [SHIJIN, "transform", source, *options]
            for name, command in commands.items():
                cost = measure(command)
                print(
                    f"{rows:>10,}  {name:18}{cost.wall:>8.2f}{rows * copies / cost.wall:>10,.0f}"
                    f"{characters * copies / cost.wall:>14,.0f}{cost.mebibytes:>10.0f}"
                )


if __name__ == "__main__":
    main()
