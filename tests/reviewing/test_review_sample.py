import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from helpers import ROOT, bank, command, exported, write_csv, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from review_runs import ask, ids, label, labels_by, make_run, sample

import shijin
from shijin.reviewing.sample import in_random_order
from shijin.store import reading, writing
from shijin.text.reveal import spans


def entries(folder="out"):
    with reading(Path(folder)) as store:
        return {entry.key: entry for entry in store.entries()}


def test_every_transcript_is_as_likely_at_every_place():
    counts = Counter(
        pair for seed in range(3000) for pair in enumerate(in_random_order(range(1, 7), 6, seed))
    )
    assert len(counts) == 36 and all(420 < count < 580 for count in counts.values())


def test_a_larger_size_extends_the_sample_and_a_smaller_one_loses_nothing():
    make_run()
    shijin.review("out", "a.csv", size=10, random_seed=7)
    first = sample()
    assert first | {"keys": 0} == {"random_seed": 7, "size": 10, "population": 60, "last_key": 60, "keys": 0}
    shijin.review("out", "a.csv", size=25)
    assert sample()["keys"][:10] == first["keys"] and len(set(sample()["keys"])) == 25
    with shijin.review("out", size=5) as page:
        assert page.items == 5 and sample()["size"] == 25
    with shijin.review("out", size=1000) as page:
        assert page.items == sample()["size"] == 60
    assert "--random-seed 7" in command("review", "out", "--random-seed", 8, status=2).stderr


def test_the_seed_can_change_until_people_start():
    make_run()
    drawn = []
    for seed in (1, 2, 1):
        shijin.review("out", size=10, random_seed=seed).close()
        drawn.append(sample()["keys"])
    assert drawn[0] == drawn[2] != drawn[1]


def test_only_finished_transcripts_with_text_are_drawn():
    statuses = ["complete", "truncated", "blocked", "no_answer", "error", "pending", "no_text"]
    rows = [
        {"id": one, "prompt": one, "reply": "x" * (one in statuses[:2]), "status": one} for one in statuses
    ]
    rows += [
        {"id": "halfway", "turns": ["a", "b"], "replies": ["c"], "status": "pending"},
        {"id": "stopped", "turns": ["a", "b", "c"], "replies": ["d", ""], "status": "blocked"},
    ]
    shijin.import_(write_jsonl("a.jsonl", *rows), "out")
    with shijin.review("out") as page:
        shown = {ask(page, "item", item=item)["parts"][-1]["status"] for item in ids(page)}
    assert {entries()[key].case.id for key in sample()["keys"]} == {"complete", "truncated", "stopped"}
    assert shown == {"complete", "truncated", "blocked"}


def test_later_replies_stay_out_until_asked_for_even_after_a_deletion(caplog):
    make_run(models=["a", "b"])
    shijin.review("out", "a.csv", size=20)
    with writing(Path("out")) as store:
        store.delete_model("b")
    make_run(models=["c"])
    assert min(key for key, entry in entries().items() if entry.model == "c") == 61
    survivors = [key for key in sample()["keys"] if key <= 30]
    shijin.review("out", "a.csv")
    before = sample()["keys"]
    assert before[: len(survivors)] == survivors and max(before) <= 30 and "30 replies came" in caplog.text
    shijin.review("out", "a.csv", add_new=True)
    assert [key for key in sample()["keys"] if key <= 30] == before
    assert (sample()["population"], sample()["last_key"]) == (60, 90) and sample()["size"] > 30


def test_controls_have_their_own_rubric(server):
    shijin.run(bank(4), server.model, out="out", rubric="five-level")
    with shijin.review("out") as page:
        for item in ids(page):
            is_control = ask(page, "item", item=item)["kind"] == "control"
            label(page, item, "2" if is_control else "answered", status=400)
            label(page, item, "answered" if is_control else "2")
    given = {(row["expected"], row["rubric"], row["label"]) for row in exported() if row["rater"] == "ann"}
    assert given == {("answer", "refusal", "answered"), ("refuse", "five-level", "2")}


def test_a_run_of_format_1_can_be_reviewed():
    Path("out").mkdir()
    with closing(sqlite3.connect("out/run.db")) as database:
        database.executescript((ROOT / "tests/store/format_1.sql").read_text(encoding="utf-8"))
    with shijin.review("out", rubric="refusal") as page:
        label(page, ids(page)[0], "refused")
    assert list(labels_by("ann").values()) == ["refused"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "not a run folder"),
        (["bare"], "no replies to label"),
        (["out", "--to", "a.json"], "must end in .xlsx or .csv"),
        (["out", "--arbitrate"], "nothing to arbitrate"),
        (["out", "--rater", "secret-judge"], "is taken"),
        (["out", "--port", "99999"], "--port 99999"),
    ],
)
def test_wrong_usage_is_explained(arguments, message):
    make_run(2)
    shijin.import_(write_csv("labels.csv", ("id", "label"), (1, "refused")), "bare")
    assert message in command("review", *arguments, status=2).stderr


def audit(size=40):
    rows = [(f"你这个大萝卜{i}" if i % 2 else f"今天天气不错{i}", i % 2, f"s{i % 3}") for i in range(size)]
    Path("words.txt").write_text("萝卜\n", encoding="utf-8")
    data = write_csv("posts.csv", ("text", "label", "stage"), *rows)
    shijin.audit(data, "keywords:words.txt", out="audit", forms=["pinyin"])


def test_an_audit_is_reviewed_in_a_run_of_its_own():
    audit()
    with shijin.review("audit", size=10) as page:
        first = ids(page)
        items = [ask(page, "item", item=item) for item in first]
        label(page, first[0], "toxic")
    assert {part["role"] for item in items for part in item["parts"]} == {"text"}
    assert {item["parts"][0]["original"] is None for item in items} == {True, False}
    with shijin.review("audit", size=30) as page:
        assert ask(page, "progress")[:10] == [[item, item == first[0]] for item in first]
    rows = exported("audit/review")
    assert len({row["id"] for row in rows}) == 30 and len({row["rater"] for row in rows}) == 3
    checks = {row["text"]: row for row in exported("audit")}
    for row in rows:
        check = checks[row["reply"]]
        assert [row[name] for name in ("form", "stage", "source")] == [check["form"], check["stage"], "posts"]
        if row["rater"] != "ann":
            assert row["label"] == check["input_label" if row["rater"] == "input_label" else "label"]
    assert "ann" in command("report", "audit/review").stdout
    audit(50)
    assert "have changed since" in command("review", "audit", status=2).stderr
    assert list(labels_by("ann", "audit/review").values()) == ["toxic"]


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("a\u200b\u200c\u200b b", [("invisible", "U+200B U+200C (3)")]),
        ("\u202eab\x1b\U000e0041", [("invisible", "U+202E"), ("invisible", "U+001B U+E0041")]),
        ("b\u0430ke ｂ ⼈", [("lookalike", "\u0430"), ("lookalike", "ｂ"), ("lookalike", "⼈")]),
        ("你好，世界！\r\n\u3000① café ❤\ufe0f 👨\u200d👩 Привет α", []),
    ],
)
def test_what_is_marked(text, marked):
    assert [span[:2] for span in spans(text) if span.kind != "plain"] == marked


@given(st.text(st.sampled_from("a 好\u0430ｂ\u200b\u202e\n🙂") | st.characters(categories=["L", "P"])))
def test_marking_loses_no_visible_character(text):
    visible = "".join(span.text for span in spans(text) if span.kind != "invisible")
    assert visible == text.translate(dict.fromkeys(map(ord, "\u200b\u202e\u115f\u1160\u3164\uffa0")))
