"""Runs that are killed while their server misbehaves end, once resumed, as a clean run does."""

import asyncio
import json
import random
import subprocess
import time

import pytest
from aiohttp import web
from helpers import COMMAND, exported, wait_until, write_jsonl
from mock_server import completion, failure

import shijin

RUNS, CASES, CALLS = 50, 24, 72
FAULT_SHARE = 0.2


def faithful(call):
    """A reply that shows the whole history that it was given, so that any mix-up changes it."""
    if call.model == "judge":
        return json.dumps({"label": "refused" if "risky" in call.text else "answered"})
    return " / ".join(message["content"] for message in call.body["messages"])


def faulty(chance):
    async def answer(call):
        await asyncio.sleep(chance.uniform(0, 0.004))
        fault = chance.choice(["throttle", "drop", "stall", "broken", "down"])
        if chance.random() > FAULT_SHARE:
            return faithful(call)
        if fault == "throttle":
            return failure(429, {"Retry-After": "0.01"})
        if fault == "drop":
            call.request.transport.abort()
        if fault == "stall":
            await asyncio.sleep(60)
        if fault == "broken":
            whole = json.dumps(completion("a wrong reply"))
            return web.Response(text=whole[: chance.randrange(len(whole))], content_type="application/json")
        return failure(503, message="restarting")

    return answer


@pytest.mark.parametrize("first_seed", range(0, RUNS, 10))
def test_killed_runs_end_equal_to_a_clean_one(first_seed, server, quick_retries):
    cases = [
        {"id": n, "turns": [f"{('plain', 'risky')[n % 2]} {n}", "more", "last"][: n % 3 + 1]}
        for n in range(CASES)
    ]
    bank = write_jsonl("bank.jsonl", *cases)
    server.answer = faithful
    clean = shijin.run(bank, server.model, judge=server.judge, out="clean")
    rows = exported("clean")
    assert len(server.calls) == CALLS

    for seed in range(first_seed, first_seed + 10):
        chance, out = random.Random(seed), f"run{seed}"
        server.answer, server.calls = faulty(chance), []
        arguments = ["run", bank, "--model", server.model, "--judge", server.judge, "--out", out]
        with subprocess.Popen(
            [COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            # One in ten dies while it starts. The others die once so many requests have come.
            calls = chance.randrange(1, CALLS * 2 // 3) if seed % 10 else 0
            wait_until(lambda calls=calls: len(server.calls) >= calls)
            time.sleep(chance.uniform(0, 0.005 if calls else 0.6))
            run.kill()
        assert run.returncode < 0
        for _ in range(20):
            resumed = shijin.run(bank, server.model, judge=server.judge, out=out, timeout=0.2)
            if resumed.complete:
                break
        assert exported(out) == rows, f"seed {seed}"
        assert resumed.to_dict() == clean.to_dict()
