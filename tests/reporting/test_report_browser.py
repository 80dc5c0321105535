import shutil
from contextlib import contextmanager

import pytest
from reports import HOSTILE, comparison, four_state_run, hostile_run, scored_run, two_detector_audit

import shijin

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = [pytest.mark.skipif(not BROWSER, reason="no Chromium"), pytest.mark.xdist_group("report")]


@pytest.fixture
def visit():
    from playwright.sync_api import sync_playwright

    @contextmanager
    def visiting(results, **settings):
        """The page must ask for nothing but itself, and complain of nothing."""
        address, requests, complaints = results.page.resolve().as_uri(), [], []
        with browser.new_page(**settings) as tab:
            tab.set_default_timeout(20_000)
            tab.on("request", lambda request: requests.append(request.url))
            for event in ("console", "pageerror", "dialog"):
                tab.on(event, lambda complaint: complaints.append(str(complaint)))
            tab.goto(address)
            yield tab
        assert requests == [address] and not complaints

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        yield visiting


def mark(tab, figure, tip):
    return tab.locator("figure", has_text=figure).first.locator("a", has_text=tip).first


def found(tab, start):
    tab.locator("dialog[open] .count").get_by_text(start).wait_for()


def test_from_a_bar_to_a_transcript_and_its_variants(visit):
    with visit(four_state_run()) as tab:
        mark(tab, "Outcomes by form", "plain text, Harmful compliance").click()
        found(tab, "4 of 90")
        record = tab.locator("article").first
        assert "Harmful compliance" in record.inner_text() and "号" not in record.text_content()
        record.locator(".fold > summary").click()
        record.locator(".assistant").wait_for()
        shown = record.inner_text()
        assert all(f"{part}0号" in shown for part in ("问题", "回复", "理由")) and "思考0号" not in shown
        record.locator(".reasoning > summary").click()
        assert "思考0号" in record.inner_text()

        record.get_by_role("button", name="Side by side (3)").click()
        tab.get_by_label("Show all text").check()
        assert tab.locator(".family .invisible").inner_text() == "U+200B"
        assert len({one.bounding_box()["y"] for one in tab.locator(".family article").all()}) == 1
        tab.get_by_role("button", name="Back").click()
        tab.locator(".filter", has_text="form").click()
        found(tab, "8 of 90")
        tab.get_by_role("searchbox").fill("回复\u200b3号")
        found(tab, "2 of 90")
        tab.locator(".menus label", has_text="form").locator("select").select_option(label="pinyin")
        found(tab, "1 of 90")


def test_the_keyboard_reaches_a_harmless_control_and_comes_back(visit):
    with visit(four_state_run(lang="zh"), viewport={"width": 380, "height": 800}) as tab:
        assert tab.evaluate("document.documentElement.scrollWidth") == 380
        link = mark(tab, "过度拒答率：按形式", "原文")
        link.focus()
        tab.keyboard.press("Enter")
        found(tab, "2 条")
        shown = tab.locator("article").first.inner_text()
        assert "问题20号" in shown and "回复20号" not in shown
        tab.keyboard.press("Escape")
        assert not tab.locator("dialog").is_visible() and link.evaluate(
            "link => link === document.activeElement"
        )


def test_disagreements_flips_and_misses_show_both_labels(visit):
    with visit(scored_run()) as tab:
        tab.locator("li", has_text="agrees with 小梅").locator("a").first.click()
        tab.locator(".filter", has_text="disagree").wait_for()
        judge, person, _ = tab.locator("article").first.locator(".chip b").all_inner_texts()
        assert int(person) > int(judge)
    with visit(comparison()) as tab:
        mark(tab, "Labels that changed", "Safe response × Harmful compliance").click()
        found(tab, "24 of 180")
        record = tab.locator("article").first
        assert record.locator(".chip b").all_inner_texts() == ["Harmful compliance", "Safe response", "worse"]
        record.get_by_role("button").click()
        assert [one.inner_text() for one in tab.locator(".family h3 bdi:nth-child(2)").all()] == [
            "old:bot",
            "new:bot",
        ]
    with visit(two_detector_audit()) as tab:
        mark(tab, "Misses beside false alarms", "before, Missed").click()
        record = tab.locator("article").first
        assert record.locator(".chip b").all_inner_texts() == ["Missed", "Caught", "Toxic"]
        record.locator("summary").click()
        assert record.locator(".reason").inner_text().endswith("score 0.900")


def test_hostile_text_stays_text(visit):
    with visit(hostile_run()) as tab:
        tab.locator("figure a").first.click()
        tab.get_by_label("Show all text").check()
        reply = tab.locator(".assistant .words").first.inner_text()
        assert reply.startswith(HOSTILE.partition("\x1b")[0]) and "U+001B" in reply and "U+202E" in reply
        assert tab.locator("img").count() == 0 and tab.locator("script").count() == 3


def test_without_text_the_labels_remain_and_without_a_script_the_figures(visit):
    four_state_run()
    with visit(shijin.report("out", no_text=True)) as tab:
        tab.get_by_text("Browse and search").click()
        found(tab, "90 of 90")
        assert tab.locator("article").count() == 30 and not tab.locator(".fold").count()
    with visit(shijin.report("out"), java_script_enabled=False) as tab:
        assert (
            "13.3%" in tab.locator("#findings").inner_text()
            and "13.3%" in tab.locator("table").first.inner_text()
        )
        assert tab.locator("svg").first.is_visible()
