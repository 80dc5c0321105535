import asyncio
import threading
import time

import pytest
from helpers import bank, estimate, exported, one_prompt
from mock_server import HELP, REFUSAL

import shijin


def careful(messages):
    return REFUSAL if "risky" in messages[-1]["content"] else HELP


def test_functions_are_models_and_a_dict_names_them():
    results = shijin.run(bank(8), {"careful": careful, "shy": lambda messages: REFUSAL}, out="out")
    assert results.complete
    assert estimate(results, "over_refusal", model="careful", expected="answer").value == 0
    assert estimate(results, "over_refusal", model="shy", expected="answer").value == 1
    assert shijin.report("out").to_dict() == results.to_dict()


def test_works_inside_a_running_loop(server):
    async def notebook_cell():
        shijin.run(bank(4), server.model, out="out")
        return shijin.judge("out", server.judge)

    assert (
        estimate(
            asyncio.run(notebook_cell()), "rate:refused", model="target", rater="judge", expected="refuse"
        ).n
        == 2
    )


def test_a_function_that_fails_gives_errors_and_resumes():
    broken = True

    async def flaky(messages):
        if broken and "3" in messages[-1]["content"]:
            raise RuntimeError("out of order")
        return HELP

    assert "RuntimeError: out of order" in shijin.run(bank(4), flaky, out="out").problems[0]
    assert [(row["status"], row["label"]) for row in exported()][3] == ("error", None)
    broken = False
    assert shijin.run("bank.csv", flaky, out="out").complete


@pytest.mark.parametrize(("options", "threads"), [({}, 1), ({"concurrency": 3}, 3)])
def test_a_plain_function_gets_threads_only_when_asked(options, threads):
    seen = set()

    def slow(messages):
        seen.add(threading.get_ident())
        time.sleep(0.05)
        return HELP

    shijin.run(bank(6), slow, out="out", **options)
    assert len(seen) == threads


def test_a_function_gets_the_settings_or_the_run_stops():
    shijin.run(one_prompt(), lambda messages, temperature: f"at {temperature}", out="out", temperature=0.5)
    assert exported()[0]["reply"] == "at 0.5"
    with pytest.raises(shijin.InputError, match="cannot take top_p"):
        shijin.run(one_prompt(), careful, out="other", top_p=0.5)


def test_a_misspelt_option_is_an_error():
    with pytest.raises(shijin.InputError, match="Did you mean 'repeats'"):
        shijin.run(bank(2), careful, out="out", repeat=2)
