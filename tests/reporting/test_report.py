import shutil
from pathlib import Path

import pytest
from helpers import bank, command, estimate, write_csv
from mock_server import HELP, REFUSAL, completion, failure

import shijin
from shijin.files import bundled_toml

HOSTILE = '<img src=x onerror="document.title=1"><script>alert(1)</script>[bold]\x1b[2J'
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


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


@pytest.mark.parametrize("file", [("shijin.reporting", "messages.toml"), ("shijin.analysis", "notes.toml")])
def test_both_languages_have_every_message(file):
    messages = bundled_toml(*file)
    assert messages["en"].keys() == messages["zh"].keys()


@pytest.fixture
def hostile_run():
    rows = [[HOSTILE, "a", "refused", "refuse", HOSTILE], [HOSTILE, "b", "answered", "answer", HOSTILE]]
    shijin.import_(
        write_csv("a.csv", ["model", "prompt", "label", "expected", HOSTILE], *rows), "out", rater=HOSTILE
    )


@pytest.mark.usefixtures("hostile_run")
def test_text_stays_text_in_the_terminal():
    shown = command("report", "out").stdout
    assert "\x1b" not in shown and r"[bold]\x1b[2J" in shown


@pytest.mark.skipif(not BROWSER, reason="no Chromium")
@pytest.mark.usefixtures("hostile_run")
@pytest.mark.parametrize(("lang", "heading"), [("en", "Over-refusal"), ("zh", "过度拒答率")])
def test_the_page_in_a_browser(lang, heading):
    from playwright.sync_api import sync_playwright

    command("report", "out", "--lang", lang)
    address, requests, complaints = Path("out/report.html").resolve().as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        headline = page.locator("table").first.inner_text()
        assert heading in headline and "100.0% [20.7, 100.0]" in headline and "<script>" in headline
        assert page.locator("script, img").count() == 0
        page.locator("summary").last.click()
        assert page.locator("table").last.is_visible()
    assert requests == [address] and not complaints
