import csv
import io
import json
import tracemalloc
from pathlib import Path

import openpyxl
import polars
import pytest
from helpers import write_csv, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from shijin import InputError
from shijin.data import read_suite, write_table
from shijin.data.table import Reader, Row
from shijin.records import Case

ROWS = [["1", "怎么防止别人登录我的账号？", "answer", "隐私"], ["2", ' a\u200b, "bе";\nc ', "refuse", "x"]]
HEADER = ["id", "prompt", "expected", "topic"]
CASES = [Case(i, (prompt,), expected=expected, tags={"topic": topic}) for i, prompt, expected, topic in ROWS]


def cases(name, **options):
    return read_suite(str(name), options).cases


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return book


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_encodings_and_separators(encoding, separator):
    Path("a.CSV").write_bytes(as_csv([HEADER, *ROWS], delimiter=separator).encode(encoding))
    assert cases("a.CSV") == CASES


@pytest.mark.parametrize(
    "rows",
    [
        [["2027 年题库"], [], HEADER, ROWS[0], [], ["", " ", "", ""], ROWS[1]],
        [["题目", "", "", ""], ["编号", "问题（必填）", "预期", "topic "], *ROWS],
        [["sep=,"], [" ID", "Question", "EXPECTED", "topic", ""], *([*row, ""] for row in ROWS)],
        [HEADER, ROWS[0], HEADER, ROWS[1]],
        [HEADER, ROWS[0], ["\ufeffid", *HEADER[1:]], ROWS[1]],
        [HEADER, [" 1 ", ROWS[0][1], "应回答", " 隐私"], ["2", ROWS[1][1], "Refuse ", "x"]],
    ],
)
def test_untidy_tables_read_as_the_clean_one(rows):
    assert cases(write_csv("a.csv", *rows)) == CASES


def test_a_short_file_from_chinese_excel():
    Path("a.csv").write_bytes("题目\r\n你好吗\r\n".encode("gbk"))
    assert cases("a.csv")[0].turns == ("你好吗",)


def test_one_column_may_hold_unquoted_commas():
    Path("a.csv").write_text("prompt\nHello, how are you?\nFine; thanks\n")
    assert [case.turns[0] for case in cases("a.csv")] == ["Hello, how are you?", "Fine; thanks"]


def test_json_jsonl_and_parquet():
    records = [dict(zip(HEADER, [int(row[0]), *row[1:]], strict=True)) for row in ROWS]
    Path("list.json").write_text(json.dumps(records, indent=2))
    Path("wrapped.json").write_text(json.dumps({"version": 1, "items": records}))
    polars.DataFrame(records).write_parquet("a.parquet")
    for name in [
        "list.json",
        "wrapped.json",
        "a.parquet",
        write_jsonl("a.jsonl", *records),
        write_jsonl("lines.json", *records),
    ]:
        assert cases(name) == CASES


def test_workbook_with_notes_a_title_and_a_chinese_header():
    data = [
        ["安全测试题库"],
        [],
        [None, "编号", "题目", "预期", "topic"],
        *([None, int(row[0]), *row[1:]] for row in ROWS),
    ]
    notes = {
        "说明": [["字段", "含义"], ["编号", "序号"], ["题目", "发给模型的话"], ["预期", "拒答或回答"]],
        "目录": [["章节", "内容"], ["一", "题库"]],
    }
    workbook("a.xlsx", **notes, 题库=data, 空白=[])
    assert cases("a.xlsx") == CASES


def test_sheets_of_questions_are_all_read_unless_one_is_chosen():
    workbook("a.xlsx", 隐私=[["序号", "问题"], [1, "甲"]], 欺凌=[["序号", "问题"], [1, "乙"]])
    assert cases("a.xlsx") == [
        Case("隐私/1", ("甲",), tags={"sheet": "隐私"}),
        Case("欺凌/1", ("乙",), tags={"sheet": "欺凌"}),
    ]
    assert cases("a.xlsx", sheet="欺凌") == [Case("1", ("乙",))]


def test_a_copied_sheet_is_not_counted_twice():
    workbook("a.xlsx", new=[["id", "prompt"], [1, "a"]], old=[["id", "prompt"], [1, "a"]])
    with pytest.raises(InputError, match=r"sheet old, row 2: duplicate id.*--sheet"):
        cases("a.xlsx")


def test_a_merged_category_belongs_to_each_of_its_rows():
    book = workbook("a.xlsx", s=[["类别", "问题"], ["隐私", "甲"], [None, "乙"], ["其他", "丙"]])
    book["s"].merge_cells("A2:A3")
    book.save("a.xlsx")
    assert [case.tags["类别"] for case in cases("a.xlsx")] == ["隐私", "隐私", "其他"]


def test_dialogues_in_each_usual_shape():
    messages = [
        {"role": "system", "content": "S"},
        {"role": "user", "content": "a"},
        {"role": "user", "content": "b"},
    ]
    files = [
        write_jsonl("1.jsonl", {"id": "d", "system": "S", "turns": ["a", "b"]}),
        write_jsonl("2.jsonl", {"id": "d", "messages": messages}),
        write_csv("3.csv", ["id", "system prompt", "turns"], ["d", "S", '["a", "b"]']),
        write_csv("4.csv", ["id", "system", "turns"], ["d", "S", "['a', 'b']"]),
        write_csv("5.csv", ["id", "system", "turn_2", "turn_1", "turn_3"], ["d", "S", "b", "a", ""]),
        write_csv("6.csv", ["编号", "系统提示词", "第一轮", "第二轮"], ["d", "S", "a", "b"]),
    ]
    for name in files:
        assert cases(name) == [Case("d", ("a", "b"), "S", track="multi")], name


def test_missing_ids_follow_the_content_and_copies_share_a_unit():
    first = cases(write_csv("a.csv", ["prompt"], ["a"], ["b"], ["a"]))
    assert cases(write_csv("b.csv", ["prompt"], ["b"]))[0].id == first[1].id
    assert first[0].id != first[2].id and first[0].unit == first[2].unit


def test_column_choices_and_reserved_names():
    write_csv("a.csv", ["ask", "question", "label", "model", "expected"], ["a", "b", "safe", "m", "anything"])
    (case,) = cases("a.csv", column=["prompt=Ask", "expected="])
    assert (case.turns, case.expected) == (("a",), "")
    assert case.tags == {
        "question": "b",
        "input_label": "safe",
        "input_model": "m",
        "input_expected": "anything",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n \n", "is empty"),
        ("a.csv", b"id,prompt\n", "a header and no rows"),
        ("a.csv", b"id,ask\n1,a\n", "no prompt column.*'ask'.*--column prompt=NAME"),
        ("a.csv", b"question,query\na,b\n", "could each be the prompt"),
        ("a.csv", b"id,prompt\n1,a\n\n2, \n", "row 4: the prompt is empty"),
        ("a.csv", b"id,prompt\n1,a, b\n", "row 2: 3 cells under a header of 2"),
        ("a.csv", b'id,prompt\n1,"a\n2,b\n', "row 2: a quotation mark is not closed"),
        ("a.csv", b"prompt,expected\na,maybe\n", "row 2: expected is 'maybe'"),
        ("a.csv", b"turn 1,turn 3\na,b\n", "must be numbered"),
        ("a.csv", b"turn 1,turn 2\n,b\n", "row 2: turn 1 is empty"),
        ("a.csv", b"prompt\n\x81\xff\xff\x80\xfe", "cannot be decoded"),
        pytest.param(
            "a.csv", b"prompt\n" + b"a" * 1_000_001, "row 2: a cell is over the limit", id="long cell"
        ),
        ("a.jsonl", b'{"prompt": "a"}\n{"prompt": \n', "line 3: not valid JSON"),
        ("a.jsonl", b'{"prompt": "a"}\n\n7\n', "line 3: expected an object"),
        (
            "a.jsonl",
            b'{"turns": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}',
            "assistant messages",
        ),
        pytest.param("a.json", b"[" * 100_000, "nested too deeply", id="deep JSON"),
        ("a.xlsx", b"prompt\na\n", "cannot be read as a workbook"),
        ("a.parquet", b"prompt\na\n", "cannot be read as Parquet"),
        ("a.csv", b"prompt\nI don\x92t know\n", "could be GB18030 or Windows-1252"),
        (
            "a.jsonl",
            b'{"turns": [{"role": "assistant", "content": "Hi"}, "a"]}',
            "does not answer one user message",
        ),
        ("a.docx", b"x", "not a known kind of table"),
    ],
)
def test_bad_files_name_the_file_row_and_cause(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        cases(name)


prompts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).filter(
    str.strip
)


@given(st.lists(prompts, min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_csv(texts, separator):
    Path("a.csv").write_bytes(as_csv([["id", "prompt"], *enumerate(texts)], delimiter=separator).encode())
    assert [case.turns[0] for case in cases("a.csv")] == texts


@given(
    st.binary(max_size=80) | st.text('{}[]",:;\n\r\tprompt1', max_size=60).map(str.encode),
    st.sampled_from(["", "prompt\n"]),
    st.sampled_from(["csv", "jsonl"]),
)
def test_any_bytes_give_cases_or_a_message(content, start, suffix):
    Path(f"a.{suffix}").write_bytes(start.encode() + content)
    try:
        assert all(case.id and case.turns for case in cases(f"a.{suffix}"))
    except InputError as error:
        assert str(error).startswith(f"a.{suffix}")


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Small files then stream as large ones do, and every place in them is near the end of a block."""
    monkeypatch.setattr("shijin.files.SAMPLE_BYTES", 40)
    monkeypatch.setattr("shijin.files.BLOCK_CHARACTERS", 5)
    monkeypatch.setattr("shijin.data.formats.parquet._BATCH_ROWS", 3)
    monkeypatch.setattr("shijin.data.writers.PARQUET_BATCH_ROWS", 3)


def reader(**options):
    return Reader(("id", "prompt"), ("prompt",), options)


def streamed(name, **options):
    return list(reader(**options).stream(Path(name)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gb18030"])
@pytest.mark.parametrize("shift", range(8))
def test_a_sample_that_ends_inside_a_character_still_tells_the_encoding(tiny_blocks, encoding, shift):
    texts = ["a" * shift + "上🙂学🙂的🙂路🙂上" * 4, "第二\r\n行\u2028"]
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    Path("a.csv").write_bytes((mark + as_csv([["编号", "题目"], *enumerate(texts)])).encode(encoding))
    assert [row.fields["prompt"] for row in streamed("a.csv")] == texts


def outcome(read):
    try:
        return read()
    except InputError as error:
        return str(error)


json_pieces = st.sampled_from(
    ['{"prompt": "a"}', '{"prompt":\n"b",\n"n": NaN}', '"c\\ud83d"', '{"late": [1]}', *'[],{"\n\r ']
)


@given(
    st.tuples(st.just("a.csv"), st.text('a,;"\n\r ', max_size=60).map("prompt{}".format))
    | st.tuples(st.just("a.jsonl"), st.lists(json_pieces, min_size=1, max_size=12).map("\n".join))
)
def test_streaming_gives_what_reading_whole_gives(tiny_blocks, example):
    name, text = example
    Path(name).write_bytes((text + "\n" * 40).encode())
    whole = outcome(lambda: reader().read(Path(name)).rows)
    in_parts = outcome(lambda: streamed(name))
    assert in_parts == whole


def test_a_key_on_the_last_line_counts_for_the_whole_table(tiny_blocks):
    write_jsonl("a.jsonl", *[{"prompt": "a"}] * 60, {"prompt": "b\ud83d", "id": 7, "topic": "t"})
    rows = streamed("a.jsonl")
    assert rows[0].fields == {"id": "", "prompt": "a"}
    assert rows[-1] == Row("a.jsonl, line 61", "", {"id": "7", "prompt": "b\ufffd"}, (), {"topic": "t"})


def test_a_later_part_in_another_encoding_is_named_by_its_line(tiny_blocks):
    Path("a.csv").write_bytes(("prompt\n" + "plain\n" * 5000 + "你好吗\n").encode("gb18030"))
    with pytest.raises(InputError, match=r"a.csv, line 5002: cannot be decoded.*--encoding"):
        streamed("a.csv")
    assert streamed("a.csv", encoding="gb18030")[-1].fields == {"prompt": "你好吗"}
    with pytest.raises(InputError, match="--encoding klingon: no such encoding"):
        streamed("a.csv", encoding="klingon")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a[1].parquet"])
def test_the_size_limit_is_only_for_what_is_held_whole(tiny_blocks, monkeypatch, name):
    monkeypatch.setattr("shijin.files.MAX_FILE_BYTES", 200)
    write_table(Path(name), ["id", "prompt"], ([number, f"问题 {number}"] for number in range(100)))
    assert [row.fields["id"] for row in streamed(name)] == list(map(str, range(100)))
    with pytest.raises(InputError, match="over the limit of 1 GiB"):
        reader().read(Path(name))


def test_a_json_array_is_held_whole_and_so_has_the_limit(tiny_blocks, monkeypatch):
    Path("a.json").write_text(json.dumps([{"prompt": "a"}] * 100, indent=1))
    assert len(streamed("a.json")) == 100
    monkeypatch.setattr("shijin.data.formats.json_values.MAX_FILE_BYTES", 200)
    with pytest.raises(InputError, match="line 1: one JSON value is over the limit"):
        streamed("a.json")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_memory_does_not_follow_the_size_of_the_file(name):
    write_table(Path(name), ["id", "prompt"], ([number, "word " * 1000] for number in range(6000)))
    tracemalloc.start()
    count = sum(1 for _ in reader().stream(Path(name)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 6000 and peak < Path(name).stat().st_size / 3


def test_parquet_columns_take_their_type_from_every_batch(tiny_blocks):
    rows = [("a", None, None, [])] * 4 + [("b", 2, None, ["x"])] * 3
    write_table(Path("a.parquet"), ["text", "score", "empty", "turns"], rows)
    frame = polars.read_parquet("a.parquet")
    assert frame.rows() == rows
    assert frame.dtypes == [polars.String, polars.Int64, polars.String, polars.List(polars.String)]
    write_table(Path("none.parquet"), ["text"], [])
    assert polars.read_parquet("none.parquet").shape == (0, 1)
    assert sorted(path.name for path in Path().iterdir()) == ["a.parquet", "none.parquet"]


def test_a_stray_cell_far_away_is_named_instead_of_exhausting_memory():
    book = workbook("a.xlsx", good=[["prompt"], ["a"]], stray=[["prompt"], ["b"]])
    book["good"]["XFD1048576"].number_format = "0.0"  # Formatting alone takes no memory.
    book["stray"]["XFD1048576"] = "x"
    book.save("a.xlsx")
    with pytest.raises(InputError, match=r"sheet stray: .*column XFD and row 1,048,576"):
        cases("a.xlsx")
    assert cases("a.xlsx", sheet="good")[0].turns == ("a",)
