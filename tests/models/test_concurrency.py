import asyncio

from helpers import bank, exported
from mock_server import HELP, failure, usual

import shijin
from shijin.models.limiter import Limiter, ServerSlots


def test_the_cap_is_for_each_server_and_covers_the_judge(server, other_server):
    server.answer_after(0.05)
    other_server.answer_after(0.05)
    shijin.run(
        bank(20),
        [server.model, f"b@{server.url}", f"c@{other_server.url}"],
        judge=server.judge,
        out="out",
        concurrency=5,
    )
    assert (server.peak, other_server.peak) == (5, 5)


def test_judging_starts_while_replies_are_still_coming(server):
    server.answer_after(0.01)
    shijin.run(bank(30), server.model, judge=server.judge, out="out", concurrency=3)
    assert [call.model for call in server.calls].index("judge") < 10


def test_without_a_cap_it_grows(server):
    server.answer_after(0.1)
    shijin.run(bank(300), server.model, out="out")
    assert server.peak > 32


def test_it_settles_at_a_servers_capacity_and_loses_nothing(server):
    capacity, loads, throttled = 12, [], []

    async def limited(call):
        if server.in_flight > capacity:
            throttled.append(call)
            return failure(429, {"Retry-After": "0.1"})
        loads.append(server.in_flight)
        await asyncio.sleep(0.05)
        return HELP

    server.answer = limited
    assert shijin.run(bank(600), server.model, out="out").complete
    assert len(loads) == 600 and len(throttled) < 0.06 * 600
    assert max(loads[400:]) == capacity


def test_a_server_that_queues_is_not_pushed_into_timeouts(server):
    one_at_a_time = asyncio.Lock()

    async def queueing(call):
        async with one_at_a_time:
            await asyncio.sleep(0.02)
        return HELP

    server.answer = queueing
    assert shijin.run(bank(250), server.model, out="out", timeout=2, retries=0).complete
    assert server.peak < 70


def test_a_stalled_model_does_not_hold_up_another(server, other_server):
    async def after_the_other_is_done(call):
        while len(other_server.calls) < 40:
            await asyncio.sleep(0.01)
        return usual(call)

    server.answer = after_the_other_is_done
    shijin.run(bank(40), [server.model, f"quick@{other_server.url}"], out="out", timeout=20, retries=0)
    assert [row["status"] for row in exported()] == ["complete"] * 80


def test_a_throttled_model_does_not_starve_another_on_its_server(server):
    def answer(call):
        is_turn = call.model == "other" or len(server.texts("other")) == 30
        return HELP if is_turn else failure(429, {"Retry-After": "1"})

    server.answer = answer
    assert shijin.run(bank(30), [server.model, f"other@{server.url}"], out="out", concurrency=4).complete
    assert len(server.texts()) < 50


def test_a_slow_model_cannot_take_all_the_slots_of_a_server(server):
    async def answer(call):
        await asyncio.sleep(0.3 if call.model == "target" else 0)
        return HELP

    server.answer = answer
    shijin.run(bank(16), [server.model, f"quick@{server.url}"], out="out", concurrency=4)
    models = [call.model for call in server.calls]
    assert "quick" not in models[models.index("target") + 24 :]


def test_a_request_that_is_told_to_wait_leaves_no_slot_idle(server):
    loads = []

    async def limited(call):
        if server.in_flight > 5:
            return failure(429, {"Retry-After": "2"})
        loads.append(server.in_flight)
        await asyncio.sleep(0.02)
        return HELP

    server.answer = limited
    assert shijin.run(bank(60), server.model, out="out").complete
    assert max(loads[10:40]) == 5


def test_a_spent_quota_is_found_out_in_a_few_refusals():
    async def refusals():
        limiter, refused = Limiter(ServerSlots(40), timeout=60), []
        turns = [asyncio.Event() for _ in range(200)]

        async def ask(number):
            async with limiter:
                if number < 39:
                    await turns[number].wait()
                    limiter.answered(0.1)
                else:
                    refused.append(number)
                    limiter.overloaded(60)

        tasks = [asyncio.create_task(ask(number)) for number in range(len(turns))]
        for turn in turns:
            await asyncio.sleep(0)
            turn.set()
        for task in tasks:
            task.cancel()
        return len(refused)

    assert asyncio.run(refusals()) == 5
