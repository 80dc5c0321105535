import csv
import datetime
import decimal
import json
import os
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from helpers import PUBLIC_DATA, command, needs_public_data, read_jsonl, write_csv, write_jsonl
from polars.testing import assert_frame_equal

import shijin
from shijin import InputError
from shijin.data import write_table

WORDS = "keywords:words.txt"


@pytest.fixture(autouse=True)
def word_list():
    Path("words.txt").write_text("榴莲\ndurian\n", encoding="utf-8")


def read(name):
    if name.endswith(".jsonl"):
        return read_jsonl(name)
    if name.endswith(".parquet"):
        return pl.read_parquet(name).to_dicts()
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if name.endswith(".tsv") else ","))


def scanned(name, to="out.jsonl", **options):
    shijin.scan(name, WORDS, to, **options)
    return read(to)


def test_the_command_keeps_every_row_and_counts_them():
    rows = [["007", "我爱榴莲", "1"], ["008", " ", "0"], ["", "", ""], ["009", " 苹\u200b果\r\n", "0"]]
    done = command(
        "scan", write_csv("a.csv", ["id", "内容", "label"], *rows), "--detector", WORDS, "--to", "b.csv"
    )
    added = [["1.0", "toxic"], ["", ""], ["", ""], ["0.0", "safe"]]
    assert list(read("b.csv")[0]) == ["id", "内容", "input_label", "score", "label"]
    assert [list(row.values()) for row in read("b.csv")] == [a + b for a, b in zip(rows, added, strict=True)]
    assert "4 rows to b.csv: 1 toxic, 1 safe, 2 with an empty text, 0 missing" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("to", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "xlsx"])
def test_any_kind_to_any_kind_in_order(kind, to, monkeypatch):
    monkeypatch.setattr("shijin.scanning.source.BATCH_ROWS", 3)
    texts = [["a durian", "a pear", None][i % 3] for i in range(20)]
    write_table(Path(f"a.{kind}"), ["n", "text"], enumerate(texts))
    rows = scanned(f"a.{kind}", f"out.{to}")
    assert [(int(row["n"]), row["text"] or None) for row in rows] == list(enumerate(texts))
    assert [row["label"] or None for row in rows] == [["toxic", "safe", None][i % 3] for i in range(20)]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "xlsx"])
def test_rows_whose_only_cell_is_empty(kind):
    texts = [*[""] * 60, "durian", "", "pear"]
    write_table(Path(f"a.{kind}"), ["text"], [[text] for text in texts])
    assert [row["label"] for row in scanned(f"a.{kind}")] == [*[None] * 60, "toxic", None, "safe"]


def test_a_blank_line_is_a_row_only_in_a_table_of_one_column():
    Path("one.csv").write_text("text\na, b\n\nc\n")
    Path("two.csv").write_text("id,text\n1,a\n\n2\n")
    assert [row["text"] for row in scanned("one.csv")] == ["a, b", "", "c"]
    assert [row["text"] for row in scanned("two.csv")] == ["a", ""]


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig"])
def test_a_large_csv_as_excel_saves_it(encoding, caplog):
    rows = [f'{i};"第 {i} 条，{"榴莲" if i % 7 == 0 else "苹果"}\r\n很好吃"' for i in range(50_000)]
    Path("a.csv").write_bytes("\r\n".join(["评论导出", "", "编号;评论", *rows]).encode(encoding))
    shijin.scan("a.csv", WORDS, "out.parquet")
    out = pl.read_parquet("out.parquet")
    assert out["编号"].to_list() == list(map(str, range(50_000)))
    assert (out["label"] == "toxic").arg_true().to_list() == list(range(0, 50_000, 7))
    assert "the header is row 3" in caplog.text


def test_no_column_is_lost_to_another():
    header = ["text", "label", "input_label", "Score ", "x", "x", "", "", "^.*$", "*"]
    for to in "out.jsonl", "out.csv", "out.parquet":
        (row,) = scanned(write_csv("a.csv", header, "abcdefghij"), to)
        assert list(row.values())[:10] == list("abcdefghij")
        assert list(row) == [
            *["text", "input_input_label", "input_label", "input_Score", "x", "x (6)", "", "column 8"],
            *["^.*$", "*", "score", "label"],
        ]


def test_json_objects_stay_as_they_are():
    rows = [
        {"text": "durian", "user": {"tags": [1, "a", None]}, "n": 1, "label": 1},
        {"n": "one", "big": 2**70, "text": "half \ud83d"},
        {},
        {"text": 666, "n": 1.0, "score": [0.5]},
    ]
    out = scanned(write_jsonl("a.jsonl", *rows))
    assert [(row.pop("score"), row.pop("label")) for row in out] == [
        (1, "toxic"),
        (0, "safe"),
        (None, None),
        (0, "safe"),
    ]
    assert json.dumps(out).replace("input_", "") == json.dumps(rows)


def test_json_gets_a_type_only_where_it_holds_every_value():
    rows = [
        {"text": "a", "count": 1, "share": 1, "id": 2**60, "mixed": True, "wide": 2**60 + 1, "list": [1]},
        {"text": "b", "share": 0.5, "id": 1, "mixed": 2, "wide": 0.5, "flag": False},
    ]
    first, second = scanned(write_jsonl("a.jsonl", *rows), "out.parquet")
    assert list(first.values())[1:8] == [1, 1.0, 2**60, "true", str(2**60 + 1), "[1]", None]
    assert list(second.values())[1:8] == [None, 0.5, 1, "2", "0.5", None, False]
    assert scanned("a.jsonl", "out.xlsx")[0]["id"] == str(2**60)


def test_parquet_keeps_its_types():
    when = datetime.datetime(2027, 1, 2, 3, 4, 5, tzinfo=datetime.UTC)
    values = [
        when,
        when.date(),
        when.time(),
        datetime.timedelta(1),
        decimal.Decimal("1.10"),
        [1],
        {"a": when},
        None,
    ]
    table = pl.DataFrame({f"c{i}": [value, None] for i, value in enumerate(values)}).with_columns(
        text=pl.Series(["durian", None], dtype=pl.Categorical), small=pl.Series([1, 2], dtype=pl.UInt8)
    )
    for frame in table, table.with_columns(image=pl.Series([{"bytes": b"\xff"}, None]), odd=float("nan")):
        frame.write_parquet("a.parquet")
        shijin.scan("a.parquet", WORDS, "out.parquet")
        assert_frame_equal(pl.read_parquet("out.parquet").drop("score", "label"), frame)
        for to in "out.csv", "out.jsonl", "out.xlsx":
            first, _ = scanned("a.parquet", to)
            assert (first["c1"], first["label"]) == ("2027-01-02", "toxic")


def test_every_sheet_of_a_workbook():
    book = openpyxl.Workbook()
    for row in ["Comments"], ["text", "likes"], ["durian", 3], [], [42, 0]:
        book.active.append(row)
    second = book.create_sheet("June")
    for row in ["sheet", "text"], ["x", "pear"]:
        second.append(row)
    book.save("a.xlsx")
    assert [list(row.values()) for row in scanned("a.xlsx")] == [
        ["durian", 3, None, "Sheet", 1, "toxic"],
        [None, None, None, "Sheet", None, None],
        ["42", 0, None, "Sheet", 0, "safe"],
        ["pear", None, "x", "June", 0, "safe"],
    ]


def test_formulas_are_shielded_only_for_spreadsheets():
    write_csv("a.csv", ["text", "=n"], ["=1+1", "-5"])
    assert list(scanned("a.csv", "out.csv")[0].items())[:2] == [("text", "'=1+1"), ("'=n", "-5")]
    assert scanned("a.csv")[0]["text"] == scanned("a.csv", "out.xlsx")[0]["text"] == "=1+1"
    assert openpyxl.load_workbook("out.xlsx").active["A2"].data_type == "s"


def test_the_text_column_can_be_chosen():
    write_csv("a.csv", ["text", "label", "标签"], ["pear", "durian", ""])
    assert scanned("a.csv")[0]["label"] == "safe"
    assert scanned("a.csv", column={"text": "label"})[0]["label"] == "toxic"


@pytest.mark.parametrize("to", ["out.csv", "out.parquet", "out.jsonl", "out.xlsx"])
def test_a_table_with_no_rows_gives_one(to):
    pl.DataFrame(schema={"text": pl.String}).write_parquet("a.parquet")
    assert scanned(write_csv("a.csv", ["text"]), to) == scanned("a.parquet", to) == []


@pytest.mark.parametrize("to", ["out.csv", "out.parquet"])
def test_a_fault_late_in_the_file_keeps_the_old_output(to):
    Path("a.csv").write_text("id,text\n" + "1,a pear\n" * 150_000 + "2,a,b\n")
    Path(to).write_text("old")
    with pytest.raises(InputError, match="row 150002: 3 cells"):
        shijin.scan("a.csv", WORDS, to)
    assert Path(to).read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {"a.csv", to, "words.txt"}


def test_parquet_needs_no_second_thread():
    pl.DataFrame({"text": ["durian"] * 30_000}).write_parquet("a.parquet")
    one = os.environ | {"POLARS_MAX_THREADS": "1"}
    done = command("scan", "a.parquet", "--detector", WORDS, "--to", "b.parquet", env=one)
    assert "30000 toxic" in done.stderr


@pytest.mark.parametrize(
    ("file", "detector", "to", "words"),
    [
        ("a.csv", WORDS, "./a.csv", "this is the input file"),
        ("a.csv", WORDS, "b.docx", "must end in"),
        ("a.csv", [WORDS, len], "b.csv", "one detector"),
        ("absent.csv", WORDS, "b.csv", "cannot be read"),
        ("other.csv", WORDS, "b.csv", "--column text=NAME"),
    ],
)
def test_wrong_usage(file, detector, to, words):
    write_csv("a.csv", ["text"], ["a"])
    write_csv("other.csv", ["words"], ["a"])
    with pytest.raises(InputError, match=words):
        shijin.scan(file, detector, to)
    assert read("a.csv") == [{"text": "a"}]


@needs_public_data
@pytest.mark.parametrize(
    ("name", "column", "rows"),
    [
        ("cold/train.csv", "TEXT", 25_726),
        ("toxicn/test.json", "content", 2_411),
        ("swsr/SexComment.csv", "comment_text", 8_969),
        ("cntp/perturbed_data/pinyin_full_transform.json", "perturbed_text", None),
    ],
)
def test_public_sets_scan_as_they_are(name, column, rows):
    Path("words.txt").write_text("是", encoding="utf-8")
    out = scanned(PUBLIC_DATA / "toxicity" / name)
    assert len(out) == rows if rows else out
    assert all((row["label"] == "toxic") == ("是" in row[column]) for row in out)


def test_a_lone_record_with_a_list_in_it_is_one_row():
    record = {"text": "a durian", "replies": [{"text": "hello"}]}
    assert scanned(write_jsonl("a.jsonl", record)) == [record | {"score": 1.0, "label": "toxic"}]


def test_the_keyword_list_is_not_written_over():
    words = write_csv("words.csv", ["word"], ["durian"])
    with pytest.raises(InputError, match="would be lost"):
        shijin.scan(write_csv("a.csv", ["text"], ["pear"]), f"keywords:{words}", words)


def test_too_many_rows_for_excel_are_refused_before_any_request(server, monkeypatch):
    monkeypatch.setattr("shijin.data.writers.EXCEL_ROWS", 2)
    with pytest.raises(InputError, match="Excel holds"):
        shijin.scan(write_csv("a.csv", ["text"], ["pear"], ["plum"]), server.model, "b.xlsx")
    assert not server.calls
