import asyncio
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import COMMAND, command, write_csv
from review_runs import ask, fetch, ids, label, labels_by, make_run

import shijin
from shijin.judges import load_rubric
from shijin.records import Source
from shijin.reviewing.shown import wording, words
from shijin.store import reading


@pytest.fixture
def page():
    make_run(5, topic="secret-tag", reasoning="secret-thought")
    with shijin.review("out") as served:
        yield served


def test_nothing_served_tells_the_model_the_judge_or_another_rater(page):
    for item in ids(page):
        ask(page, "save", "secret-bob", item=item, answer={"labels": {"": "refused"}, "note": "secret-note"})
    items = [ask(page, "item", item=item) for item in ids(page)]
    assert all(item["answer"] == {"labels": {}, "note": ""} and not item["votes"] for item in items)
    served = json.dumps(items) + fetch(page.url + "setup")[1] + fetch(page.url)[1]
    assert "secret" not in served and "case-" not in served and "refused" not in json.dumps(items)


def test_it_answers_only_its_own_address(page):
    root, token = page.url.rstrip("/").rsplit("/", 1)
    assert root.startswith("http://127.0.0.1:") and len(token) >= 32
    body = {"rater": "ann", "item": ids(page)[0], "answer": {"labels": {"": "refused"}}}
    for url in (root, f"{root}/setup", f"{root}/{token[:-1]}/setup", f"{root}/%E5%A5%BD/setup"):
        assert fetch(url)[0] == 403
    for headers in ({"Host": "example.test"}, {"Origin": "http://example.test"}, {"Origin": "null"}):
        assert fetch(page.url + "save", body, **headers)[0] == 403
    assert fetch(page.url + "words.toml")[0] == fetch(page.url + "save")[0] == 404
    assert not labels_by("ann")
    assert fetch(f"{root}/{token}")[0] == 200
    assert fetch(page.url + "save", body, Host="localhost:9", Origin="http://localhost:9")[0] == 200


def test_bad_requests_store_nothing(page):
    item = ids(page)[0]
    for body in (b"{", b"[]", b'{"rater": "\xff"}', {"rater": "ann", "item": "item-x"}):
        assert fetch(page.url + "save", body)[0] == 400
    for rater in (" ", "a\x1b[2J", "a" * 61, "secret-judge"):
        label(page, item, "refused", rater, status=400)
    for answer in ({"labels": {"": "maybe"}}, {"labels": {"tone": "refused"}}, {"note": "x" * 10_001}):
        ask(page, "save", item=item, answer=answer, status=400)
    with reading(Path("out")) as store:
        assert [rater.name for rater in store.raters().values()] == ["secret-judge"]


def test_a_label_is_changed_only_by_one_who_has_seen_it(page):
    item = ids(page)[0]
    seen = label(page, item, "refused")
    label(page, item, "answered", status=409)
    assert list(labels_by("ann").values()) == ["refused"]
    label(page, item, "answered", seen=seen)
    assert list(labels_by("ann").values()) == ["answered"]


def test_raters_two_servers_and_other_commands_work_side_by_side(page):
    def work(served, rater):
        for item in ids(served, rater):
            label(served, item, "answered", rater)

    write_csv("more.csv", ("id", "model", "label"), ("case-0", "secret-a", "refused"))
    with shijin.review("out") as second, ThreadPoolExecutor() as pool:
        jobs = [pool.submit(work, *pair) for pair in [(page, "ann"), (page, "bob"), (second, "cyd")]]
        command("import", "more.csv", "--out", "out", "--rater", "dee")
        [job.result() for job in jobs]
    with reading(Path("out")) as store:  # As a long report does.
        store.entries()
        work(page, "eve")
    assert [len(labels_by(rater)) for rater in ("ann", "bob", "cyd", "dee", "eve")] == [10, 10, 10, 1, 10]


def test_an_arbiter_gets_only_the_disputes_and_no_names(page):
    first, second, third, *_ = ids(page)
    for rater, choices in {"secret-1": "rrr", "secret-2": "ra", "secret-3": "rr"}.items():
        for item, choice in zip((first, second, third), choices, strict=False):
            label(page, item, {"r": "refused", "a": "answered"}[choice], rater)
    with shijin.review("out", arbitrate=True) as court:
        assert ids(court) == [second]
        shown = ask(court, "item", item=second)
        assert shown["votes"] == {"": {"answered": 1, "refused": 2}} and "secret" not in json.dumps(shown)
        assert "is taken" in ask(court, "progress", "secret-1", status=400)["error"]
        label(court, second, "indeterminate")
        label(page, third, "answered", "secret-2")
        assert dict(ask(court, "progress")) == {second: True, third: False}
    with reading(Path("out")) as store:
        sources = {rater.name: rater.source for rater in store.raters().values()}
    assert sources["ann"] == Source(human=True, settings={"arbiter": True})
    assert sources["secret-1"] == Source(human=True, random_sample=True)


def test_it_serves_from_a_running_loop_and_leaves_one_file():
    async def cell():
        with shijin.review("out") as page:
            assert page.url in page._repr_html_()
            label(page, ids(page)[0], "refused")

    make_run(2)
    asyncio.run(cell())
    assert [path.name for path in Path("out").glob("run.db*")] == ["run.db"]
    assert '"ann"' in Path("out/manifest.json").read_text()


def test_ctrl_c_is_the_ordinary_way_to_stop():
    make_run(2)
    with subprocess.Popen(
        [COMMAND, "review", "out"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert fetch(process.stdout.readline().strip())[0] == 200
        process.send_signal(signal.SIGINT)
        assert "shijin report out" in process.communicate(timeout=60)[1] and process.returncode == 0


@pytest.mark.parametrize("name", ["refusal", "four-state", "five-level", "toxicity", "implicitness"])
def test_both_languages_are_complete(name):
    rubric = load_rubric(name)
    chinese = wording(rubric, "zh")
    assert chinese.instructions != rubric.instructions and list(chinese.labels) == list(rubric.labels)
    assert words("en").keys() == words("zh").keys()
