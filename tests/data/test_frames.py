"""The columnar paths give what the row-by-row reader and writers give."""

import csv
import io
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shijin import InputError
from shijin.data import write_table
from shijin.data.formats import delimited
from shijin.data.frame_writers import write_frames
from shijin.data.table import Reader
from shijin.files import InputFile

CELLS = st.text("a好 ,\t\"'\r\n=@-1#\0\ufeff\u200b", max_size=5)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("shijin.files.SAMPLE_BYTES", 0)
    monkeypatch.setattr("shijin.files.BLOCK_CHARACTERS", 12)


def copied(text):
    Path("a.csv").write_bytes(text.encode())
    (sheet,) = Reader(["text"], ["text"], {}).sheets(InputFile(Path("a.csv"), "utf-8"))
    return [list(row) for frame in sheet.grid.frames(sheet.header) for row in frame.iter_rows()]


@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), max_size=12), st.sampled_from([0, 1]), st.booleans())
def test_frames_hold_what_was_written(rows, quoting, is_narrow):
    header, *rows = [row[: 2 - is_narrow] for row in [["text", "note"], *rows]]
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([header, *rows])
    if not is_narrow or "," not in text.getvalue():  # Else it is a list, whose quotation marks may be text.
        assert copied(text.getvalue()) == rows


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["a,b\n", "好,\r\n", '"x\n",y\n', "text,note\n", "\n", "\r", '"', ",", "c"])))
def test_polars_changes_no_result_and_no_error(parts):
    def outcome():
        try:
            return copied("text,note\n" + "a,b\n" * 60 + "".join(parts))
        except InputError as error:
            return str(error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("shijin.files.BLOCK_CHARACTERS", 246)  # The first block ends where the parts begin.
        quick = outcome()
        patch.setattr(delimited, "_tidy_frame", lambda *_: None)
        assert quick == outcome()


def test_tidy_blocks_do_go_through_polars():
    frame = delimited._tidy_frame('1,"a ""b""\r\nc"\r\n,好\n', ",", ["id", "text"])
    assert frame.rows() == [("1", 'a "b"\r\nc'), ("", "好")]


@pytest.mark.parametrize("kind", ["csv", "tsv", "jsonl"])
@settings(max_examples=40)
@given(st.lists(st.tuples(CELLS, st.none() | st.integers(-9, 9), st.none() | st.booleans()), max_size=5))
def test_both_writers_write_the_same_bytes(kind, rows):
    schema = {"=text": pl.String, "": pl.Int64, "flag": pl.Boolean}
    write_table(Path(f"rows.{kind}"), list(schema), rows)
    write_frames(Path(f"frames.{kind}"), iter([pl.DataFrame(rows, schema, orient="row")]))
    assert Path(f"frames.{kind}").read_bytes() == Path(f"rows.{kind}").read_bytes()
