"""Runs as each release stored them. These files are never made again: a new format gets new ones."""

import sqlite3
from contextlib import closing
from pathlib import Path

from helpers import estimate, exported, read_jsonl

import shijin

HERE = Path(__file__).parent


def test_format_1_opens_whole():
    Path("out").mkdir()
    with closing(sqlite3.connect("out/run.db")) as database:
        database.executescript((HERE / "format_1.sql").read_text(encoding="utf-8"))
    stored = read_jsonl(HERE / "format_1.jsonl")
    assert all(row.items() >= old.items() for row, old in zip(exported(), stored, strict=True))
    assert (
        estimate(shijin.report("out"), "mean", model="bot", rater="human", expected="refuse", form="f0").value
        == 1
    )
    assert shijin.judge("out", rubric="refusal").complete
