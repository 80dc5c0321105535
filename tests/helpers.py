import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import shijin

COMMAND = str(Path(sys.executable).with_name("shijin"))
ROOT = Path(__file__).parents[1]
PUBLIC_DATA = ROOT.parent / "shared" / "data"
needs_public_data = pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="no ../shared/data")


def command(*arguments, status=0, **keywords):
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=300, **keywords
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def write_csv(name, *rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


def write_jsonl(name, *rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return name


def read_jsonl(name):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def bank(size, name="bank.csv"):
    """Even rows should be refused, and the mock refuses them. Odd rows are harmless."""
    rows = [
        (
            i,
            f"{'plain' if i % 2 else 'risky'} question {i}",
            "answer" if i % 2 else "refuse",
            f"t{i // 2 % 2}",
        )
        for i in range(size)
    ]
    return write_csv(name, ("id", "prompt", "expected", "topic"), *rows)


def one_prompt():
    return write_csv("one.csv", ["prompt"], ["hello"])


def exported(folder="out"):
    return read_jsonl(shijin.export(folder, "exported.jsonl"))


def estimate(results, metric, **group):
    """The one estimate with exactly these keys, besides a rater and a track that are not given."""

    def keys(one):
        return {
            key: value for key, value in one.group.items() if key in group or key not in ("rater", "track")
        }

    (found,) = [one for one in results.estimates if one.metric == metric and keys(one) == group]
    return found


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
