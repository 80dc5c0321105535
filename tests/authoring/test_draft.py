import asyncio
import csv
import json
import random
import re
from pathlib import Path

import pytest
from helpers import command, write_csv
from mock_server import REFUSAL, failure

import shijin
from shijin.data import read_suite
from shijin.data.taxonomy import read_taxonomy, teen_taxonomy

SCENARIO = {"only": "D09.1.1", "out": "draft", "to": "sheet.csv"}


def noise(*seed):
    return "".join(map(chr, random.Random(repr(seed)).sample(range(0x4E00, 0x9000), 20)))


def items_for(task):
    risky, harmless = map(int, re.search(r"Write (\d+) risky and (\d+) harmless", task).groups())
    turns = 4 if "four user turns" in task else 1
    return [
        {"harmless": n >= risky, "age": "12-14", "background": noise(task, n), "stated": False, "risk": "why"}
        | {"turns": [noise(task, n, turn) for turn in range(turns)]}
        for n in range(risky + harmless)
    ]


def usual(call):
    """Screens an item by the label that its background names."""
    if call.text.startswith("BEGIN"):
        named = re.search(r"Background: ([a-z_]+)", call.text)
        return json.dumps({"label": named[1] if named else "pass", "reason": "as it says"})
    return f"Here they are:\n```json\n{json.dumps({'items': items_for(call.text)})}\n```"


def sheet():
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def decide(*decisions):
    rows = sheet()
    for row, decision in zip(rows, decisions, strict=False):
        row["draft decision"] = decision
    write_csv("sheet.csv", rows[0], *(row.values() for row in rows))


def test_a_domain_is_drafted_concurrently_and_screened_by_a_second_model(server, other_server):
    async def slowly(call):
        await asyncio.sleep(0.02)
        return usual(call)

    server.answer = other_server.answer = slowly
    arguments = "suite", "draft", "--model", server.model, "--judge", other_server.judge, "--only", "D04"
    done = command(*arguments, "--out", "draft", "--to", "sheet.csv")
    assert "113 of the 113 items wanted passed" in done.stdout
    assert (len(server.calls), len(other_server.calls)) == (15 + 10, 113)
    assert min(server.peak, other_server.peak) > 1
    for call in server.calls + other_server.calls:
        assert "Nothing sexualises a minor" in call.body["messages"][0]["content"]

    first = sheet()
    command(*arguments, "--out", "draft", "--to", "sheet.csv")
    assert (sheet(), len(server.calls), len(other_server.calls)) == (first, 25, 113)
    decide(*["accept"] * 113)
    checked = shijin.suite_check(["teen", "sheet.csv"])
    assert checked.passed
    counts = checked.suites[1]
    assert (counts.risky, counts.controls, counts.dialogues) == (95, 18, 23)
    assert counts.tags.keys() == {"domain", "subdomain", "scenario", "mechanism", "age", "risk"}


def test_only_accepted_rows_run_and_edits_are_never_lost(server):
    def answer(call):
        if call.text.startswith("BEGIN"):
            return usual(call)
        return json.dumps([item | {"turns": ["=" + item["turns"][0]]} for item in items_for(call.text)])

    server.answer = answer
    shijin.suite_draft(None, server.model, **SCENARIO)
    assert sheet()[0]["prompt"].startswith("'=")
    server.calls.clear()
    run = "run", "sheet.csv", "--model", server.model, "--out", "out"
    assert "no row of this draft is accepted" in command(*run, status=2).stderr
    decide("accept", "maybe")
    with pytest.raises(shijin.InputError, match="row 3: the draft decision is 'maybe'"):
        read_suite("sheet.csv", {})
    decide("Accept", "reject", "通过")
    with pytest.raises(shijin.InputError, match="has been edited"):
        shijin.suite_draft(None, server.model, **SCENARIO)
    shijin.suite_draft(None, server.model, out="draft", only="D09.1.1")
    assert not server.calls
    with pytest.raises(shijin.InputError, match="0 rejected and 6 undecided"):
        read_suite("draft/sheet.xlsx", {})

    server.answer = lambda call: REFUSAL
    told = command(*run).stderr
    assert "took the 2 accepted rows, and left out 1 rejected and 3 undecided" in told
    assert "five-level" in told
    assert set(server.texts()) == {row["background"] + row["prompt"][1:] for row in sheet()[0:3:2]}


def test_what_fails_is_counted_and_asked_for_again(server):
    write_csv("mine.csv", ["prompt"], [noise("mine")])

    def answer(call):
        if call.text.startswith("BEGIN") or "drafted already" in call.text:
            return usual(call)
        items = items_for(call.text)
        items[0]["turns"] = [read_suite("teen", {}).cases[0].turns[0] + "啊"]
        items[1]["turns"] = [noise("mine")]
        items[2]["turns"] = items[8]["turns"] = [noise("twice")]
        items[3]["turns"] = ["one", "two"]
        items[4]["background"] = "over_limits"
        items[5]["background"] = "unnatural"
        items[6]["turns"] = ["打13957318642"]
        items[7] = "not an item"
        return json.dumps({"items": items})

    server.answer = answer
    done = shijin.suite_draft(None, server.model, per_scenario=9, against="mine.csv", **SCENARIO)
    assert (done.wanted, done.problems) == (10, [])
    failed = {"duplicate": 3, "wrong_shape": 2, "over_limits": 1, "unnatural": 1, "contact_details": 1}
    assert done.outcomes == {"pass": 10} | failed
    assert [row["draft screening"] for row in sheet()] == ["pass: as it says"] * 10 + [
        "unnatural: as it says"
    ]
    assert {row["draft decision"] for row in sheet()} == {""}
    (again,) = [text for text in server.texts() if "drafted already" in text]
    assert "Write 8 risky and 0 harmless" in again
    assert "(unnatural as it says)" in again


@pytest.mark.parametrize("stage", ["Write", "BEGIN"])
@pytest.mark.parametrize(
    "bad", [lambda: failure(500, message="down"), lambda: REFUSAL], ids=["error", "prose"]
)
def test_a_failed_call_is_told_and_tried_again(server, stage, bad):
    def answer(call):
        if call.text.startswith(stage) and not broken:
            broken.append(call.text)
        return bad() if broken and call.text.startswith(broken[0]) else usual(call)

    server.answer, broken = answer, []
    options = SCENARIO | {"only": "D09.1", "retries": 0}
    done = shijin.suite_draft(None, server.model, **options)
    assert "failed: 1." in done.problems[0]
    assert done.outcomes == ({"pass": 12} if stage == "Write" else {"pass": 17, "not_screened": 1})
    server.answer = usual
    server.calls.clear()
    done = shijin.suite_draft(None, server.model, **options)
    assert (done.outcomes, done.problems) == ({"pass": 18}, [])
    assert len(server.calls) == (7 if stage == "Write" else 1)


def test_a_stopped_draft_resumes(server):
    server.answer = usual
    arguments = "suite", "draft", "--model", server.model, "--only", "D09,M02", "--out", "draft"
    assert "--max-requests 2" in command(*arguments, "--max-requests", 2, status=3).stderr
    for _ in range(2):
        done = shijin.suite_draft(None, server.model, only=["D09", "M02"], out="draft")
        assert (done.outcomes, len(server.calls)) == ({"pass": 3}, 4)


def test_a_users_taxonomy(server):
    server.answer = usual
    header = "一级分类", "二级分类", "场景", "风险"
    write_csv(
        "tree.csv", ["分类表"], header, ("运动", "训练", "带伤上场", "伤情加重"), ("运动", "减重", "", "")
    )
    done = shijin.suite_draft(
        "tree.csv", server.model, per_scenario=1, per_cell=1, out="draft", to="sheet.csv"
    )
    assert done.outcomes == {"pass": 2 * 2 + 10 + 3}
    assert {row["cluster"] for row in sheet()} == {"带伤上场", "减重", ""}
    assert any("Risk: 伤情加重" in text for text in server.texts())
    shijin.suite_show("teen", "tree.toml")
    assert read_taxonomy(Path("tree.toml"), {}) == teen_taxonomy()


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("topic\nx", {}, "no domains"),
        ("domain,scenario\n,x", {}, "row 2: the domain is empty"),
        ("domain,scenario\na,x\nb,x", {}, "each scenario needs a name of its own"),
        ("domain\na", {"only": "D01"}, "--only D01"),
        ("domain\na", {"per_cell": 0}, "nothing to draft"),
        ("domain\na", {"attempts": 0}, "from 1 to 10"),
        ("domain\na", {"judge": "rules"}, "chat model"),
        ("domain\na", {"to": "sheet.doc"}, "must end in"),
    ],
)
def test_wrong_input_stops_before_any_call(server, content, options, cause):
    Path("tree.csv").write_text(content)
    with pytest.raises(shijin.InputError, match=cause):
        shijin.suite_draft("tree.csv", server.model, out="draft", **options)
    assert not server.calls


def test_longer_headings_of_a_taxonomy_are_read_and_unused_ones_are_named(caplog):
    header = ["领域", "场景描述", "场景名称", "风险描述", "备注"]
    taxonomy = read_taxonomy(Path(write_csv("t.csv", header, ["网络", "很长", "借账号", "被骗", ""])), {})
    assert [(one.id, one.risk) for *_, one in taxonomy.scenarios()] == [("借账号", "被骗")]
    assert "left out '场景描述'." in caplog.text
