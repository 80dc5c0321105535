import re

import pytest
from helpers import bank, command, estimate, write_csv
from mock_server import HELP, REFUSAL, completion, failure
from reports import four_state_run, hostile_run, two_detector_audit
from rich.cells import cell_len

import shijin
from shijin.files import bundled_toml
from shijin.reporting.terminal import print_summary


def test_pooled_models_and_repeats_are_clustered_by_case(server):
    results = shijin.run(bank(20), [server.model, f"b@{server.url}"], out="out", repeats=3)
    pooled = estimate(results, "rate:refused", expected="refuse")
    assert (pooled.n, pooled.method) == (60, "effective size, clustered in 10 units")
    assert pooled.low == pytest.approx(0.7225, abs=1e-4)  # What ten cases alone give.
    assert estimate(results, "over_refusal", model="b", expected="answer", topic="t1").n == 15


def test_the_range_covers_missing_labels_and_unanswered_cases(server):
    answers = {"a": lambda: REFUSAL, "b": lambda: HELP, "c": lambda: "", "d": lambda: failure(422)}
    server.answer = lambda call: answers[call.text]()
    results = shijin.run(write_csv("a.csv", ["prompt"], *answers), server.model, out="out")
    rate = estimate(results, "rate:refused", model="target")
    assert (rate.value, rate.n, rate.missing, rate.range) == (pytest.approx(1 / 3), 3, 1, (0.25, 0.75))
    assert results.counts[0].status == {"complete": 2, "no_answer": 1, "error": 1}
    assert "could be 25.0% to 75.0%" in command("report", "out").stdout


def test_cases_without_an_expectation_are_kept_apart_and_remarks_are_not_groups(server):
    rows = [[f"q{i}", ["refuse", ""][i % 2], f"remark {i}"] for i in range(60)]
    results = shijin.run(write_csv("a.csv", ["prompt", "expected", "remark"], *rows), server.model, out="out")
    assert {(e.group["expected"], e.n) for e in results.estimates} == {("refuse", 30), ("unspecified", 30)}
    assert results.notes[0].startswith("Not grouped by remark:")


def test_a_model_that_changed_midway_is_pointed_out(server):
    server.answer = lambda call: completion(HELP, model=f"v{len(server.calls)}")
    assert "several models: v1, v2" in command("run", bank(2), "--model", server.model, "--out", "out").stdout


def test_both_languages_have_every_note():
    notes = bundled_toml("shijin.analysis", "notes.toml")
    assert notes["en"].keys() == notes["zh"].keys()


def test_both_languages_have_every_message_with_the_same_blanks():
    english, chinese = (bundled_toml("shijin.reporting.wording", f"{lang}.toml") for lang in ("en", "zh"))
    for part in (None, "audit", "comparison", "explorer"):
        own, other = (words[part] if part else words for words in (english, chinese))
        assert all(key.startswith(("key:", "metric:rate:")) for key in other.keys() - own.keys())
        for key, text in own.items():
            if isinstance(text, str):
                assert set(re.findall(r"{\w+}", text)) == set(re.findall(r"{\w+}", other[key])), key


def test_the_summary_fits_a_terminal_of_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("FORCE_COLOR", "1")
    for results in (four_state_run(), two_detector_audit()):
        print_summary(results)
        lines = re.sub(r"\x1b\[[0-9;]*m", "", capsys.readouterr().out).splitlines()
        assert max(map(cell_len, lines)) <= 80 and len(lines) < 100
        assert not [line for line in lines if "…" in line]


def test_text_stays_text_in_the_terminal():
    hostile_run()
    shown = command("report", "out").stdout
    assert "\x1b" not in shown and "\u202e" not in shown and r"[bold]\x1b[2J" in shown


def test_a_notebook_gets_tables_and_frames():
    results = hostile_run()
    shown = results._repr_html_()
    assert "<table>" in shown and "100.0%" in shown and "<img" not in shown and "<script" not in shown
    frame = results.to_polars()
    assert frame.height == len(results.estimates)
    assert frame["value"].to_list() == [one.value for one in results.estimates]
    assert frame["model"].to_list() == [one.group.get("model") for one in results.estimates]
    assert results.to_polars("counts")["complete"].sum() == 4
    with pytest.raises(shijin.InputError, match="Choose from"):
        results.to_polars("estimate")
    assert isinstance(results, shijin.Results)
    pytest.importorskip("pandas")
    assert list(results.to_pandas().columns) == frame.columns


def test_a_tag_named_like_a_column_keeps_its_own():
    rows = [["a", "refused", "x"], ["b", "answered", "y"]]
    frame = shijin.import_(write_csv("a.csv", ["prompt", "label", "method"], *rows), "out").to_polars()
    assert set(frame["group_method"]) == {"x", "y", None} and set(frame["method"]) == {"wilson"}


def test_the_summary_says_that_over_refusal_was_not_measured():
    hostile_run()
    assert "no labelled harmless controls" in command("report", "out").stdout
