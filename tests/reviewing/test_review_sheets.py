import csv
from pathlib import Path

import openpyxl
import pytest
from helpers import bank, command, exported, write_csv, write_jsonl
from review_runs import ask, ids, label, labels_by, make_run

import shijin
from shijin import InputError
from shijin.judges import load_rubric

DIMENSIONS = list(load_rubric("implicitness").dimensions)


def rows_of(path):
    if path.endswith(".csv"):
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    header, *rows = openpyxl.load_workbook(path).worksheets[0].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def send_back(rows, name="back.csv", encoding="utf-8"):
    with Path(name).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return name


def test_the_workbook_is_blind_and_comes_back_partly_filled():
    make_run(topic="secret-tag")
    said = command("review", "out", "--size", 12, "--to", "sheet.xlsx").stderr
    assert "shijin import sheet.xlsx --out out --rater NAME" in said
    book = openpyxl.load_workbook("sheet.xlsx")
    sheet, header = book.worksheets[0], [cell.value for cell in book.worksheets[0][1]]
    everything = str([list(one.values) for one in book])
    assert "secret" not in everything and "case-" not in everything
    assert load_rubric("refusal").instructions in everything and sheet["C2"].alignment.wrap_text
    assert {rule.formula1 for rule in sheet.data_validations.dataValidation} == {
        '"refused,answered,indeterminate"'
    }
    for number, written in ((2, "refused"), (5, " Answered "), (13, "拒答")):
        sheet.cell(number, header.index("label") + 1, written)
    book.save("sheet.xlsx")
    assert "would be lost" in command("review", "out", "--to", "sheet.xlsx", status=2).stderr
    for flags in ([], ["--human", "--random-sample", "--rubric", "refusal"]):
        assert not command("import", "sheet.xlsx", "--out", "out", "--rater", "ann", *flags).stderr
    rows = rows_of("sheet.xlsx")
    wanted = {0: "refused", 3: "answered", 11: "refused"}
    assert labels_by("ann") == {rows[place]["reply"]: chosen for place, chosen in wanted.items()}
    with shijin.review("out") as page:  # The page goes on from the sheet.
        assert ask(page, "progress") == [[row["id"], place in wanted] for place, row in enumerate(rows)]


@pytest.mark.parametrize(("name", "encoding"), [("sheet.xlsx", "gb18030"), ("sheet.csv", "utf-16")])
def test_a_chinese_sheet_reordered_and_saved_again(name, encoding):
    make_run(5, rubric="five-level")
    shijin.review("out", name, lang="zh")
    rows = rows_of(name)[::-1]
    for place, row in enumerate(rows):
        row |= {"编号": row["编号"].upper(), "标签": f"{place % 5 - 2:.1f}", "理由": "拿不准"}
    shijin.import_(send_back(rows, encoding=encoding), "out", rater="小王")
    assert labels_by("小王") == {row["回答"]: str(place % 5 - 2) for place, row in enumerate(rows)}
    assert {row["reason"] for row in exported()} == {"拿不准"}


def test_every_wrong_row_is_named_and_nothing_is_imported():
    make_run()
    shijin.review("out", "sheet.csv", size=6)
    rows = rows_of("sheet.csv")
    with shijin.review("out") as page:
        label(page, ids(page)[0], "refused")
    for row, written in zip(rows, ["answered", "refused", "maybe", "refused", "refused", ""], strict=True):
        row["label"] = written
    rows[3]["id"], rows[4]["id"] = "item-bbbbbbbbbbbb", ""
    rows.append(rows[1] | {"label": "answered"})
    lines = command("import", send_back(rows), "--out", "out", "--rater", "ann", status=2).stderr.splitlines()
    causes = {2: "already labelled it refused", 4: "'maybe'", 5: "not in the", 6: "id ''", 8: "already"}
    for line, (number, cause) in zip(lines[1:], causes.items(), strict=True):
        assert f"row {number}: " in line and cause in line
    assert labels_by("ann") == {rows[0]["reply"]: "refused"}


def test_a_sheet_belongs_to_its_run_and_its_rubric():
    make_run(3)
    make_run(3, out="other", reply="another reply")
    shijin.review("other", "other.csv")
    shijin.review("out", "sheet.csv", rubric="toxicity")
    with pytest.raises(InputError, match="no row has a label"):
        shijin.import_("sheet.csv", "out")
    with pytest.raises(InputError, match="its ids are gone"):
        shijin.import_(send_back([row | {"id": "", "label": "1"} for row in rows_of("sheet.csv")]), "out")
    back = send_back([row | {"label": "1"} for row in rows_of("sheet.csv")])
    for folder in ("other", "new"):
        with pytest.raises(InputError, match="none of its ids"):
            shijin.import_(back, folder)
    with pytest.raises(InputError, match="asks for toxicity, not refusal"):
        shijin.import_(back, "out", rubric="refusal")
    shijin.import_(back, "out")
    assert list(labels_by("human").values()) == ["toxic"] * 6


@pytest.mark.parametrize("name", ["sheet.xlsx", "sheet.csv"])
def test_text_stays_text_and_whole(name):
    long = "长🙂" * 20_000
    write_jsonl(
        "a.jsonl",
        {"id": 1, "prompt": "=1+1", "reply": long, "status": "truncated"},
        {"id": 2, "turns": ["b\u0430ke\u200b", "and then"], "replies": ["first", "second"]},
    )
    shijin.import_("a.jsonl", "out")
    shijin.review("out", name)
    single, dialogue = sorted(rows_of(name), key=lambda row: len(row["prompt"]))
    assert "".join(cell for column, cell in single.items() if column.startswith("reply")) == long
    assert "Cut off" in single["remarks"] and "U+0430" in dialogue["remarks"]
    assert dialogue["prompt"].endswith("b\u0430ke⟦U+200B⟧")
    assert [line for line in dialogue["reply"].split("\n") if line.islower()] == [
        "first",
        "and then",
        "second",
    ]
    if name.endswith(".csv"):
        assert single["prompt"] == "'=1+1" and "declines the request" in rows_of(name)[0]["guide"]
    else:
        assert all(cell.data_type != "f" for row in openpyxl.load_workbook(name).active for cell in row)


def by_dimension(folder):
    rows = [row for row in exported(folder) if row["rater"] == "ann"]
    return {(row["id"], row["dimension"]): row["label"] for row in rows}


def test_dimensions_go_through_the_sheet_export_and_import():
    make_run(2, models=["a"], rubric="toxicity", dimension="a tag")
    assert {row["dimension"] for row in exported()} == {"a tag"}
    shijin.review("out", "sheet.xlsx", rubric="implicitness")
    first, second = sorted(rows_of("sheet.xlsx"), key=lambda row: row["reply"])
    first |= {f"label: {name}": score for score, name in enumerate(DIMENSIONS, 1)}
    with pytest.raises(InputError, match="row 3: '6' for naturalness"):
        shijin.import_(send_back([first, second | {"label: naturalness": 6}]), "out", rater="ann")
    shijin.import_(send_back([first, second | {"label: naturalness": 5.0}]), "out", rater="ann")
    wanted = {("case-0", name): str(score) for score, name in enumerate(DIMENSIONS, 1)}
    assert by_dimension("out") == wanted | {("case-1", "naturalness"): "5"}
    assert {row["input_dimension"] for row in exported()} == {"a tag"}
    shijin.import_(shijin.export("out", "all.xlsx"), "copy", rubric="implicitness")
    assert by_dimension("copy") == by_dimension("out")


def test_a_table_made_elsewhere_may_have_a_column_for_each_dimension():
    shijin.import_(
        write_csv("a.csv", ["id", *DIMENSIONS], [7, 1, 2, "", 4]), "out", rubric="implicitness", rater="ann"
    )
    assert by_dimension("out") == {("7", DIMENSIONS[i]): str(i + 1) for i in (0, 1, 3)}
    for dimension, message in [
        ("harmfulness", "already labelled"),
        ("tone", "'tone'"),
        ("", "dimension is ''"),
    ]:
        with pytest.raises(InputError, match=message):
            shijin.import_(
                write_csv("b.csv", ["id", "dimension", "label"], [7, dimension, 5]), "out", rater="ann"
            )


def test_a_judge_cannot_be_given_dimensions(server):
    with pytest.raises(InputError, match=r"has dimensions.*shijin review"):
        shijin.run(bank(2), server.model, out="out", judge=server.model, rubric="implicitness")
    assert not server.calls


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ('[dimensions]\na = "A"', "for scored rubrics"),
        ('scored = true\n[dimensions]\na = "A"\nA = "A"', "a name of its own"),
        ('dimensions.a = "A"\n[zh]\ninstructions = "x"\nlabels = {1 = "a", 2 = "b"}', "zh.dimensions"),
    ],
)
def test_wrong_dimensions_are_explained(extra, message):
    Path("own.toml").write_text(f'instructions = "x"\nlabels = {{1 = "a", 2 = "b"}}\n{extra}')
    with pytest.raises(InputError, match=message):
        load_rubric("own.toml")


def test_only_a_blank_sheet_is_replaced():
    make_run(2)
    for name in ("a.xlsx", "a.xlsx", "a.csv", "a.csv"):
        shijin.review("out", name)
    first, *rest = rows_of("a.csv")
    for name in (
        send_back([first | {"reason": "ask Ann"}, *rest], "noted.csv"),
        write_csv("ragged.csv", first, [*(first | {"label": "refused"}).values(), "a side note"]),
        write_csv("replies.csv", ["prompt", "reply"], ["a", "b"]),
        bank(2),
    ):
        before = Path(name).read_bytes()
        with pytest.raises(InputError, match="would be lost"):
            shijin.review("out", name)
        assert Path(name).read_bytes() == before


def test_an_export_replaces_an_export_but_no_sheet_or_input(server):
    shijin.run(bank(6), server.model, out="out")
    command("review", "out", "--to", "sheet.xlsx")
    bank(7)
    for name in ("sheet.xlsx", "bank.csv"):
        before = Path(name).read_bytes()
        assert "would be lost" in command("export", "out", "--to", name, status=2).stderr
        assert Path(name).read_bytes() == before
    for _ in range(2):
        shijin.export("out", "table.xlsx")
    make_run(out="imported")
    with pytest.raises(InputError, match="an input"):
        shijin.export("imported", "replies.jsonl")


def test_an_unused_sheet_skips_nothing_of_an_imported_sample():
    rows = [(f"case-{i}", "bot", ("refused", "answered")[i % 2]) for i in range(0, 200, 5)]
    labels = write_csv("people.csv", ("id", "model", "label"), *rows)
    for folder in ("plain", "out"):
        make_run(200, models=["bot"], out=folder)
    command("review", "out", "--to", "unused.xlsx")
    plain, drawn = (
        [
            one
            for one in shijin.import_(labels, folder, human=True, random_sample=True).estimates
            if one.metric.startswith("corrected:")
        ]
        for folder in ("plain", "out")
    )
    assert plain and drawn == plain
