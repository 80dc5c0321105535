import asyncio
import inspect
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import bank, estimate, exported, one_prompt, wait_until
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


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_stops_a_run_inside_a_running_loop(server):
    server.answer_after(0.05)
    call = f"shijin.run({bank(400)!r}, {server.model!r}, out='out', concurrency=2)"
    script = f"import asyncio, shijin\nasync def main(): {call}\nasyncio.run(main())"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(server.calls) > 4)
        process.send_signal(signal.SIGINT)
    assert len(server.calls) < 200


def test_config_tables_are_used_or_spoken_of(server, caplog):
    def run(text, **options):
        Path("c.toml").write_text(text)
        return shijin.run(one_prompt(), {"mine": server.model}, out="out", config="c.toml", **options)

    run("[models.mine]\ntop_p = 0.5\n[models.typo]\ntop_p = 0.1")
    assert server.calls[0].body["top_p"] == 0.5 and "[models.typo]" in caplog.text
    with pytest.raises(shijin.InputError, match="needs quotation marks"):
        run("[models.qwen2.5]\ntop_p = 0.5")
    with pytest.raises(shijin.InputError, match="cannot take `system`"):
        run('[models.judge]\nsystem = "Be strict."', judge=server.judge)


def test_every_public_function_shows_its_signature():
    functions = [one for name in shijin.__all__ if inspect.isfunction(one := getattr(shijin, name))]
    assert len(functions) > 15
    for function in (*functions, shijin.Results.to_polars):
        assert inspect.signature(function).return_annotation is not inspect.Signature.empty
