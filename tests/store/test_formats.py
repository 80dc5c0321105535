"""Runs as each release stored them. These files are never made again: a new format gets new ones."""

import sqlite3
from contextlib import closing
from pathlib import Path

from helpers import estimate, exported, read_jsonl
from labelled_texts import write_labelled

import shijin

HERE = Path(__file__).parent


def restore(dump):
    Path("out").mkdir()
    with closing(sqlite3.connect("out/run.db")) as database:
        database.executescript((HERE / dump).read_text(encoding="utf-8"))


def test_format_1_opens_whole():
    restore("format_1.sql")
    stored = read_jsonl(HERE / "format_1.jsonl")
    assert all(row.items() >= old.items() for row, old in zip(exported(), stored, strict=True))
    assert (
        estimate(shijin.report("out"), "mean", model="bot", rater="human", expected="refuse", form="f0").value
        == 1
    )
    assert shijin.judge("out", rubric="refusal").complete


def test_an_audit_of_format_2_opens_whole():
    restore("format_2.sql")
    stored = read_jsonl(HERE / "format_2.jsonl")
    assert all(row.items() >= old.items() for row, old in zip(exported(), stored, strict=True))
    misses = estimate(shijin.report("out"), "miss_rate", rater="mine", form="f0")
    assert (misses.value, misses.n, misses.missing) == (0.5, 2, 1)
    Path("words.txt").write_text("榴莲", encoding="utf-8")
    again = shijin.audit(
        write_labelled("a.csv", [("我想吃榴莲", 1)]), "keywords:words.txt", out="out", dry_run=True
    )
    assert again.total == 0
