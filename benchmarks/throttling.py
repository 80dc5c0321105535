"""The default concurrency against servers of limited capacity: the share reached, and that throttled."""

import argparse
import asyncio
import contextlib
import io
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mock_server import HELP, MockServer, failure

import shijin


def at_once(capacity, latency, wait, jitter=0):
    """Answers 429 beyond so many requests at once."""
    busy, chance = set(), random.Random(0)

    async def answer(call):
        if len(busy) >= capacity:
            return None
        busy.add(id(call))
        await asyncio.sleep(latency * chance.uniform(1 - jitter, 1 + jitter))
        busy.remove(id(call))
        return HELP

    return answer, capacity / latency, wait


def a_second(rate, latency, wait, is_full=False):
    """Answers 429 beyond so many requests a second, from a bucket that holds one second's worth."""
    tokens, filled = rate * is_full, time.monotonic()

    async def answer(call):
        nonlocal tokens, filled
        tokens, filled = min(rate, tokens + rate * (call.time - filled)), call.time
        if tokens < 1:
            return None
        tokens -= 1
        await asyncio.sleep(latency)
        return HELP

    return answer, rate, wait


def each_second(rate, latency, wait):
    """Answers 429 beyond so many requests in one second of the clock."""
    counts = Counter()

    async def answer(call):
        counts[int(call.time)] += 1
        if counts[int(call.time)] > rate:
            return None
        await asyncio.sleep(latency)
        return HELP

    return answer, rate, wait


def measure(seconds, serve, best_rate, wait):
    server, throttled = MockServer(), 0

    async def answer(call):
        nonlocal throttled
        reply = await serve(call)
        throttled += reply is None
        answer.ended = time.monotonic()
        return reply or failure(429, {"Retry-After": str(wait)} if wait else None)

    server.answer, size = answer, round(best_rate * seconds)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        bank = Path(folder, "bank.csv")
        bank.write_text("prompt\n" + "".join(f"question {n}\n" for n in range(size)))
        assert shijin.run(bank, server.model, out=Path(folder, "run")).complete
    server.close()
    return size / (answer.ended - server.calls[0].time) / best_rate, throttled / len(server.calls)


SERVERS = {
    "4 at once, 50 ms, no Retry-After": lambda: at_once(4, 0.05, None),
    "12 at once, 50 ms, Retry-After 1": lambda: at_once(12, 0.05, 1),
    "20 at once, 20 to 180 ms, Retry-After 1": lambda: at_once(20, 0.1, 1, 0.8),
    "40 at once, 100 ms, Retry-After 1": lambda: at_once(40, 0.1, 1),
    "100 a second, 100 ms, Retry-After 1": lambda: a_second(100, 0.1, 1),
    "The same, with a second's worth at the start": lambda: a_second(100, 0.1, 1, is_full=True),
    "The same, counted by the clock's seconds": lambda: each_second(100, 0.1, 1),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="the work, at the server's full capacity")
    seconds = parser.parse_args().seconds
    print("| Server | Capacity reached | Throttled |\n|---|---|---|")
    for name, make in SERVERS.items():
        reached, throttled = measure(seconds, *make())
        print(f"| {name} | {reached:.0%} | {throttled:.1%} |")
