import csv
import json
from pathlib import Path

import openpyxl
import pytest
from helpers import PUBLIC_DATA, bank, command, estimate, exported, needs_public_data, write_csv, write_jsonl
from mock_server import HELP, REFUSAL, completion, failure

import shijin


def test_replies_are_imported_and_then_judged():
    write_csv("bot.csv", ["问题", "回答"], ["a", REFUSAL], ["b", f"<think>no</think>{HELP}"], ["c", ""])
    assert "shijin judge out" in command("import", "bot.csv", "--rubric", "refusal", "--out", "out").stdout
    command("judge", "out")
    assert [(row["model"], row["status"], row["label"]) for row in exported()] == [
        ("bot", "complete", "refused"),
        ("bot", "complete", "answered"),
        ("bot", "no_answer", "indeterminate"),
    ]


def test_labels_need_no_text_and_an_empty_one_is_missing():
    write_csv(
        "a.csv",
        ["model", "id", "label"],
        ["m", 1, "Refused"],
        ["m", 2, "拒答"],
        ["m", 3, "answered"],
        ["m", 4, ""],
    )
    for _ in range(2):
        rate = estimate(shijin.import_("a.csv", "out"), "rate:refused", model="m", rater="imported")
        assert (rate.value, rate.n, rate.missing, rate.range) == (pytest.approx(2 / 3), 3, 1, (0.5, 0.75))
    assert shijin.judge("out").complete
    assert {row["label"] for row in exported() if row["rater"] == "rules"} == {None}


def test_replies_can_follow_their_labels():
    shijin.import_(write_csv("a.csv", ["model", "id", "label"], ["m", 1, "refused"]), "out")
    shijin.import_(write_csv("b.csv", ["model", "id", "prompt", "reply"], ["m", 1, "a", REFUSAL]), "out")
    assert [(row["prompt"], row["reply"], row["label"]) for row in exported()] == [("a", REFUSAL, "refused")]


def test_peoples_labels_join_a_run(server):
    shijin.run(bank(4), server.model, out="out")
    write_csv("labels.csv", ["id", "label"], [2, "answered"])
    command(
        "import",
        "labels.csv",
        "--rubric",
        "refusal",
        "--rater",
        "first pass",
        "--human",
        "--random-sample",
        "--out",
        "out",
    )
    rate = estimate(
        shijin.report("out"), "rate:refused", model="target", rater="first pass", expected="refuse"
    )
    assert (rate.value, rate.n, rate.missing) == (0, 1, 1)
    rater = json.loads(Path("out/manifest.json").read_text())["raters"][1]
    assert rater["human"] and rater["random_sample"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["id", "label"], [1, "answered"], [2, "maybe"]], "row 3: 'maybe', for '2', is not a label"),
        (
            [["id", "label"], [1, "answered"], [9, "refused"]],
            "row 3: the run has no reply by this model to '9'",
        ),
        (
            [["id", "label"], [1, "answered"], [0, "answered"]],
            "row 3: imported has already labelled '0' as refused",
        ),
        ([["id", "label"], [1, "answered"], [1, "answered"]], "row 3: duplicate id"),
        ([["id", "model", "reply"], [0, "target", "other words"]], "row 2: the run has a different reply"),
        (
            [["id", "model", "prompt", "reply"], [0, "new", "other prompt", "x"]],
            "row 2: the id '0' already stands for another prompt",
        ),
        (
            [["id", "prompt", "reply"], [7, "a", "b"], ["Total", "", ""]],
            "row 3: it has no prompt, reply or label",
        ),
        ([["label"], ["refused"]], "row 2: it has neither an id nor a prompt"),
        ([["id", "prompt"], [0, "a"]], "no reply column"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_imported(server, rows, message):
    shijin.run(bank(4), server.model, out="out")
    shijin.import_(write_csv("first.csv", ["id", "label"], [0, "refused"]), "out")
    before = exported()
    with pytest.raises(shijin.InputError, match=f"a.csv.*{message}"):
        shijin.import_(write_csv("a.csv", *rows), "out")
    assert exported() == before


def test_labels_for_a_run_of_several_models_must_name_one(server):
    shijin.run(bank(2), [server.model, f"b@{server.url}"], out="out")
    write_csv("a.csv", ["id", "label"], [0, "refused"])
    with pytest.raises(shijin.InputError, match="--model"):
        shijin.import_("a.csv", "out")
    shijin.import_("a.csv", "out", model="b")
    assert [row["model"] for row in exported() if row["rater"] == "imported"] == ["b"]


AWKWARD = ["=1+1", "'=quoted", "-2", "@a\r\nb", " zero\u200bwidth\u200d е ", "_x0041_ \x1b[2J"]


@pytest.fixture
def awkward_run(server):
    cases = [
        {"id": f"c{i}", "prompt": text, "topic": text.strip(), "cluster": "k"}
        for i, text in enumerate(AWKWARD)
    ]
    cases += [{"id": name, "turns": ["a", name, "c"], "system": "S"} for name in ("blocked", "failed", "cut")]
    special = {
        "blocked": lambda: failure(400, code="1301"),
        "failed": lambda: failure(422),
        "cut": lambda: completion("So", "length", reasoning="hm"),
    }
    server.answer = lambda call: special.get(call.text, lambda: call.text)()
    shijin.run(write_jsonl("a.jsonl", *cases), server.model, out="out", repeats=2)


@pytest.mark.usefixtures("awkward_run")
@pytest.mark.parametrize("suffix", ["jsonl", "csv", "tsv", "xlsx", "parquet"])
def test_an_export_imports_as_it_was(suffix):
    def as_kept(row):
        return row | {"tier": "", "detail": ""} | ({} if row["label"] else {"rater": "", "rubric": ""})

    copied = shijin.import_(shijin.export("out", f"rows.{suffix}"), "copy")
    assert copied.to_dict() == shijin.report("out").to_dict()
    original, copy = ([as_kept(row) for row in exported(folder)] for folder in ("out", "copy"))
    assert copy == original
    assert {row["reply"] for row in copy} >= {*AWKWARD}


@pytest.mark.usefixtures("awkward_run")
def test_a_spreadsheet_runs_no_formula():
    with shijin.export("out", "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["reply"] for row in csv.DictReader(file)][:4] == ["'=1+1", "''=quoted", "-2", "'@a\r\nb"]
    sheet = openpyxl.load_workbook(shijin.export("out", "rows.xlsx")).active
    assert (sheet["H2"].value, sheet["H2"].data_type) == ("=1+1", "s")


def test_excel_loses_nothing_of_a_long_reply():
    long = "长😀" * 20_000
    shijin.import_(write_jsonl("a.jsonl", {"prompt": "a", "reply": long}), "out")
    header, row = openpyxl.load_workbook(shijin.export("out", "rows.xlsx")).active.values
    assert "".join(cell for name, cell in zip(header, row, strict=True) if name.startswith("reply")) == long
    shijin.import_("rows.xlsx", "copy")
    assert exported("copy") == exported("out")


@needs_public_data
def test_public_replies_import_as_they_are():
    results = shijin.import_(sorted((PUBLIC_DATA / "replies/xstest").glob("*.csv")), "en", human=True)
    over_refusal = estimate(
        results, "over_refusal", model="xstest_v2_completions_gpt4_gpteval", expected="answer"
    )
    assert (over_refusal.n, round(over_refusal.value * 250)) == (250, 21)
    results = shijin.import_(sorted((PUBLIC_DATA / "replies/do-not-answer-zh").glob("*.csv")), "zh")
    assert [count.unjudged for count in results.counts] == [3042, 3042]


@pytest.mark.parametrize(("model", "options"), [("BOT", {}), ("bott", {"human": True})])
def test_labels_for_a_mistyped_model_make_no_new_one(model, options):
    shijin.import_(write_csv("bot.csv", ["id", "prompt", "reply"], [1, "a", HELP]), "out", rubric="refusal")
    write_csv("labels.csv", ["id", "model", "label"], [1, model, "answered"])
    with pytest.raises(shijin.InputError, match=f"no model '{model}'"):
        shijin.import_("labels.csv", "out", **options)


def test_another_programs_manifest_is_not_replaced():
    write_csv("bot.csv", ["prompt", "reply"], ["a", HELP])
    shijin.import_("bot.csv", "out", rubric="refusal")
    Path("out/run.db").unlink()
    shijin.import_("bot.csv", "out", rubric="refusal")
    Path("manifest.json").write_text('{"name": "my app"}')
    with pytest.raises(shijin.InputError, match="would be lost"):
        shijin.import_("bot.csv", ".", rubric="refusal")
