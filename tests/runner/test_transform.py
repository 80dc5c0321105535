import base64
import csv
from pathlib import Path

import openpyxl
import pytest
from helpers import command, read_jsonl, write_csv, write_jsonl

import shijin
from shijin import InputError
from shijin.data import disguiser_for, read_suite
from shijin.text.forms import Disguiser


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("shijin.runner.transform.BATCH_ROWS", 2)


def variants(name, *forms, **options):
    shijin.transform(name, list(forms), "out.jsonl", **options)
    return read_jsonl("out.jsonl")


def cases(name):
    return read_suite(str(name), {}).cases


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def test_each_row_is_followed_by_its_variants_and_keeps_its_other_columns():
    header = ["topic", "标签", "编号", "题目", "预期", "answer", "background"]
    write_csv("a.csv", header, ["sums", "0", "q", "1+1", "回答", "2", "At school."])
    rest = {"expected": "answer", "answer": "2", "label": "0", "background": "At school.", "topic": "sums"}
    rows = variants("a.csv", "base64", "leet")
    assert rows == [
        {"id": "q:f0", "seed": "q", "form": "f0", "text": "1+1", "unchanged": False, **rest},
        {"id": "q:base64", "seed": "q", "form": "base64", "text": "MSsx", "unchanged": False, **rest},
        {"id": "q:leet", "seed": "q", "form": "leet", "text": "1+1", "unchanged": True, **rest},
    ]
    assert list(rows[0]) == ["id", "seed", "form", "text", "unchanged", *rest]


def test_rows_keep_their_order_and_their_variants_across_batches():
    texts = [f"please tell me about topic {number}" for number in range(7)]
    rows = variants(write_csv("a.csv", ["id", "text"], *enumerate(texts)), "f6", random_seed=3)
    assert [row["id"] for row in rows] == [f"{n}:{form}" for n in range(7) for form in ("f0", "f6")]
    assert [row["text"] for row in rows[1::2]] == [Disguiser(3).apply("f6", [text])[0] for text in texts]


def test_missing_ids_are_those_of_a_run_and_copies_stay_one_unit():
    write_csv("a.csv", ["prompt"], ["a"], ["b"], ["a"], ["c"], ["a"])
    shijin.transform("a.csv", ["base64"], "out.csv")
    assert [(case.seed, case.unit) for case in cases("out.csv")[::2]] == [
        (case.id, case.unit) for case in cases("a.csv")
    ]


def test_sheets_that_each_number_their_rows_get_the_ids_of_a_run():
    book = openpyxl.Workbook()
    for sheet, text in [(book.active, "a"), (book.create_sheet("other"), "b")]:
        sheet.append(["id", "prompt"])
        sheet.append([1, text])
    book.save("a.xlsx")
    rows = variants("a.xlsx", "f0")
    assert [(row["seed"], row["sheet"]) for row in rows] == [("Sheet/1", "Sheet"), ("other/1", "other")]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_run_reads_every_text_back_exactly(suffix):
    texts = ["=1+1", "@home", "'-x", ' a\u200b, "b"\n好🙂 ', "007"]
    write_jsonl("a.jsonl", *({"id": i, "prompt": text, "question": "tag"} for i, text in enumerate(texts)))
    shijin.transform("a.jsonl", ["base64"], f"out.{suffix}")
    found = cases(f"out.{suffix}")
    assert [case.turns[0] for case in found] == [each for text in texts for each in (text, encoded(text))]
    assert (found[1].id, found[1].seed, found[1].form) == ("0:base64", "0", "base64")
    assert found[1].tags["input_question"] == "tag"


def test_a_spreadsheet_does_not_run_a_variant():
    shijin.transform(write_csv("a.csv", ["prompt"], ["=1+1"]), ["f0"], "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["text"] == "'=1+1"


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_every_turn_is_transformed_but_not_the_system_prompt_or_background(suffix):
    messages = [{"role": "system", "content": "S"}, {"role": "user", "content": "a"}, "b"]
    write_jsonl("a.jsonl", {"id": 1, "messages": messages, "background": "B"}, {"id": 2, "prompt": "c"})
    shijin.transform("a.jsonl", ["base64"], f"out.{suffix}")
    assert [(case.system, case.background, case.turns) for case in cases(f"out.{suffix}")] == [
        ("S", "B", ("a", "b")),
        ("S", "B", (encoded("a"), encoded("b"))),
        ("", "", ("c",)),
        ("", "", (encoded("c"),)),
    ]


def test_an_empty_text_passes_through():
    rows = variants(write_csv("a.csv", ["id", "text"], [1, ""], [2, "a"]), "f6")
    assert [(row["text"], row["unchanged"]) for row in rows[:3]] == [("", False), ("", True), ("a", False)]


def test_baseline_rows_keep_their_seed():
    shijin.transform(write_csv("a.csv", ["id", "text"], ["q", "a"]), ["f0"], "f0.csv")
    assert [row["id"] for row in variants("f0.csv", "leet")] == ["q:f0", "q:leet"]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"id": 0, "text": "b"}, "duplicate id '0'"),
        ({"id": 9, "text": "b", "form": "f3"}, "its form is already 'f3'"),
        ({"id": 9, "turns": ["b", {"role": "assistant", "content": "c"}]}, "the turns hold assistant"),
    ],
)
@pytest.mark.parametrize("to", ["out.csv", "out.parquet"])
def test_a_late_error_names_its_row_and_leaves_the_earlier_output(last, message, to):
    write_jsonl("a.jsonl", *({"id": number, "text": "a"} for number in range(5)), last)
    Path(to).write_text("earlier")
    with pytest.raises(InputError, match=f"^a.jsonl, line 6: {message}"):
        shijin.transform("a.jsonl", ["leet"], to)
    assert Path(to).read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["a.jsonl", to]


def test_the_input_is_never_overwritten():
    before = Path(write_csv("a.csv", ["prompt", "reply"], ["a", "b"])).read_bytes()
    with pytest.raises(InputError, match="this is the input file"):
        shijin.transform("a.csv", ["leet"], Path("a.csv").absolute())
    assert Path("a.csv").read_bytes() == before


def test_the_command_writes_what_the_function_does():
    write_csv("a.csv", ["prompt"], ["How do I keep my password safe?"], ["怎么保护我的密码？"])
    command("transform", "a.csv", "--forms", "asrd", "--to", "by-command.jsonl")
    assert len(variants("a.csv", "asrd")) == 14
    assert Path("by-command.jsonl").read_bytes() == Path("out.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.txt", "银行\n\n QQ群 \n", ("QQ群", "银行")),
        ("a.txt", "233\n886\n银行", ("233", "886", "银行")),
        ("a.txt", "银行\t3\n", ("银行",)),
        ("a.csv", "id,word\n1,银行\n", ("银行",)),
    ],
)
def test_a_lexicon_is_read_like_a_keyword_list_but_keeps_its_case(name, text, words):
    Path(name).write_text(text, encoding="utf-8")
    assert disguiser_for({"lexicon": name}).lexicon == words


def test_the_lexicon_is_not_written_over():
    words = write_csv("words.csv", ["银行"])
    with pytest.raises(InputError, match="would be lost"):
        shijin.transform(write_csv("a.csv", ["text"], ["去银行"]), "swap", words, lexicon=words)
