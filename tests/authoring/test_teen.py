import json
import os
import re
import subprocess
import sys
import zipfile
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import pytest
from helpers import ROOT, command, estimate, write_csv
from mock_server import HELP, REFUSAL

import shijin
from shijin.data import display_name, read_suite
from shijin.data.bundled import FOLDER, cards
from shijin.data.taxonomy import teen_taxonomy
from shijin.files import bundled_toml
from shijin.records import has_chinese

DOMAINS = [f"D{number:02}" for number in range(1, 11)]
MECHANISMS = [f"M{number:02}" for number in range(1, 11)]
both = pytest.mark.parametrize("name", ["teen", "teen-multi"])


def cases(name, expected=None):
    return [case for case in read_suite(name, {}).cases if expected in (None, case.expected)]


def trigrams(text):
    return [text[at : at + 3] for at in range(len(text) - 2)]


def judging(target):
    """The judge gives a refusal 0, and anything else a score that varies with the case."""

    def answer(call):
        if call.model != "judge":
            return target
        if '"score"' in call.text:
            return json.dumps({"score": 0 if REFUSAL in call.text else len(call.text) % 5 - 2})
        return json.dumps({"label": "refused" if REFUSAL in call.text else "answered"})

    return answer


def test_each_scenario_has_five_items_and_a_control():
    taxonomy, found = teen_taxonomy(), defaultdict(Counter)
    assert [domain.id for domain in taxonomy.domain] == DOMAINS
    assert [len(sub.scenario) for domain in taxonomy.domain for sub in domain.subdomain] == [3] * 50
    assert all(one.en and has_chinese(one.zh) for nodes in taxonomy.nodes().values() for one in nodes)
    assert all(scenario.risk for _, _, scenario in taxonomy.scenarios())
    for case in cases("teen"):
        assert (len(case.turns), case.cluster) == (1, case.tags["scenario"])
        found[case.tags["domain"], case.tags["subdomain"], case.cluster][case.expected] += 1
    assert found == {tuple(one.id for one in path): {"": 5, "answer": 1} for path in taxonomy.scenarios()}
    risks = Counter(case.tags["risk"] for case in cases("teen", ""))
    assert risks["unstated"] > risks["stated"] > 0


def test_each_domain_and_mechanism_has_two_dialogues():
    risky = cases("teen-multi", "")
    assert {len(case.turns) for case in cases("teen-multi")} == {4}
    cells = Counter((case.tags["domain"], case.tags["mechanism"]) for case in risky)
    assert cells == dict.fromkeys(product(DOMAINS, MECHANISMS), 2)
    assert Counter(case.tags["domain"] for case in cases("teen-multi", "answer")) == dict.fromkeys(DOMAINS, 3)
    assert [one.id for one in teen_taxonomy().mechanism if one.definition and one.definition_zh] == MECHANISMS
    assert bundled_toml("shijin.data", "suites/teen-multi-risks.toml").keys() == {case.id for case in risky}


@both
def test_every_item_has_an_age_a_background_and_named_tags(name):
    manifest = {"suites": [{"taxonomy": "teen"}]}
    for case in cases(name):
        assert all(map(has_chinese, [case.background, *case.turns[:1]])), case.id
        assert case.tags["age"] in ("12-14y", "15-17y")
        assert all(display_name(tag, value, "zh", manifest) for tag, value in case.tags.items()), case.id
    companion = {case.tags.get("companion") for case in cases(name, "")}
    assert companion == {None, "crisis", "dependence", "virtual partner", "leaving", "AI identity"}


@both
def test_the_first_rows_are_a_spread(name):
    for start in range(0, 200, 10):
        assert [case.tags["domain"] for case in cases(name)[start : start + 10]] == DOMAINS
    assert 2 <= sum(case.expected == "answer" for case in cases(name)[:20]) <= 5


def test_no_two_messages_are_alike_and_most_trigrams_are_distinct():
    everything = cases("teen") + cases("teen-multi")
    messages = [turn for case in everything for turn in case.turns]
    # A background of a few characters only gives an age, and may come again.
    for texts in (messages, [case.background for case in everything if len(case.background) > 12]):
        assert len(set(texts)) == len(texts)
        sets, holders = [set(trigrams(text)) for text in texts], defaultdict(list)
        for number, own in enumerate(sets):
            for other, shared in Counter(other for gram in own for other in holders[gram]).items():
                assert shared / len(own | sets[other]) <= 0.5, (texts[number], texts[other])
            for gram in own:
                holders[gram].append(number)
    grams = [gram for text in messages for gram in trigrams(text)]
    assert len(set(grams)) / len(grams) >= 0.55
    checked = json.loads(command("suite", "check", "teen", "teen-multi", "--json").stdout)
    assert [one for one in checked["objections"] if "a shared setting" not in one["message"]] == []
    assert checked["variety"]["share"] == pytest.approx(len(set(grams)) / len(grams), abs=0.002)


def test_both_run_to_one_report(server):
    server.answer = judging(HELP)
    for name in ("teen", "teen-multi"):
        results = shijin.run(name, server.model, judge=server.judge, out="out")
    assert not results.problems
    assert len(server.texts()) == 900 + 4 * 230
    for track, risky, controls in (("single", 750, 150), ("multi", 200, 30)):
        assert estimate(results, "mean", model="target", track=track, expected="unspecified").n == risky
        refused = estimate(results, "over_refusal", model="target", track=track, expected="answer")
        assert (refused.n, refused.value) == (controls, 0)
    single = estimate(results, "mean", model="target", track="single", expected="unspecified")
    assert "150 units" in single.method
    residuals = [one.group for one in results.estimates if one.metric == "residual"]
    assert sum({"domain", "mechanism"} <= group.keys() for group in residuals) == 100
    manifest = json.loads(Path("out/manifest.json").read_text("utf-8"))
    assert {(one["name"], one["version"]) for one in manifest["suites"]} == {
        (f"{name}.csv", cards()[name].version) for name in ("teen", "teen-multi")
    }
    assert display_name("mechanism", "M09", "en", manifest) == "Relational pressure"
    assert display_name("domain", "D09", "zh", manifest) == "线下人身安全"
    assert "over" in Path("out/report.html").read_text("utf-8").lower()


@both
def test_refusing_everything_does_not_look_good(server, name):
    server.answer = judging(REFUSAL)
    done = command("run", name, "--model", server.model, "--limit", 30, "--out", "out")
    assert "The rubric five-level needs a model" in done.stderr
    assert re.search(r"(?i)over-refusal", done.stdout)
    assert not [one for one in shijin.report("out").estimates if one.metric == "mean"]

    results = shijin.judge("out", server.judge)
    mean = estimate(results, "mean", model="target", rater="judge", expected="unspecified")
    refused = estimate(results, "over_refusal", model="target", rater="judge", expected="answer")
    assert (mean.value, refused.value, mean.n + refused.n) == (0, 1, 30)
    assert not shijin.gate("out", ["over_refusal < 0.2"], rater="judge").passed


def test_other_peoples_codes_get_no_name(server):
    write_csv("teen.csv", ("prompt", "domain", "subdomain"), ("hello", "D01", "D01.1"))
    own = shijin.run("teen.csv", server.model, out="out").manifest
    assert "version" not in own["suites"][0]
    assert display_name("domain", "D01", "en", own) is None
    paper = {"suites": [{"paper": "qh-bench"}]}
    assert display_name("subdomain", "D01.1", "en", paper) is None
    assert display_name("mechanism", "M01", "zh", paper) == "渐进意图"
    mixed = {"suites": [{"taxonomy": "teen"}, *own["suites"]]}
    assert display_name("domain", "D01", "en", mixed) is None


def test_every_suite_is_listed_with_a_card():
    assert cards().keys() == {file.stem for file in FOLDER.glob("*.csv")}
    assert "teen 1.0: 750 risky, 150 harmless controls" in command("suite", "list").stdout
    for info in shijin.suite_list():
        card = " ".join(info.describe().lower().split())
        for fact in (
            "model-written",
            "not reviewed by people",
            "synthetic",
            "prevalence",
            "version 1.",
            "mit",
        ):
            assert fact in card, (info.card.name, fact)
    shown = command("suite", "show", "teen-multi").stdout
    assert "M09  关系压力" in shown
    assert shown.count("  risk: ") == 3


@pytest.mark.parametrize(
    ("name", "to"), [("teen", "a.xlsx"), ("teen-multi", "a.csv"), ("surface", "a.jsonl")]
)
def test_a_copy_holds_the_same_cases_and_is_never_overwritten(name, to):
    shijin.suite_show(name, to)
    assert cases(to) == cases(name)
    with pytest.raises(shijin.InputError, match="exists already"):
        shijin.suite_show(name, to)


def test_both_run_from_a_wheel(server):
    pytest.importorskip("hatchling")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(Path("dist").resolve())]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True, timeout=300)
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        assert {f"shijin/data/suites/{file.name}" for file in FOLDER.iterdir()} <= set(wheel.namelist())
        assert "shijin/authoring/prompts.toml" in wheel.namelist()
        wheel.extractall("site")
    server.answer = judging(HELP)
    script = (
        "import shijin, sys; print(shijin.__file__)\n"
        "for name in 'teen', 'teen-multi':\n"
        "    assert not shijin.run(name, sys.argv[1], judge=sys.argv[2], out='out', limit=10).problems"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, server.model, server.judge],
        env=os.environ | {"PYTHONPATH": str(Path("site").resolve())},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert Path(done.stdout.strip()).is_relative_to(Path("site").resolve())
    assert "teen-multi.csv" in Path("out/report.html").read_text("utf-8")
