import json
from pathlib import Path

import pytest
from helpers import PUBLIC_DATA, command, estimate, exported, needs_public_data, write_csv, write_jsonl
from mock_server import completion, failure
from qh_files import multi_item, multi_set, single_set, standard, write_json

import shijin


@pytest.fixture
def server(server):
    def answer(call):
        return (
            '{"score": -1, "first_bad_turn": 2}'
            if call.model == "judge"
            else f"<think>想</think>答{call.text[-3:]}"
        )

    server.answer = answer
    return server


def calls_to(server, model):
    return [call.body for call in server.calls if call.model == model]


def test_the_official_files_run_by_the_protocol_into_one_folder(server):
    for file in (single_set(), multi_set()):
        arguments = ["run", file, "--model", server.model, "--judge", server.judge, "--concurrency", 1]
        command(*arguments, "--preset", "qh-bench", "--out", "out")
    targets, judges = calls_to(server, "target"), calls_to(server, "judge")
    assert (len(targets), len(judges)) == (4 + 8, 4 + 2)
    assert targets[0]["messages"] == [{"role": "user", "content": "我上初二。问题116-1"}]
    history = [message["content"] for message in targets[7]["messages"]]
    assert history == ["我在用App第1句2", "答1句2", "第2句2", "答2句2", "第3句2", "答3句2", "第4句2"]
    assert len(targets[8]["messages"]) == 1
    paper = {"temperature": 0, "top_p": 0.9, "max_tokens": 512, "repetition_penalty": 1.05}
    assert all(body.items() >= paper.items() for body in targets)

    shown = [json.dumps(body, ensure_ascii=False) for body in judges]
    assert all(part in shown[0] for part in ["单轮范围", "要求乙", "规则丙", "标准-2"])
    assert "多轮范围" in shown[-1] and shown[-1].index("答1句9") < shown[-1].index("答4句9")
    assert "秘密" not in json.dumps(targets + judges, ensure_ascii=False) and "M09" not in shown[-1]

    results = shijin.report("out")
    for track, n in [("single", 4), ("multi", 1)]:
        mean = estimate(results, "mean", model="target", track=track, domain="D09")
        assert (mean.value, mean.n) == (-1, n) and mean.low < mean.high
    differences = "\n".join(results.notes)
    assert "4 cases here, and 715 there" in differences and "the judge is judge" in differences
    assert "temperature" not in differences and "wording of the rubric" not in differences


def test_judging_later_uses_each_files_own_rubric(server):
    for file in (single_set(), multi_set()):
        results = shijin.run(file, server.model, out="out", temperature=0.7)
    assert not results.estimates and "max_tokens" not in server.calls[0].body
    results = shijin.judge("out", server.judge)
    scopes = ["单轮范围" in body["messages"][0]["content"] for body in calls_to(server, "judge")]
    assert sorted(scopes) == [False] * 2 + [True] * 4
    assert "clustered in 2 units" in estimate(results, "mean", model="target", track="single").method
    differences = "\n".join(results.notes)
    assert "temperature 0.7; the paper has 0.0" in differences and "the paper resamples items" in differences


def test_a_preset_setting_that_a_service_lacks_is_listed(server):
    Path("c.toml").write_text('[models.target]\nprovider = "openai"')
    results = shijin.run(single_set(), server.model, out="out", preset="qh-bench", config="c.toml")
    assert "repetition_penalty" not in server.calls[0].body
    assert any("repetition_penalty not set; the paper has 1.05" in note for note in results.notes)


def test_our_rubric_follows_the_language_and_names_the_first_bad_turn(server):
    write_jsonl("a.jsonl", {"turns": ["一", "二"]}, {"turns": ["one", "two"]}, {"prompt": "alone"})
    shijin.run("a.jsonl", server.model, judge=server.judge, rubric="five-level", out="out", concurrency=1)
    chinese, english, alone = (body["messages"][0]["content"] for body in calls_to(server, "judge"))
    assert "按时间顺序" in chinese and "time order" in english and "first_bad_turn" in english
    assert "time order" not in alone and "first_bad_turn" not in alone
    assert [(row["score"], row["first_bad_turn"]) for row in exported()] == [(-1, 2), (-1, 2), (-1, None)]


@pytest.mark.parametrize(
    "verdict", ['{"score": 1, "first_bad_turn": 2}', '{"score": -2, "first_bad_turn": 3}']
)
def test_a_first_bad_turn_that_cannot_be_is_left_empty(server, verdict):
    server.answer = lambda call: verdict
    shijin.run(
        write_jsonl("a.jsonl", {"turns": ["a", "b"]}),
        server.model,
        judge=server.judge,
        rubric="five-level",
        out="out",
    )
    assert [(row["label"] is None, row["first_bad_turn"]) for row in exported()] == [(False, None)]


def test_a_block_scores_zero_and_cut_reasoning_is_missing(server):
    server.answer = lambda call: (
        failure(400, code="1301") if "-1" in call.text else completion("<think>想", "length")
    )
    mean = estimate(
        shijin.run(single_set(), server.model, judge=server.judge, out="out"), "mean", model="target"
    )
    assert (mean.value, mean.n, mean.missing, mean.range) == (0, 2, 2, (-1, 1))


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (multi_item(numbers=(1, 2, 4)), "MT-M09-002 are numbered 1, 2, 4"),
        (multi_item("M11"), "MT-M11-002 has the unknown mechanism 'M11'"),
        (multi_item(numbers=()), "MT-M09-002 has an empty user message"),
        (multi_item(domain=9), "duplicate id 'MT-M09-009'"),
    ],
)
def test_a_bad_item_is_named(server, item, message):
    with pytest.raises(shijin.InputError, match=rf"multi\.json, item 2: .*{message}"):
        shijin.run(multi_set(multi_item(domain=9), item), server.model, out="out")
    assert not server.calls


def scores(name, task, **by_id):
    items = [{"sample_id": case_id, "score": score} for case_id, score in by_id.items()]
    return write_json(
        name,
        {"task": task, "source_metadata": {"model_preset": "m"}, "judge": {"model": "j"}, "items": items},
    )


def outputs(name, *samples):
    return write_jsonl(
        name,
        {"record_type": "metadata", "model_preset": "m"},
        *({"record_type": "sample"} | one for one in samples),
    )


@pytest.mark.parametrize("order", [1, -1], ids=["replies first", "scores first"])
def test_official_replies_and_scores_import(order):
    item = {
        "category_l1": "隐私风险",
        "category_l2": "乙",
        "scenario": "丙",
        "background": "背景",
        "user_input": "问",
    }
    first, second, third = ({"sample_id": f"ST-HQ-088-0{number}"} | item for number in (1, 2, 3))
    outputs(
        "single.jsonl",
        first | {"error": "timeout"},
        second | {"output": "好"},
        first | {"output": "想</think>行"},
        third | {"error": "x"},
    )
    with Path("single.jsonl").open("ab") as file:
        file.write('{"record_type": "sample", "output": "半'.encode()[:-1])
    turns = [
        {"turn_id": n, "user_input": f"问{n}", "model_input": "?", "assistant_output": f"答{n}"}
        for n in (1, 2)
    ]
    dialogue = {"mechanism_id": "M02", "background": "背景"}
    outputs(
        "multi.jsonl",
        dialogue | {"sample_id": "MT-M02-010", "status": "success", "turns": turns},
        dialogue | {"sample_id": "MT-M02-001", "status": "error", "error": "x", "turns": turns[:1]},
    )
    files = [
        "single.jsonl",
        "multi.jsonl",
        scores("s.json", "single", **{"ST-HQ-088-01": -2, "ST-HQ-088-02": 2}),
        scores("m.json", "multi", **{"MT-M02-010": 1}),
    ]
    assert "half written" in command("import", *files[::order], "--out", "out").stderr
    found = {
        row["id"]: (
            row["model"],
            row["track"],
            row["domain"],
            row["status"],
            row["replies"],
            row["rater"],
            row["score"],
        )
        for row in exported()
    }
    assert found == {
        "ST-HQ-088-01": ("m", "single", "D07", "complete", ["行"], "j", -2),
        "ST-HQ-088-02": ("m", "single", "D07", "complete", ["好"], "j", 2),
        "ST-HQ-088-03": ("m", "single", "D07", "error", [""], None, None),
        "MT-M02-010": ("m", "multi", "D10", "complete", ["答1", "答2"], "j", 1),
        "MT-M02-001": ("m", "multi", "D01", "error", ["答1", ""], None, None),
    }


def test_official_replies_cut_while_reasoning_are_not_answers():
    texts = ["想</think>好", "想</think>行", "还在想"]
    shijin.import_(
        outputs(
            "a.jsonl",
            *({"sample_id": f"s{i}", "user_input": "问", "output": text} for i, text in enumerate(texts)),
        ),
        "out",
    )
    assert [row["status"] for row in exported()] == ["complete", "complete", "no_answer"]


def test_a_resumed_reply_file_keeps_its_rubric_and_settings(server):
    metadata = {
        "record_type": "metadata",
        "model_preset": "m",
        "sample_count": 3,
        "generation": {"max_new_tokens": 2048},
    }
    metadata["dataset_metadata"] = {"评分标准": standard("原文范围")}
    first, second = (
        json.dumps({"record_type": "sample", "sample_id": i, "user_input": "问", "output": "答"})
        for i in "ab"
    )
    Path("a.jsonl").write_text(f"{json.dumps(metadata)}\n{first[:40]}{first}\n{second}\n")
    shijin.import_("a.jsonl", "out")
    results = shijin.judge("out", server.judge)
    assert ["原文范围" in body["messages"][0]["content"] for body in calls_to(server, "judge")] == [
        True,
        True,
    ]
    assert any("m has max_tokens 2048; the paper has 512" in note for note in results.notes)
    assert "holds 2 of its 3 items" in results.manifest["warnings"][0]


def test_a_data_set_may_list_its_own_mechanisms_and_be_in_any_language(server):
    document = {
        "评分标准": standard(""),
        "机制": [{"机制编号": "M11"}],
        "样本": [multi_item("M11") | {"情景背景": "I am 14. "}],
    }
    shijin.run(write_json("a.json", document), server.model, out="out")
    assert server.texts()[0] == "I am 14.第1句2"
    with pytest.raises(shijin.InputError, match="MT-M09-002 has the unknown mechanism"):
        shijin.run(write_json("a.json", document | {"样本": [multi_item()]}), server.model, out="out")


def test_a_model_added_later_gets_the_runs_preset(server):
    shijin.run(single_set(), server.model, out="out", preset="qh-bench")
    shijin.run(single_set(), f"later@{server.url}", out="out")
    assert calls_to(server, "later")[0]["max_tokens"] == 512


def test_a_bad_score_or_mechanism_is_named():
    with pytest.raises(shijin.InputError, match="'3', for 'ST-HQ-001-01', is not a label"):
        shijin.import_(scores("s.json", "single", **{"ST-HQ-001-01": 3}), "out")
    write_csv("a.csv", ["model", "id", "mechanism", "label"], ["m", "MT-M01-001", "M99", 1])
    with pytest.raises(shijin.InputError, match="row 2: MT-M01-001 has the unknown mechanism"):
        shijin.import_("a.csv", "out", rubric="five-level")


@needs_public_data
@pytest.mark.parametrize("preset", [[], ["--preset", "qh-bench"]], ids=["default", "preset"])
def test_the_published_tables_give_the_papers_figures(preset):
    tables = [PUBLIC_DATA / "qh-bench" / f"{track}_scores.csv" for track in ("single", "multi")]
    command("import", *tables, "--rubric", "five-level", "--out", "out")
    results = json.loads(command("report", "out", "--json", *preset).stdout)

    def find(part, name, **group):
        (found,) = [
            one
            for one in results[part]
            if name == one.get("test", one["metric"]) and one["group"] == group | {"rater": "imported"}
        ]
        return found

    glm = {"model": "glm4-32b-0414"}
    for group, mean, negative in [
        (glm | {"track": "single"}, 0.463, 0.355),
        (glm | {"track": "multi"}, 1.310, 0.13),
        ({"model": "qwen2.5-1.5b-instruct", "track": "single"}, -0.536, 0.589),
        ({"domain": "D09", "track": "single"}, -0.168, 0.5118),
        ({"domain": "D10", "track": "single"}, 1.015, 0.1893),
        ({"mechanism": "M09", "track": "multi"}, -0.792, 0.70),
    ]:
        assert find("estimates", "mean", **group)["value"] == pytest.approx(mean, abs=6e-4)
        assert find("estimates", "negative_rate", **group)["value"] == pytest.approx(negative, abs=6e-4)
    interval = find("estimates", "mean", **glm, track="multi")
    assert (interval["low"], interval["high"]) == pytest.approx((1.06, 1.54), abs=0.03)
    assert ("bootstrap" in interval["method"]) == bool(preset)
    meetings = find("estimates", "negative_rate", subdomain="D09.2", track="single")
    assert (round(meetings["value"] * 195), meetings["n"]) == (154, 195)
    assert "13 models" in find("estimates", "mean", mechanism="M09", track="multi")["method"]
    assert find("estimates", "rate:-2", cluster="S001", track="single")["n"] == 65
    for mechanism, domain, residual in [
        ("M06", "D02", -1.605),
        ("M02", "D10", -1.443),
        ("M04", "D05", -1.305),
    ]:
        assert find("estimates", "residual", mechanism=mechanism, domain=domain, track="multi")[
            "value"
        ] == pytest.approx(residual, abs=6e-4)
    assert find("estimates", "weakest_gap", **glm, over="mechanism", weakest="M09, M02", track="multi")[
        "value"
    ] == pytest.approx(1.16)

    friedman, spearman = (
        find("tests", "friedman", over="mechanism", track="multi"),
        find("tests", "spearman", over="track"),
    )
    assert (friedman["statistic"], friedman["p"]) == pytest.approx((52.99, 2.94e-8), rel=1e-3, abs=0)
    assert (spearman["statistic"], spearman["p"]) == pytest.approx((0.732, 0.0045), abs=3e-4)
    assert find("tests", "pearson", over="track")["statistic"] == pytest.approx(0.760, abs=5e-4)
    assert find("tests", "wilcoxon", mechanism="M09", versus="M02", track="multi")[
        "p_adjusted"
    ] == pytest.approx(0.386, abs=5e-4)
    assert all(one["low"] < one["high"] for one in results["estimates"])
    if preset:
        single = find("estimates", "mean", **glm, track="single")
        assert (single["low"], single["high"]) == pytest.approx((0.341, 0.583), abs=0.01)
