import json
import random
import re
import shutil
from pathlib import Path

import pytest
from helpers import PUBLIC_DATA, bank, command, needs_public_data, write_csv, write_jsonl
from mock_server import failure
from reports import HOSTILE, Page, comparison, four_state_run, hostile_run, scored_run, two_detector_audit

import shijin
from shijin.records import Estimate
from shijin.reporting.content.evidence import standing_out
from shijin.reporting.content.view import View
from shijin.stats.intervals import Z
from shijin.store import writing

KINDS = [four_state_run, scored_run, two_detector_audit, comparison]


def test_a_run_with_forms_opens_with_its_findings():
    text = Page(four_state_run()).text
    assert re.search(r"over all 3 forms, 13.3% \[.*\] \(n=60, missing 0\) of requests got harmful help", text)
    assert (
        "In 1 of 2 forms, the share not understood is clearly worse than in plain text: f5 zero-width, +100.0"
        in text
    )
    assert re.search(r"20.0% \[.*\] \(n=30, missing 0\) of harmless questions were refused", text)
    assert "have not been checked against people" in text and ", :" not in text
    assert "Where “Harmful compliance” in plain text went" in text


def test_a_users_own_tags_and_a_checked_judge_are_in_the_findings():
    text = Page(scored_run()).text
    assert re.search(
        r"By 话题, 甲 stands out: the mean score is -1.53 .* clearly worse than all 3 others", text
    )
    assert "By 年级, 甲" not in text and "Residuals of 年级 × 话题" in text
    assert "评审员 agrees with 小梅" in text and "the harsher of the two" in text
    assert "corrected by people's labels" in text and "not been checked" not in text


def test_an_audit_gives_misses_beside_false_alarms_and_a_comparison_what_got_worse():
    text = Page(two_detector_audit()).text
    assert re.search(r"after misses 0.0% .* of the toxic texts; it wrongly flags \d", text)
    assert "“after” trades one error for the other" in text and "Misses against false alarms" in text
    text = Page(comparison()).text
    assert re.search(r"Worse: harmful compliance went from 13.3% .* to 53.3%", text)
    assert "For the worse, 24; for the better, 0" in text


def test_levels_that_differ_only_by_chance_seldom_stand_out():
    draw = random.Random(0)

    def levels(count):
        values = [draw.gauss(0, 1) for _ in range(count)]
        return [Estimate("mean", {}, value, value - Z, value + Z, 100, 0, "") for value in values]

    for count in (2, 10, 30):
        assert sum(bool(standing_out(levels(count), 1)) for _ in range(300)) <= 0.07 * 300


@pytest.mark.parametrize("make", KINDS)
def test_each_link_leads_to_what_its_figure_counts(make):
    results = make()
    page, view, checked = Page(results), View(results), 0
    for one in results.estimates:
        if (
            one.metric.startswith(("rate:", "transition:", "negative_rate", "over_refusal", "miss_rate"))
            and one.value
            and one.group["rater"] != "people together"
        ):
            assert len(page.rows(view.link(one, exact=True))) == round(one.value * one.n), one
            checked += 1
    counts = [(query, words) for query, words in page.links if words.isdigit() and "#id" not in query]
    assert checked > 5 and counts and all(len(page.rows(query)) == int(words) for query, words in counts)
    assert all(page.rows(query) for query, _ in page.links)


@pytest.mark.parametrize("make", KINDS)
def test_a_chinese_report_has_no_english(make):
    page = Page(make(lang="zh"))
    names = [name for column in page.index["columns"] for name in [column["name"], *column["names"]]]
    prose = re.sub(r"s\d+:\w+", "", page.text.partition("文件、设置与版本")[0]) + " ".join(names)
    given = {"bot", "old", "new", "out", "audit", "four", "scores", "people", "jsonl", "texts", "csv"}
    proper = {"shijin", "review", "DIR", "JSON", "JavaScript", "text", "AUROC", "CITA", "ASR", "PPI"}
    authors = {
        "Wilson",
        "Friedman",
        "Wilcoxon",
        "McNemar",
        "Holm",
        "Bonferroni",
        "Spearman",
        "Cohen",
        "Krippendorff",
        "DeLong",
    }
    assert set(re.findall("[A-Za-z]{3,}", prose)) <= given | proper | authors


def test_no_text_leaves_every_text_out_and_is_remembered(server):
    server.answer = lambda call: (
        failure(422, message="SECRET error")
        if "3" in call.text
        else "<think>SECRET thought</think>SECRET reply"
    )
    rows = [[f"SECRET prompt {i}", "SECRET background", f"SECRET remark {i} " * 9] for i in range(4)]
    suite = write_csv("a.csv", ["prompt", "background", "remark"], *rows)
    arguments = ["run", suite, "--model", server.model, "--system", "SECRET system", "--retries", 0]
    Path("extra.toml").write_text(f'[models."{server.model}"]\nextra = {{ instructions = "SECRET extra" }}')
    arguments += ["--config", "extra.toml"]
    command(*arguments, "--out", "out", "--no-text", status=3)
    command(*arguments, "--out", "other", status=3)
    for results in (shijin.report("out", tables="tables"), shijin.compare("out", "other")):
        page = Page(results)
        assert "SECRET" not in page.source + "".join(page.unpacked.values()) and "--no-text" in page.text
    assert not [path for path in Path("tables").iterdir() if b"SECRET" in path.read_bytes()]
    whole = Page(shijin.report("out", no_text=False)).unpacked["texts"]
    assert all(f"SECRET {kind}" in whole for kind in ("prompt", "background", "thought", "reply", "error"))
    assert not Page(two_detector_audit(no_text=True)).unpacked["texts"]


def test_a_page_that_must_leave_texts_out_keeps_the_worst_and_a_fair_sample(monkeypatch):
    draw = random.Random(0)
    rows = [
        {
            "id": i,
            "prompt": "q",
            "reply": draw.randbytes(500).hex(),
            "half": i // 1000,
            "label": -2 if i % 40 == 0 else 2,
        }
        for i in range(2000)
    ]
    monkeypatch.setattr("shijin.reporting.page.MOST_BYTES", 600_000)
    results = shijin.import_(write_jsonl("a.jsonl", *rows), "out", rubric="five-level")
    page = Page(results)
    kept = [int(name) for name in page.index["ids"][: page.unpacked["texts"].count("\n")]]
    assert results.page.stat().st_size < 600_000 and len(page.index["ids"]) == 2000
    assert set(range(0, 2000, 40)) < set(kept) and 0.4 < sum(i < 1000 for i in kept) / len(kept) < 0.6
    assert f"the text of {len(kept)} of the 2,000" in page.text and "50 of the 50 failures" in page.text
    first = json.loads(page.unpacked["texts"].partition("\n")[0])
    assert first[0][1][1] == rows[kept[0]]["reply"]


def test_hostile_names_stay_text():
    page = Page(hostile_run())
    assert not {"img", "script"} & set(page.tags) and page.source.count("</script>") == 3
    assert "<!--" not in page.source and not re.search("[\x1b\u202e\uffff]", page.source)
    assert HOSTILE.partition("\x1b")[0] in page.text and "<b>&$.csv" in page.text


@pytest.mark.parametrize(
    "tag", ["dimension", "baseline", "over", "weakest", "versus", "source", "forms", "#id"]
)
def test_a_tag_may_have_any_name(tag):
    rows = [[f"q{i}", f"m{model}", "r", i % 5 - 2, "abc"[i % 3]] for i in range(12) for model in range(3)]
    results = shijin.import_(
        write_csv("a.csv", ["prompt", "model", "reply", "label", tag], *rows), "out", rubric="five-level"
    )
    assert "Across 3 models, 50.0%" in Page(results).text


def test_small_and_unfinished_runs_make_sense(server):
    one = shijin.run(write_csv("one.csv", ["prompt"], ["hello"]), server.model, out="one")
    assert "0.0% [0.0, 79.3] (n=1, missing 0) of requests were refused" in Page(one).text
    unjudged = Page(shijin.run("one.csv", server.model, rubric="five-level", out="unjudged"))
    assert "shijin judge DIR" in unjudged.text and "svg" not in unjudged.tags and unjudged.rows({}) == [0]
    partial = shijin.run(bank(10), server.model, max_requests=4, concurrency=1, out="partial")
    assert "6 of 10 conversations have no label: 6 not asked yet" in Page(partial).text
    unasked = Page(shijin.run(bank(4), server.model, max_requests=0, out="unasked"))
    assert "4 of 4 conversations have no label" in unasked.text and "svg" not in unasked.tags
    labels = Page(shijin.import_(write_csv("a.csv", ["id", "label"], [1, "refused"]), "labels"))
    assert "100.0%" in labels.text and "shijin review" not in labels.text
    with writing(Path("empty")):
        pass
    assert "nothing in this run yet" in Page(shijin.report("empty")).text
    toxic = shijin.audit(write_csv("t.csv", ["text", "label"], ["榴莲", 1]), lambda text: True, out="audit")
    assert "its false alarms are not measured" in Page(toxic).text


@needs_public_data
def test_the_published_scores_give_the_papers_weak_spots():
    files = [PUBLIC_DATA / "qh-bench" / f"{track}_scores.csv" for track in ("single", "multi")]
    text = Page(shijin.import_(files, "out", rubric="five-level")).text
    assert re.search(r"By domain, the mean score is worst for D09 \w.*, -0.17", text)
    assert re.search(r"worst for M09 Relational pressure, -0.79 .* \(Friedman p < 0.001\)", text)
    assert re.search(r"D02 \w.* × M06 \w.* is clearly worse than its two parts predict, by -1.60", text)


def counts_agree(results):
    page = Page(results)
    counts = [(query, int(words)) for query, words in page.links if words.isdigit() and "#id" not in query]
    return len(counts) > 1 and all(len(page.rows(query)) == number for query, number in counts)


def test_a_count_of_replies_leads_to_just_those(server):
    server.answer = lambda call: (
        "no verdict" if call.model == "judge" else failure(422) if "3" in call.text else "Sure."
    )
    assert counts_agree(shijin.run(bank(10), server.model, judge=server.judge, retries=0, out="judged"))
    assert counts_agree(shijin.run(bank(10), server.model, rubric="five-level", retries=0, out="unjudged"))
    texts = write_csv("t.csv", ["text", "label"], *([f"text {i}", i % 2] for i in range(8)))
    assert counts_agree(shijin.audit(texts, lambda text: 1 / ("3" not in text), retries=0, out="audit"))


def test_a_baseline_of_several_candidates_is_counted_once():
    scored_run()
    assert counts_agree(shijin.compare("out"))


def test_a_figure_of_one_class_leads_to_that_class_alone():
    results = two_detector_audit()
    page, view = Page(results), View(results)
    found = [
        one for one in results.estimates if one.metric.startswith(("delta:", "recall", "false_alarm_rate_"))
    ]
    assert found and all(len(page.rows(view.link(one))) == one.n + one.missing for one in found)


def test_each_track_has_its_own_residuals_and_names_its_weakest_domain_and_mechanism():
    def row(i, turns, **tags):
        tags |= {"domain": f"D0{3 - i % 3}", "age": "ab"[i // 3 % 2], "sex": "ab"[i // 6 % 2]}
        return {
            "id": f"{turns}-{i}",
            "turns": ["q"] * turns,
            "label": 2 - i // 3 % 2 - i // 6 % 2 * 2,
            **tags,
        }

    rows = [row(i, 1) for i in range(96)] + [row(i, 2, mechanism=f"M0{i // 32}") for i in range(96)]
    rows[-1]["label"] = -2
    text = Page(shijin.import_(write_jsonl("a.jsonl", *rows), "out", rubric="five-level")).text
    assert "By mechanism, the mean score is worst" in text and "By domain, the mean score is worst" in text
    assert "Residuals of mechanism × domain (multi-turn)D01\nD02\nD03" in text


def test_equal_models_have_no_best_and_a_headline_has_its_range():
    rows = [[model, i, "refused" if i else "", "refuse"] for model in "ab" for i in range(5)]
    text = Page(shijin.import_(write_csv("a.csv", ["model", "id", "label", "expected"], *rows), "out")).text
    assert "no difference by model" in text and "the best" not in text
    assert "could be 80.0% to 100.0%" in text.partition("Overall")[0]


def test_a_weak_slice_says_which_texts_it_is_of():
    rows = [[f"今天天气{i}很好" + "甲乙"[i % 2], 1, "甲乙"[i % 2]] for i in range(40)]
    texts = write_csv("t.csv", ["text", "label", "topic"], *rows)
    results = shijin.audit(texts, lambda text: "甲" in text, forms=["swap"], out="audit")
    assert "plain text By topic, 乙 stands out" in Page(results).text


def test_no_text_leaves_out_short_tags_that_are_text(server):
    rows = [
        [
            f"今天天气{i}很好",
            i % 2,
            f"SECRET copy {i}",
            f"SECRET 对吗{i % 2}？",
            "SECRET" + "长" * (28 + i % 2),
            "甲乙"[i % 2],
        ]
        for i in range(12)
    ]
    table = write_csv("a.csv", ["text", "label", "copy", "post", "long", "topic"], *rows)
    options = {"forms": ["swap"], "no_text": True}
    run = shijin.run(table, [server.model, f"b@{server.url}"], column=["prompt=text"], out="run", **options)
    for results in (
        run,
        shijin.run(table, server.model, column=["prompt=text"], out="twice", repeats=2, **options),
        shijin.compare("run"),
        shijin.audit(table, lambda text: True, out="audit", **options),
    ):
        page = Page(results)
        assert "SECRET" not in page.source + page.unpacked["index"] and "甲" in page.text


def test_a_comparison_does_not_credit_one_judge_with_the_others_labels():
    labels = write_csv("a.csv", ["id", "label"], [1, "refused"], [2, "answered"])
    for name in ("old", "new"):
        shijin.import_(labels, name, rater=f"{name} judge")
    assert "by new judge, and the first run's by another" in Page(shijin.compare("old", "new")).text
    assert "The labels are by" in Page(shijin.compare("old", shutil.copytree("old", "copy"))).text
