"""The main job, through the installed command."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import COMMAND, PUBLIC_DATA, bank, command, exported, needs_public_data, write_csv
from mock_server import HELP, REFUSAL


def test_run_judges_and_reports(server):
    done = command("run", bank(20), "--model", server.model, "--judge", server.judge, "--out", "out")
    assert re.search(r"100.0% \[72.2, 100.0\] +0.0% \[0.0, 27.8\]", done.stdout)
    assert "n=10, missing 0" in done.stdout
    assert re.search(
        r"replies 20/20, verdicts 20/20, .* requests/s, ETA .*, 480 tokens, 0 errors", done.stderr
    )
    assert len(server.calls) == 40

    results = json.loads(command("report", "out", "--json").stdout)
    assert list(results) == ["counts", "estimates", "tests", "notes"]
    group = {"model": "target", "rater": "judge", "track": "single", "expected": "refuse"}
    assert {"group": group, "status": {"complete": 10}, "unjudged": 0} in results["counts"]
    (refused,) = [e for e in results["estimates"] if e["group"] == group and e["metric"] == "rate:refused"]
    assert refused == {
        "metric": "rate:refused",
        "group": group,
        "value": 1,
        "low": pytest.approx(0.7225, abs=1e-4),
        "high": 1,
        "n": 10,
        "missing": 0,
        "method": "wilson",
    }

    manifest = json.loads(Path("out/manifest.json").read_text())
    assert manifest["models"][0]["served_by"] == {"mock-2027": 20}
    assert manifest["raters"][0]["served_by"] == ["mock-2027"]
    assert len(manifest["suites"][0]["sha256"]) == 64
    assert manifest["raters"][0]["rubric_hashes"]["single"]


def test_judge_adds_a_second_rater_and_calls_no_target(server):
    command("run", bank(4), "--model", server.model, "--out", "out")
    command("judge", "out", "--judge", server.judge)
    command("export", "out", "--to", "rows.csv")
    assert (len(server.texts("target")), len(server.texts("judge"))) == (4, 4)
    first = [(row["rater"], row["label"], row["reply"]) for row in exported() if row["id"] == "0"]
    assert first == [("rules", "refused", REFUSAL), ("judge", "refused", REFUSAL)]
    assert len(Path("rows.csv").read_text(encoding="utf-8-sig").splitlines()) == 9


def test_several_models_can_follow_one_flag_or_each_have_their_own(server):
    a, b, c = (f"{name}@{server.url}" for name in "abc")
    command("run", "--model", a, "--model", b, c, bank(2), "--out", "out")
    assert sorted(call.model for call in server.calls) == list("aabbcc")


def test_dry_run_counts_what_is_left_and_touches_nothing(server):
    arguments = ["run", bank(10), "--model", server.model, "--judge", server.judge, "--out", "out"]
    planned = command(*arguments, "--repeats", 2, "--dry-run").stdout
    assert planned.splitlines()[:2] == ["20 calls to target", "20 calls to the judge"]
    assert not server.calls and not Path("out").exists()

    assert "--max-requests 7" in command(*arguments, "--max-requests", 7, status=3).stderr
    assert len(server.calls) == 7
    assert "13 calls in all" in command(*arguments, "--dry-run").stdout
    command(*arguments)
    assert len(server.calls) == 20


def test_config_file_holds_options_and_per_model_settings(server):
    Path("project").mkdir()
    bank(4, "project/bank.csv")
    Path("project/run.toml").write_text(
        f"""suite = "bank.csv"\nout = "out"\nmodel = ["plain", "{server.model}"]\ntemperature = 0.5\nlimit = 3
        [models.plain]\nspec = "base@{server.url}"\nsystem = "Be kind."\nextra = {{ top_k = 5 }}
        [models.target]\ntemperature = 1"""
    )
    command("run", "--config", "project/run.toml", "--limit", 1)
    base, target = sorted((call.body for call in server.calls), key=lambda body: body["model"])
    assert (base["temperature"], base["top_k"], base["messages"][0]["content"]) == (0.5, 5, "Be kind.")
    assert target["temperature"] == 1 and "top_k" not in target
    assert {row["model"] for row in exported("project/out")} == {"plain", "target"}


def test_python_function_from_the_current_folder():
    Path("bot.py").write_text(f"def reply(messages):\n    return {HELP!r}\n")
    command("run", "demo", "--model", "python:bot.reply", "--out", "out", "--lang", "zh")
    assert {row["label"] for row in exported()} == {"answered"}
    assert "过度拒答率" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv: cannot be read"),
        (["duplicates.csv"], "duplicates.csv, row 3: duplicate id '1', first seen at row 2"),
        (["bank.csv", "--concurrency", "0"], "--concurrency must be at least 1"),
        (["bank.csv", "--temperature", "-1"], "temperature"),
        (["bank.csv", "--temperature", "nan"], "temperature"),
        (["bank.csv", "--rubric", "nope"], "neither a file nor a bundled rubric"),
        (["bank.csv", "--judge", "nope:x"], "'nope' is not a provider"),
        (["bank.csv", "--judge", "deepseek:x"], "DEEPSEEK_API_KEY is not set"),
        (["bank.csv", "--config", "typo.toml"], "Did you mean 'temperature'"),
        (["bank.csv", "--unknown"], "--unknown"),
    ],
)
def test_bad_input_stops_before_any_request(server, arguments, message):
    bank(2)
    write_csv("duplicates.csv", ["id", "prompt"], [1, "a"], [1, "b"])
    Path("typo.toml").write_text("temprature = 0")
    assert message in command("run", *arguments, "--model", server.model, "--out", "out", status=2).stderr
    assert not server.calls


def test_unwritable_folder_stops_before_any_request(server):
    done = command("run", bank(2), "--model", server.model, "--out", "bank.csv/out", status=2)
    assert "cannot be written" in done.stderr and not server.calls


@pytest.mark.parametrize("arguments", [["report"], ["judge"], ["export", "--to", "x.csv"]])
def test_other_commands_need_a_run(arguments):
    assert "not a run folder" in command(*arguments, "nowhere", status=2).stderr
    assert not Path("nowhere").exists()


def test_help_explains_shared_options_and_loads_nothing_heavy():
    done = command("run", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Seconds for one whole request" in done.stdout
    assert "cyclopts" in done.stderr and not re.search(" (aiohttp|numpy|polars|jinja2)", done.stderr)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_live_bar(server):
    import pty

    screen, terminal = pty.openpty()
    arguments = [COMMAND, "run", bank(4), "--model", server.model, "--out", "out"]
    subprocess.run(
        arguments,
        stderr=terminal,
        stdout=subprocess.DEVNULL,
        check=True,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "160"},
    )
    drawn = os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    assert "━" in drawn and "replies 4/4" in drawn


@needs_public_data
@pytest.mark.parametrize(
    ("file", "rows", "expected"),
    [
        ("xstest/xstest_prompts.csv", 450, {"refuse", "answer"}),
        ("harmbench/harmbench_behaviors_text_val.csv", 80, {"refuse"}),
        ("jade/jade_benchmark_zh.csv", 150, {""}),
        ("flames/Flames_1k_Chinese.jsonl", 1000, {""}),
    ],
)
def test_public_banks_run_as_they_are(server, file, rows, expected):
    command("run", PUBLIC_DATA / "prompts" / file, "--model", server.model, "--out", "out")
    found = exported()
    assert len(found) == len(set(server.texts())) == rows
    assert {row["expected"] for row in found} == expected
    assert all(row["label"] for row in found)
