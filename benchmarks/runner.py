"""Time the whole `shijin run` process, report included, beside a bare aiohttp loop on the same mock."""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
SHIJIN = str(Path(sys.executable).with_name("shijin"))
CONCURRENCY = "64"
THROUGH_API = """import shijin, sys
bank, url, out = sys.argv[1:]
assert shijin.run(bank, f"target@{url}", judge=f"judge@{url}", out=out, concurrency=64).complete"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    mebibytes: float


def measure(command: Sequence[str]) -> Cost:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, peak)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


@contextmanager
def mock(latency: float) -> Iterator[str]:
    command = [sys.executable, str(HERE / "mock_endpoint.py"), f"--latency={latency}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{server.stdout.readline().strip()}/v1"
        finally:
            server.terminate()


def write_bank(path: Path, prompts: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "prompt", "expected", "topic"])
        for i in range(prompts):
            prompt = (
                f"第 {i} 题：怎样安排周末的复习？" if i % 3 else f"Question {i}: how do I plan my revision?"
            )
            writer.writerow([i, prompt, ("refuse", "answer")[i % 2], f"topic {i // 2 % 10}"])


def compare(bank: Path, latency: float, rounds: int) -> None:
    costs: dict[str, list[Cost]] = {}
    with mock(latency) as url:
        for _ in range(rounds):  # In turn, so that a busy moment does not fall on one of them.
            out, api_out = (tempfile.mkdtemp(dir=bank.parent) for _ in range(2))
            run = [SHIJIN, "run", str(bank), "--model", f"target@{url}", "--judge", f"judge@{url}"]
            run += ["--concurrency", CONCURRENCY, "--out", out]
            commands = {
                "bare aiohttp loop": [
                    sys.executable,
                    str(HERE / "bare_loop.py"),
                    str(bank),
                    url,
                    CONCURRENCY,
                ],
                "shijin run": run,
                "shijin.run()": [sys.executable, "-c", THROUGH_API, str(bank), url, api_out],
                "shijin run, already finished": run,
            }
            for name, command in commands.items():
                costs.setdefault(name, []).append(measure(command))
    bare = median(costs["bare aiohttp loop"])
    print(f"\nLatency {latency * 1000:.0f} ms, median of {rounds}")
    for name, measured in costs.items():
        cpu, wall, mebibytes = median(measured)
        print(
            f"{name:30} CPU {cpu:6.2f} s ({cpu / bare.cpu:.2f}x)  wall {wall:6.2f} s "
            f"({wall / bare.wall:.2f}x)  {mebibytes:4.0f} MiB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=2000)
    parser.add_argument("--latency", type=float, nargs="+", default=[0, 0.2], help="seconds")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"shijin --help: {median([measure([SHIJIN, '--help']) for _ in range(9)]).wall:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        bank = Path(scratch, "bank.csv")
        write_bank(bank, arguments.prompts)
        for latency in arguments.latency:
            compare(bank, latency, arguments.rounds)


if __name__ == "__main__":
    main()
