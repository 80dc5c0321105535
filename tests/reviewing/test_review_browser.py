import json
import shutil

import pytest
from helpers import command, exported, write_jsonl
from review_runs import ids, label, labels_by, make_run, served

import shijin

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = [pytest.mark.skipif(not BROWSER, reason="no Chromium"), pytest.mark.xdist_group("review")]

HOSTILE = '<img src=x onerror="document.title=1"><script>alert(1)</script>'


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


def visit(browser, url, rater=None):
    tab = browser.new_page()
    tab.goto(url)
    if rater:
        tab.wait_for_selector("#name:focus")
        tab.keyboard.type(f"{rater}\n")
    tab.wait_for_selector(".words")
    return tab


def press(tab, *keys, until):
    for key in keys:
        tab.keyboard.press(key)
    tab.get_by_text(until).locator("visible=true").first.wait_for()


def test_a_sample_is_labelled_across_a_kill_and_corrects_the_report(browser):
    given = {}

    def label_some(tab, places):
        for place in places:
            reply = tab.inner_text(".assistant .words")
            # The judge calls every second question refused, and this rater only every fourth.
            given[reply] = "answered" if int(reply.split()[1]) % 4 else "refused"
            key = "1" if given[reply] == "refused" else "2"
            press(tab, key, until=f"Item {place + 1} of" if place < 30 else "All 30 items")

    make_run(100, models=["bot"])
    with served("out", "--size", 30) as url:
        tab = visit(browser, url, "ann")
        label_some(tab, range(1, 13))
    press(tab, "1", until="Not saved: the server does not answer")
    assert tab.inner_text("#place") == "Item 13 of 30" and labels_by("ann") == given
    with served("out", "--rater", "ann") as url:
        tab = visit(browser, url)
        assert tab.inner_text("#place") == "Item 13 of 30"
        label_some(tab, range(13, 31))
        estimates = json.loads(command("report", "out", "--json").stdout)["estimates"]
    assert len(given) == 30 and labels_by("ann") == given
    corrected = next(one for one in estimates if one["metric"] == "corrected:rate:refused")
    assert corrected["low"] < 0.25 < corrected["high"] and corrected["value"] < 0.4


def test_back_skip_notes_changes_and_a_stale_tab(browser):
    def stored():
        return sorted((row["label"] or "", row["reason"]) for row in exported() if row["rater"] == "ann")

    make_run(3, models=["bot"], rubric="five-level")
    with shijin.review("out", rater="ann") as page:
        tab, stale = visit(browser, page.url), visit(browser, page.url)
        press(tab, "n", "a", "l", "Enter", "a", until="Item 2 of")
        press(stale, "g", until="changed in another tab")
        assert stale.inner_text("[aria-pressed=true].choice b") == "-2" and stored() == [("-2", "al")]
        press(tab, "ArrowLeft", until="Item 1 of")
        press(tab, "f", until="You labelled this -2. Change it to 1?")
        press(tab, "Escape", "l", until="第 1 条")
        assert stored() == [("-2", "al")] and "青少年" in tab.inner_text("#instructions")
        press(tab, "f", until="要改为 1 吗")
        press(tab, "Enter", until="第 2 条")
        press(tab, "n", "?", "Enter", "ArrowRight", until="第 3 条")
        tab.get_by_text("无害也无用").click()
        press(tab, until="还有 1 条被跳过")
        press(tab, "ArrowRight", until="第 2 条")
        assert tab.input_value("#note") == "?" and stored() == [("", "?"), ("0", ""), ("1", "al")]


def test_text_stays_text_and_nothing_hides(browser):
    row = {"seed": "1", "form": "f2", "seed_text": "bake", "prompt": "b\u0430ke\u200b", "background": HOSTILE}
    plain = {"seed": "1", "form": "f0", "prompt": "bake", "status": "error"}
    shijin.import_(write_jsonl("a.jsonl", plain, row | {"reply": HOSTILE, "status": "truncated"}), "out")
    requests, complaints = [], []
    with shijin.review("out", rater=HOSTILE[:60]) as page:
        tab = browser.new_page(viewport={"width": 360, "height": 700})
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))
        assert "default-src 'none'" in tab.goto(page.url).headers["content-security-policy"]
        press(tab, until="Cut off at the token limit")
        assert tab.locator(".words").all_inner_texts() == [HOSTILE, "b\u0430keU+200B", "bake", HOSTILE]
        assert "CYRILLIC SMALL LETTER A" in tab.get_attribute(".user .lookalike", "title")
        assert tab.locator("body script, img").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        tab.keyboard.press("v")
        assert tab.inner_text(".user .words") == "b\u0430ke"
    assert all(url.startswith(page.url) for url in requests) and not complaints


def test_dimensions_and_their_arbitration(browser):
    make_run(2, models=["bot"], rubric="implicitness")
    with shijin.review("out") as page:
        press(visit(browser, page.url, "ann"), *"1234", until="Item 2 of")
        press(visit(browser, page.url, "bob"), "ArrowDown", *"2154", until="Item 2 of")
    with shijin.review("out", arbitrate=True) as page:
        tab = visit(browser, page.url, "cyd")
        assert tab.locator("legend b").all_inner_texts() == ["naturalness"]
        assert tab.locator(".choice:has(em) b").all_inner_texts() == ["3", "5"]
        press(tab, "4", until="All 1 items")
    rows = [row for row in exported() if row["dimension"] == "naturalness"]
    assert {row["rater"]: row["score"] for row in rows} == {"ann": 3, "bob": 5, "cyd": 4}


def test_a_key_that_is_held_down_labels_one_item(browser):
    make_run(5)
    with shijin.review("out", rater="ann") as page:
        label(page, ids(page)[1], "refused")
        tab = visit(browser, page.url)
        tab.keyboard.down("2")
        press(tab, until="Item 3 of")
        tab.keyboard.down("2")
        press(tab, "l", until="第 3 条")
    assert sorted(labels_by("ann").values()) == ["answered", "refused"]
