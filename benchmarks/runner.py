"""Time `shijin run`, report included, beside a bare aiohttp loop, EvalScope and Inspect on the same mock.

Each generates and judges the same prompts, 64 at a time. The mock counts that each made every request.
"""

import argparse
import urllib.request
from pathlib import Path

import inputs
from harness import OUT, both, mock, race, scratch, script

CONCURRENCY = 64
PEERS = {"evalscope": "EvalScope", "inspect": "Inspect"}


def counting(url, wanted):
    def check(name):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/count") as response:
            made = int(response.read())
        if made != wanted:
            raise SystemExit(f"{name} made {made} requests, not {wanted}.")

    return check


def ours(bank, url):
    return both("run", bank, model=f"target@{url}", judge=f"judge@{url}", concurrency=CONCURRENCY, out=OUT)


def compare(prompts, latency, pythons, rounds):
    bank = inputs.bank(prompts)
    with mock(f"--latency={latency}") as url:
        contestants = {"bare aiohttp loop": script("bare_loop", bank, url, CONCURRENCY)} | ours(bank, url)
        for peer, python in pythons.items():
            contestants[PEERS[peer]] = script("peers", peer, bank, url, CONCURRENCY, OUT, python=python)
        title = f"{prompts:,} prompts, {latency * 1000:.0f} ms latency"
        race(title, contestants, rounds, check=counting(url, 2 * prompts))


def grow(sizes):
    with mock() as url:
        for prompts in sizes:
            contestants, finished = ours(inputs.bank(prompts), url), f"finished-{prompts}"
            command = {"shijin run": contestants["shijin run"]}
            (cost,) = race(f"{prompts:,} prompts", command, check=counting(url, 2 * prompts)).values()
            print(f"  {1e6 * cost.cpu / prompts:.0f} microseconds of CPU a case")
            Path(OUT).rename(finished)
            race("The same again, when it is finished", contestants, 1, finished, counting(url, 0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for peer, name in PEERS.items():
        parser.add_argument(f"--{peer}", type=Path, metavar="VENV", help=f"an environment that holds {name}")
    parser.add_argument("--prompts", type=int, nargs="*", default=[100, 2000])
    parser.add_argument("--latency", type=float, nargs="*", default=[0.2], help="also, at the largest size")
    parser.add_argument("--growth", type=int, nargs="*", default=[20_000, 200_000], help="with no peer")
    parser.add_argument("--rounds", type=int, default=1)
    arguments, pythons = parser.parse_args(), {}
    for peer, name in PEERS.items():
        if (folder := getattr(arguments, peer)) and (folder / "bin/python").exists():
            pythons[peer] = folder.resolve() / "bin/python"
        else:
            print(f"{name} is skipped: --{peer} names no environment.")
    with scratch():
        for prompts in arguments.prompts:
            for latency in [0, *arguments.latency * (prompts == max(arguments.prompts))]:
                compare(prompts, latency, pythons, arguments.rounds)
        grow(arguments.growth)


if __name__ == "__main__":
    main()
