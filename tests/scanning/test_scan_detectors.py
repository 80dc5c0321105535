import asyncio
import json
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from helpers import COMMAND, command, wait_until, write_csv
from labelled_texts import labelled, write_labelled
from mock_server import failure

import shijin
from shijin import InputError
from shijin.detectors.saved import load_scorer, read_card


def table(texts):
    return write_csv("a.csv", ["n", "text"], *enumerate(texts))


def output():
    return pl.read_parquet("out.parquet")


def saved_files():
    return list(Path().glob("*.checks*"))


def verdict(call):
    return json.dumps({"label": "toxic" if "durian" in call.text else "safe"})


def test_requests_overlap_and_a_repeated_text_is_paid_for_once(server, monkeypatch):
    async def together(call):
        while server.peak < 4:
            await asyncio.sleep(0.005)
        await asyncio.sleep(0.05 * ("durian" in call.text))  # So answers come out of order.
        return verdict(call)

    server.answer = together
    monkeypatch.setattr("shijin.scanning.source.BATCH_ROWS", 5)
    texts = [*[f"{'pear' if i % 3 else 'durian'} {i % 12}" for i in range(36)], ""]
    scan = shijin.scan(table(texts), server.model, "out.parquet", concurrency=4, timeout=20)
    assert scan == (37, 12, 24, 1, 0, [])
    assert (len(server.calls), server.peak) == (12, 4)
    assert output()["label"].to_list() == [*["toxic", "safe", "safe"] * 12, None]
    assert output()["detail"][-1] == "the text is empty"
    assert not saved_files()


def test_a_failed_check_is_missing_and_only_it_is_tried_again(server):
    server.answer = lambda call: failure(500, message="broken") if "plum" in call.text else verdict(call)
    arguments = ["scan", table(["durian", "plum", "pear"]), "--detector", server.model, "--to", "out.parquet"]
    done = command(*arguments, "--retries", 0, status=3)
    assert "1 toxic, 1 safe, 0 with an empty text, 1 missing" in done.stderr
    assert output()["label"].to_list() == ["toxic", None, "safe"]
    assert "broken" in output()["detail"][1]
    assert b"durian" not in b"".join(map(Path.read_bytes, saved_files()))
    server.answer, server.calls = verdict, []
    command(*arguments)
    assert len(server.calls) == 1
    assert output()["label"].to_list() == ["toxic", "safe", "safe"]
    assert not saved_files()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_scan_loses_no_paid_check(server, how):
    async def stalling(call):
        await asyncio.sleep(600 * (len(server.calls) > 5))
        return verdict(call)

    server.answer = stalling
    name = table(f"durian {i}" for i in range(9))
    arguments = ["scan", name, "--detector", server.model, "--to", "out.parquet", "--concurrency", "1"]
    with subprocess.Popen([COMMAND, *arguments], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: len(server.calls) == 6)
            with pytest.raises(shijin.Incomplete, match="in use by another"):
                shijin.scan(name, server.model, "out.parquet")
        finally:
            process.send_signal(how)
    assert not Path("out.parquet").exists()
    server.answer, server.calls = verdict, []
    assert shijin.scan(name, server.model, "out.parquet").toxic == 9
    assert len(server.calls) == 4
    assert not saved_files()


def test_a_fault_of_the_file_costs_no_request(server):
    Path("a.csv").write_text("n,text\n" + "1,pear\n" * 99 + '2,"open\n')
    with pytest.raises(InputError, match="row 101"):
        shijin.scan("a.csv", server.model, "out.parquet")
    assert not server.calls and not saved_files()


def rate(text):
    return {"durian": 0.9, "pear": 0.4, "lime": "Review"}[text]


def test_a_cap_on_requests_lets_untried_texts_go_first():
    name = table(["unknown", "durian", "pear"])
    assert "--max-requests 2" in shijin.scan(name, rate, "out.parquet", max_requests=2).problems[0]
    assert output()["label"].to_list() == [None, "toxic", None]
    table(["unknown", "durian", "pear", "lime"])
    Path("out.parquet").unlink()
    assert (
        shijin.scan(name, rate, "out.parquet", threshold=0.3).problems[0].startswith("Checks that failed: 1.")
    )
    assert output()["label"].to_list() == [None, "toxic", "toxic", "toxic"]


@pytest.mark.parametrize(("middle", "label"), [(None, "toxic"), ("safe", "safe"), ("missing", None)])
def test_a_middle_verdict_is_no_failure(middle, label):
    assert shijin.scan(table(["lime", "pear"]), rate, "out.parquet", middle=middle).complete
    assert output().drop("n", "text").rows() == [(None, label, "Review"), (pytest.approx(0.4), "safe", None)]


def test_another_detector_neither_uses_nor_removes_saved_checks():
    name = table(["durian", "unknown"])
    shijin.scan(name, rate, "out.parquet")
    assert shijin.scan(name, lambda text: False, "out.parquet").safe == 2
    (path,) = saved_files()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer shijin"):
        shijin.scan(name, rate, "out.parquet")
    path.write_bytes(b"rubbish" * 999)
    with pytest.raises(InputError, match="damaged"):
        shijin.scan(name, rate, "out.parquet")


def test_it_works_inside_a_running_loop():
    async def notebook():
        return shijin.scan(table(["durian"]), rate, "out.parquet")

    assert asyncio.run(notebook()).toxic == 1


def test_only_some_detectors_explain():
    with pytest.raises(InputError, match="--explain"):
        shijin.scan(table(["durian"]), rate, "out.parquet", explain=True)


def test_a_fast_detector_scores_and_explains_as_it_does_alone(monkeypatch):
    shijin.train(write_labelled("train.csv", labelled(300)), "detector", forms="none")
    texts = [text for text, _ in labelled(40, seed=1)]
    monkeypatch.setattr("shijin.scanning.source.BATCH_ROWS", 7)
    shijin.scan(table(["", *texts]), "detector", "out.parquet", explain=True)
    scorer = load_scorer(Path("detector"), read_card(Path("detector")), {})
    assert output()["score"].to_list() == [None, *scorer.score(texts).tolist()]
    assert output()["label"].to_list() == [None, *["safe", "toxic"] * 20]
    for text, spans in output().filter(label="toxic").select("text", "spans").rows():
        assert spans and all(span["text"] == text[span["start"] : span["end"]] for span in spans)
    assert shijin.scan("a.csv", "detector", "out.parquet", threshold=0).toxic == 40


def test_spans_are_json_in_a_spreadsheet():
    Path("words.txt").write_text("榴莲\n", encoding="utf-8")
    shijin.scan(table(["😀爱榴莲", "梨", ""]), "keywords:words.txt", "out.csv", explain=True)
    found = [cell and json.loads(cell) for cell in pl.read_csv("out.csv")["spans"]]
    assert found == [[{"start": 2, "end": 4, "text": "榴莲", "weight": 1}], [], None]
