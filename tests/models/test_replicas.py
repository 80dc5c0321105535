import asyncio
import socket

import pytest
from helpers import bank, command, exported, write_jsonl
from mock_server import HELP, MockServer, failure

import shijin


def dialogues(size):
    return write_jsonl(
        "d.jsonl", *({"id": n, "turns": [f"first {n}", "second", "third"]} for n in range(size))
    )


def openers(server):
    return [call.body["messages"][0]["content"] for call in server.calls]


def test_work_is_spread_and_each_dialogue_stays_on_one_replica(server, other_server):
    server.answer_after(0.01)
    other_server.answer_after(0.01)
    command("run", dialogues(60), "--model", f"{server.model},{other_server.url}", "--out", "out")
    assert min(len(server.calls), len(other_server.calls)) >= 45
    assert not set(openers(server)) & set(openers(other_server))
    assert [(row["model"], row["status"]) for row in exported()] == [("target", "complete")] * 60


def test_a_slower_replica_gets_less(server, other_server):
    server.answer_after(0.1)
    other_server.answer_after(0.005)
    assert shijin.run(bank(200), f"{server.model},{other_server.url}", out="out", concurrency=4).complete
    assert len(server.calls) < 50


def test_a_replica_that_dies_loses_nothing(server, caplog):
    doomed = MockServer()

    async def answer(call):
        if len(server.calls) == 20:
            await asyncio.to_thread(doomed.close)
        await asyncio.sleep(0.01)
        return HELP

    server.answer = answer
    doomed.answer_after(0.01)
    assert shijin.run(dialogues(60), f"{doomed.model},{server.url}", out="out", concurrency=4).complete
    assert doomed.calls
    assert {tuple(row["replies"]) for row in exported()} == {(HELP,) * 3}
    assert f"replica at {doomed.url} does not answer" in caplog.text


def test_a_replica_that_fails_fast_does_not_draw_the_work(server, other_server, quick_retries):
    server.answer = lambda call: failure(500, message="engine dead")
    other_server.answer_after(0.005)
    assert shijin.run(bank(200), f"{server.model},{other_server.url}", out="out", retries=1).complete
    assert len(server.calls) < 40


def test_one_replica_may_be_down_from_the_start_but_not_all(server):
    with socket.socket() as first, socket.socket() as second:
        down = []
        for closed in (first, second):
            closed.bind(("127.0.0.1", 0))
            down.append(f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        assert shijin.run(bank(30), f"target@{down[0]},{server.url}", out="out", retries=0).complete
        with pytest.raises(shijin.InputError, match="no API answers"):
            shijin.run(bank(30), f"target@{down[0]},{down[1]}", out="none")


def test_a_replica_that_throttles_everything_is_passed_by(server, other_server):
    other_server.answer = lambda call: failure(429, {"Retry-After": "0.2"})
    assert shijin.run(bank(100), f"{server.model},{other_server.url}", out="out").complete
    assert len(server.calls) == 100
