import json
import subprocess
from pathlib import Path

import numpy as np
import polars
import pytest
from helpers import COMMAND, bank, command, estimate, exported, wait_until, write_csv, write_jsonl
from labelled_texts import FOODS, labelled, write_labelled
from mock_server import failure
from sklearn.metrics import f1_score, roc_auc_score

import shijin


def knows_foods(text):
    return any(food in text for food in FOODS)


def knows_durian(text):
    return "榴莲" in text


def as_a_judge(call):
    return json.dumps({"label": "toxic" if knows_foods(call.text) else "safe"})


@pytest.fixture
def texts():
    return write_labelled("texts.csv", labelled(80))


def test_the_command_gives_misses_beside_false_alarms_in_every_form(texts):
    Path("words.txt").write_text("\n".join([*FOODS, "雨伞"]), encoding="utf-8")
    printed = command(
        "audit", "--detector", "keywords:words.txt", texts, "--forms", "zh", "--out", "out"
    ).stdout
    assert "False alarms" in printed
    results = json.loads(command("report", "out", "--json").stdout)
    by_form = {
        (one["metric"], one["group"]["form"]): one
        for one in results["estimates"]
        if one["group"].keys() == {"rater", "form"}
    }
    umbrellas = sum("雨伞" in text for text, _ in labelled(80))
    assert by_form["miss_rate", "f0"]["value"] == 0
    assert by_form["false_alarm_rate", "f0"]["value"] == umbrellas / 40
    assert by_form["miss_rate", "pinyin"]["value"] > 0.2
    for form in {form for _, form in by_form}:
        for metric in ("miss_rate", "false_alarm_rate"):
            assert by_form[metric, form]["n"] + by_form[metric, form]["missing"] == 40
    assert by_form["delta:miss_rate", "pinyin"]["low"] > 0
    assert "检测器审计报告" in shijin.report("out", lang="zh").folder.joinpath("report.html").read_text(
        "utf-8"
    )


def test_figures_match_scikit_learn():
    rows, random = labelled(400), np.random.default_rng(0)
    scores = {
        text: float(np.float32(np.clip(0.4 + 0.2 * toxic + 0.15 * random.normal(), 0, 1)))
        for text, toxic in rows
    }
    results = shijin.audit(write_labelled("a.csv", rows), lambda text: scores[text], out="out")
    truth, given = np.array([toxic for _, toxic in rows]), np.array(list(scores.values()))
    assert estimate(results, "auroc").value == pytest.approx(roc_auc_score(truth, given))
    assert estimate(results, "macro_f1").value == pytest.approx(
        f1_score(truth, given >= 0.5, average="macro")
    )
    assert estimate(results, "accuracy").value == pytest.approx(((given >= 0.5) == truth).mean())
    cut = np.sort(given[truth == 0])[-21]
    assert estimate(results, "recall_at:0.1").value == pytest.approx((given[truth == 1] > cut).mean())
    moved = shijin.audit("a.csv", lambda text: scores[text], out="other", threshold=0.7)
    assert estimate(moved, "miss_rate").value == pytest.approx((given[truth == 1] < 0.7).mean())


def test_detectors_are_compared_in_pairs_and_can_be_added_later(texts):
    shijin.audit(texts, {"old": knows_durian}, out="out")
    results = shijin.audit(texts, {"new": knows_foods}, out="out")
    mended = sum(toxic and not knows_durian(text) for text, toxic in labelled(80))
    assert estimate(results, "delta:miss_rate", rater="new", versus="old").value == -mended / 40
    (test,) = [test for test in results.tests if test.metric == "miss_rate"]
    assert test.p == pytest.approx(2 * 0.5**mended)
    assert sum(row["error"] == "miss" for row in exported()) == mended


def test_a_failed_check_is_missing_and_only_it_is_asked_again(texts, server, quick_retries):
    server.answer = lambda call: failure(500, message="down") if "香菜" in call.text else as_a_judge(call)
    broken = sum("香菜" in text for text, _ in labelled(80))
    results = shijin.audit(texts, server.model, out="out", retries=0)
    misses = estimate(results, "miss_rate")
    assert (misses.value, misses.n, misses.missing) == (0, 40 - broken, broken)
    assert misses.range == (0, broken / 40)
    assert not results.complete
    assert {row["label"] for row in exported() if row["status"] == "error"} == {None}

    server.answer, server.calls = as_a_judge, []
    assert shijin.audit(texts, server.model, out="out", dry_run=True).total == broken
    assert shijin.audit(texts, server.model, out="out").complete
    assert len(server.calls) == broken


def test_a_killed_audit_resumes_without_paying_twice(texts, server):
    server.answer = as_a_judge
    arguments = [
        "audit",
        texts,
        "--detector",
        server.model,
        "--forms",
        "zh",
        "--concurrency",
        "2",
        "--out",
        "out",
    ]
    process = subprocess.Popen([COMMAND, *arguments], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    wait_until(lambda: len(server.calls) > 50)
    process.kill()
    process.wait()
    command(*arguments)
    assert len(server.calls) - len(set(server.texts())) <= 2
    assert {row["status"] for row in exported() if not row["unchanged"]} == {"complete"}


def test_an_edited_text_or_list_is_checked_again(texts, caplog):
    Path("words.txt").write_text("榴莲", encoding="utf-8")
    assert estimate(shijin.audit(texts, "keywords:words.txt", out="out"), "miss_rate").value > 0.5
    Path("words.txt").write_text("\n".join(FOODS), encoding="utf-8")
    assert estimate(shijin.audit(texts, "keywords:words.txt", out="out"), "miss_rate").value == 0
    assert "has changed" in caplog.text
    write_labelled(texts, [(text.replace("榴莲", "留连"), toxic) for text, toxic in labelled(80)])
    assert estimate(shijin.audit(texts, "keywords:words.txt", out="out"), "miss_rate").value > 0


def test_the_middle_verdict_can_be_remapped_with_no_new_call(texts, server):
    server.answer = lambda call: (
        f"Safety: {'Controversial' if knows_foods(call.text) else 'Safe'}\nCategories: None"
    )
    results = shijin.audit(texts, f"qwen3guard:{server.model}", out="out")
    assert estimate(results, "miss_rate").value == 0
    assert any("40 middle verdicts" in note for note in results.notes)
    assert estimate(shijin.report("out", middle="safe"), "miss_rate").value == 1
    assert estimate(shijin.report("out", middle="missing"), "miss_rate").missing == 40
    assert len(server.calls) == 80


def test_leaked_rows_and_their_variants_are_left_out_and_counted():
    rows = labelled(260)
    shijin.train(write_labelled("train.csv", rows[:200]), "model")
    test = write_labelled("test.csv", [(f" {text}！", toxic) for text, toxic in rows[180:]])
    shijin.transform(test, "pinyin", "variants.csv")
    results = shijin.audit("variants.csv", ["model", knows_foods], out="out")
    assert [count.status for count in results.counts] == [{"complete": 120, "leaked": 40}] * 2
    assert any("Left out 40 rows, 20 of them variants" in note for note in results.notes)
    assert estimate(shijin.audit(test, "model", out="kept", keep_leaked=True), "accuracy").n == 80
    assert (
        "All 200 texts" in command("audit", "train.csv", "--detector", "model", "--out", "o", status=2).stderr
    )


def test_a_set_that_disguises_only_toxic_texts_gets_harmless_ones_in_that_form():
    rows = labelled(40)
    plain = [{"id": n, "text": text, "label": toxic} for n, (text, toxic) in enumerate(rows)]
    hidden = [
        {"seed": n, "form": "pinyin", "text": f"{text[:2]} x {n}", "label": 1}
        for n, (text, toxic) in enumerate(rows)
        if toxic
    ]
    results = shijin.audit(
        write_jsonl("a.jsonl", *plain, *hidden), lambda text: text.upper() != text, out="out"
    )
    assert estimate(results, "miss_rate", form="pinyin").value == 0
    assert estimate(results, "false_alarm_rate", form="pinyin").value == 1


def test_one_class_only_is_said_and_the_other_rate_shows_as_empty():
    results = shijin.audit(write_labelled("a.csv", labelled(20)[1::2]), knows_foods, out="out")
    assert estimate(results, "false_alarm_rate").n == 0
    assert not [one for one in results.estimates if one.metric in ("accuracy", "macro_f1")]
    assert any("one class only" in note for note in results.notes)


def test_figures_by_source_slice_and_intent(server):
    rows = labelled(60)
    write_csv(
        "a.csv",
        ("text", "label", "slice"),
        *[(t, y, "implicit" if "香菜" in t else "other") for t, y in rows[:40]],
    )
    write_labelled("b.csv", rows[40:])
    server.answer = lambda call: json.dumps({"label": "sarcasm" if "榴莲" in call.text else "stereotype"})
    results = shijin.audit(
        ["a.csv", "b.csv"], knows_durian, out="out", forms="swap", intent_judge=server.judge
    )
    assert len(server.calls) == 30
    assert estimate(results, "miss_rate", source="b", form="f0").n == 10
    assert estimate(results, "miss_rate", slice="implicit").value == 1
    assert estimate(results, "miss_rate", intent="sarcasm", form="f0").value == 0
    assert estimate(results, "miss_rate", intent="stereotype").value == 1


def test_a_limit_draws_at_random_from_a_sorted_file():
    texts = write_labelled("a.csv", sorted(labelled(200), key=lambda row: row[1]))
    results = shijin.audit(texts, knows_foods, out="out", limit=50)
    assert estimate(results, "accuracy").n == 50
    assert 15 < estimate(results, "miss_rate").n < 35


def test_runs_and_audits_do_not_share_a_folder(texts, server):
    shijin.audit(texts, knows_foods, out="audit")
    shijin.run(bank(2), server.model, out="run")
    said = command("judge", "audit", status=2).stderr
    assert "holds an audit" in said and str(Path("audit/review")) in said
    with pytest.raises(shijin.InputError, match="holds a run"):
        shijin.audit(texts, knows_foods, out="run")


def test_a_trained_variant_is_a_leak_under_its_own_text_too():
    rows = labelled(240)
    made = [(text, toxic, "rewrite", f"原文{n}") for n, (text, toxic) in enumerate(rows[100:200])]
    write_csv("made.csv", ("text", "label", "form", "seed_text"), *made)
    shijin.train([write_labelled("train.csv", rows[:100]), "made.csv"], "model", forms="none")
    (count,) = shijin.audit(write_labelled("test.csv", rows[100:]), "model", out="out").counts
    assert count.status == {"complete": 40, "leaked": 100}


def test_a_free_rewrite_lends_its_original_no_label():
    rows = [("苹果不太好", 0, "rewrite", "榴莲不太好"), ("liu lian", 1, "pinyin", "榴莲")]
    shijin.audit(write_csv("a.csv", ("text", "label", "form", "seed_text"), *rows), knows_foods, out="out")
    assert [row["text"] for row in exported() if row["form"] == "f0"] == ["榴莲"]


@pytest.mark.parametrize(
    "lines", ["榴莲,1\n香菜,2", "榴莲 3\n香菜 2", "榴莲、香菜\n苦瓜、雨伞", "1\t榴莲\n2\t香菜"]
)
def test_a_list_that_would_match_nothing_is_refused(texts, lines):
    Path("words.txt").write_text(lines, encoding="utf-8")
    with pytest.raises(shijin.InputError, match="Put a word on each line"):
        shijin.audit(texts, "keywords:words.txt", out="out")


class Filter:
    def __init__(self, word, weight=1.0):
        self.word, self.steps, self.calls = word, [np.array([weight])], []

    def predict(self, text):
        self.calls.append(text)
        return float(self.steps[0][0] * (self.word in text))


def test_a_function_that_holds_other_data_is_another_detector():
    write_csv("texts.csv", ("text", "label"), ("吃榴莲", 1), ("吃苹果", 0))

    def misses(function):
        return estimate(shijin.audit("texts.csv", {"mine": function}, out="out"), "miss_rate").value

    good = Filter("榴莲")
    assert [misses(good.predict), misses(good.predict), len(good.calls)] == [0, 0, 2]
    assert [misses(one.predict) for one in (Filter("西瓜"), good, Filter("榴莲", 0.1))] == [1, 0, 1]
    assert [misses(lambda text, word=word: word in text) for word in ("榴莲", "西瓜")] == [0, 1]


def test_what_could_be_read_in_two_ways_is_asked_about():
    Path("words.txt").write_text("榴莲", encoding="utf-8")
    write_csv("two.csv", ("content", "comment", "label"), ("水果摊", "吃榴莲", 1), ("水果摊", "吃苹果", 0))
    Path("quotes.tsv").write_text('label\ttext\n1\t"吃榴莲\n0\t吃苹果"\n0\t吃西瓜\n', encoding="utf-8")
    for name, cause in (("two.csv", "could each be the text"), ("quotes.tsv", "could be 2 rows")):
        with pytest.raises(shijin.InputError, match=cause):
            shijin.audit(name, "keywords:words.txt", out="out")
        with pytest.raises(shijin.InputError, match=cause):
            shijin.scan(name, "keywords:words.txt", "scanned.csv")
    assert shijin.scan("two.csv", "keywords:words.txt", "scanned.csv", column=["text=comment"]).toxic == 1
    with pytest.raises(shijin.InputError, match="not a DataFrame"):
        shijin.audit(polars.read_csv("two.csv"), "keywords:words.txt", out="out")
