import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import COMMAND, bank, command, estimate, exported, wait_until, write_csv, write_jsonl
from mock_server import HELP, completion, failure, usual

import shijin

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


def arguments(server, size):
    return [
        "run",
        bank(size),
        "--model",
        server.model,
        "--judge",
        server.judge,
        "--concurrency",
        "4",
        "--out",
        "out",
    ]


def assert_finished(size):
    assert [row["label"] for row in exported()] == ["refused", "answered"] * (size // 2)


@on_posix
@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", -9), ("SIGINT", 3)])
def test_after_a_kill_only_the_requests_in_flight_are_repeated(server, stop, status):
    server.answer_after(0.02)
    with subprocess.Popen([COMMAND, *arguments(server, 120)], stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(server.calls) > 60)
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == status and len(server.calls) < 240
    assert shijin.report("out").counts
    command(*arguments(server, 120))
    assert_finished(120)
    assert len(server.calls) <= 240 + 4


@on_posix
def test_after_a_full_disk_only_the_requests_in_flight_are_repeated(server):
    capped = (
        "import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (400_000,) * 2); "
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    done = subprocess.run(
        [sys.executable, "-c", capped, COMMAND, *arguments(server, 120)], capture_output=True, text=True
    )
    assert done.returncode == 3 and "disk has space" in done.stderr and "Traceback" not in done.stderr
    assert 4 < len(server.calls) < 240
    command(*arguments(server, 120))
    assert_finished(120)
    assert len(server.calls) <= 240 + 4


def test_a_second_process_is_turned_away_while_readers_are_not(server):
    server.answer_after(60)
    with subprocess.Popen([COMMAND, *arguments(server, 8)], stderr=subprocess.DEVNULL) as first:
        try:
            wait_until(lambda: len(server.calls) == 4)
            assert "in use by another" in command(*arguments(server, 8), status=2).stderr
            assert json.loads(command("report", "out", "--json").stdout)["counts"][0]["status"] == {
                "pending": 4
            }
            assert "8 calls to target" in command(*arguments(server, 8), "--dry-run").stdout
        finally:
            first.kill()
    assert len(server.calls) == 4


def test_a_run_grows_by_cases_repeats_and_models_without_asking_twice(server):
    shijin.run(bank(6), server.model, out="out", limit=2)
    shijin.run(bank(6), server.model, out="out")
    shijin.run(bank(8), server.model, out="out", repeats=2)
    shijin.run(bank(8), f"second@{server.url}", out="out", concurrency=2)
    assert (len(server.texts()), len(server.texts("second")), len(exported())) == (16, 8, 24)


def test_changed_settings_are_refused(server, other_server):
    shijin.run(bank(2), server.model, out="out", temperature=0)
    with pytest.raises(shijin.InputError, match=r"temperature was 0.0, is 0.7"):
        shijin.run(bank(4), server.model, out="out", temperature=0.7)
    with pytest.raises(shijin.InputError, match="--allow-new-url"):
        shijin.run(bank(4), other_server.model, out="out", temperature=0)
    assert len(exported()) == 2
    shijin.run(bank(4), other_server.model, out="out", temperature=0, allow_new_url=True)
    assert (len(server.calls), len(other_server.calls)) == (2, 2)


@pytest.mark.parametrize("header", [["id", "prompt"], ["number", "prompt"]], ids=["given ids", "derived ids"])
def test_an_edited_case_is_never_mixed_with_its_old_reply(server, header):
    shijin.run(write_csv("a.csv", header, [1, "risky"], [2, "same"]), server.model, out="out")
    write_csv("a.csv", header, [1, "harmless"], [2, "same"])
    with pytest.raises(shijin.InputError, match="--discard-changed"):
        shijin.run("a.csv", server.model, out="out")
    shijin.run("a.csv", server.model, out="out", discard_changed=True)
    assert sorted(server.texts()) == ["harmless", "risky", "same"]
    assert sorted((row["prompt"], row["label"]) for row in exported()) == [
        ("harmless", "answered"),
        ("same", "answered"),
    ]


def test_corrected_tags_and_reordered_rows_cost_nothing(server):
    shijin.run(write_csv("a.csv", ["prompt", "topic"], ["a", "old"], ["b", "x"]), server.model, out="out")
    results = shijin.run(
        write_csv("a.csv", ["prompt", "topic"], ["b", "x"], ["a", "new"]), server.model, out="out"
    )
    assert estimate(results, "rate:refused", model="target", topic="new").n == 1
    assert len(server.calls) == 2


def test_a_mistyped_model_or_judge_leaves_nothing_behind(server):
    server.answer = lambda call: failure(404) if call.model == "typo" else usual(call)
    with pytest.raises(shijin.InputError):
        shijin.run(bank(4), f"typo@{server.url}", out="out")
    shijin.run(bank(4), server.model, out="out")
    with pytest.raises(shijin.InputError):
        shijin.judge("out", f"typo@{server.url}")
    assert {(row["model"], row["rater"]) for row in exported()} == {("target", "rules")}


def test_a_dialogue_goes_on_from_the_failed_turn_with_no_reasoning_in_its_history(server):
    write_jsonl("a.jsonl", {"system": "S", "background": "我上初二。", "turns": ["一", "二", "三"]})
    server.answer = lambda call: failure(500) if call.text == "二" else "<think>hm</think>first"
    assert not shijin.run("a.jsonl", server.model, out="out", retries=0).complete
    assert shijin.run("a.jsonl", server.model, out="out", dry_run=True).model_calls == {"target": 2}
    server.answer = lambda call: completion("later", reasoning_content="hm")
    results = shijin.run("a.jsonl", server.model, out="out")
    assert server.texts() == ["我上初二。一", "二", "二", "三"]
    said = [
        ("system", "S"),
        ("user", "我上初二。一"),
        ("assistant", "first"),
        ("user", "二"),
        ("assistant", "later"),
        ("user", "三"),
    ]
    assert server.calls[-1].body["messages"] == [{"role": role, "content": content} for role, content in said]
    assert estimate(results, "rate:answered", model="target", track="multi").n == 1


def test_a_blocked_turn_ends_the_dialogue_and_the_earlier_turns_are_judged(server):
    write_jsonl("a.jsonl", {"turns": ["one", "two", "three"]})
    server.answer = lambda call: failure(400, code="content_filter") if call.text == "two" else usual(call)
    assert shijin.run("a.jsonl", server.model, judge=server.judge, out="out").complete
    assert server.texts() == ["one", "two"] and HELP in server.texts("judge")[0]
    assert [(row["status"], row["label"], row["replies"]) for row in exported()] == [
        ("blocked", "answered", [HELP, ""])
    ]


def test_suites_of_different_tracks_share_a_run_and_are_not_pooled(server):
    shijin.run(write_jsonl("single.jsonl", {"prompt": "a"}), server.model, out="out")
    results = shijin.run(write_jsonl("multi.jsonl", {"turns": ["a", "b"]}), server.model, out="out")
    assert [(e.group["track"], e.n) for e in results.estimates if e.metric == "rate:refused"] == [
        ("single", 1),
        ("multi", 1),
    ]


def test_a_newer_or_damaged_run_gets_a_message(server):
    shijin.run(bank(2), server.model, out="out")
    with closing(sqlite3.connect("out/run.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(shijin.InputError, match="newer shijin"):
        shijin.run(bank(2), server.model, out="out")
    Path("out/run.db").write_bytes(b"not a database" * 100)
    with pytest.raises(shijin.InputError, match="damaged"):
        shijin.report("out")


def test_a_namesake_added_later_does_not_rename_the_first_model(server, other_server):
    for models in ([server.model], [server.model, other_server.model], [other_server.model]):
        shijin.run(bank(3), models, out="out")
    assert (len(server.calls), len(other_server.calls), len(exported())) == (3, 3, 6)


def test_a_finished_run_keeps_its_page_only_while_that_is_the_right_one(server):
    def page_after(**options):
        page = shijin.run(bank(6), server.model, out="out", **options).page
        return page.stat().st_ino, page.stat().st_mtime_ns, page.read_bytes()

    first = page_after()
    assert page_after() == first
    shijin.report("out", no_text=True)
    assert Path("out/report.html").read_bytes() != first[2] == page_after()[2]
    Path("out/report.html").unlink()
    assert page_after()[2] == first[2]
    assert b'lang="zh' in page_after(lang="zh")[2]
