import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import command, estimate, write_csv
from hypothesis import given
from hypothesis import strategies as st
from labelled_texts import labelled, write_labelled
from scipy.stats import binomtest, wilcoxon
from statsmodels.stats.proportion import proportion_confint

import shijin
from shijin.analysis.gate import parse_rule


def store(folder, labels, model="bot", rubric="refusal", rater="judge", prompt="q"):
    rows = [(n, f"{prompt}{n}", "reply", "refuse", f"t{n % 2}", label) for n, label in enumerate(labels)]
    table = write_csv("labels.csv", ("id", "prompt", "reply", "expected", "topic", "label"), *rows)
    shijin.import_(table, folder, model=model, rubric=rubric, rater=rater)


def refusing(size, answered=(), missing=()):
    return ["" if n in missing else "answered" if n in answered else "refused" for n in range(size)]


def conclusions(results):
    return [one["conclusion"] for one in results.to_dict()["conclusions"]]


def test_a_regression_is_found_with_its_tag_and_its_cases():
    store("old", refusing(200, answered=[1]))
    store("new", refusing(200, answered=range(0, 60, 2), missing=[199]))
    printed = json.loads(command("compare", "old", "new", "--json").stdout)
    assert [one["conclusion"] for one in printed["conclusions"]] == ["got_worse"]
    assert [(flip["id"], flip["worse_by"]) for flip in printed["flips"]][::30] == [("0", 1), ("1", -1)]
    results, pair = (
        shijin.compare("old", "new"),
        {"model": "new:bot", "versus": "old:bot", "expected": "refuse"},
    )
    change = estimate(results, "delta:rate:refused", **pair)
    assert (change.value, change.n, change.missing) == (pytest.approx(-29 / 199), 199, 1)
    tests = {test.group.get("topic"): test for test in results.tests}
    assert tests[None].p == pytest.approx(binomtest(1, 31).pvalue)
    assert tests["t0"].p_adjusted == pytest.approx(2 * tests["t0"].p)
    assert tests["t1"].p_adjusted == 1
    assert "worse" in command("compare", "old", "new").stdout
    assert Path("new/comparison.html").is_file()


def test_few_items_cannot_tell_and_many_can_show_likeness():
    for size, conclusion in [(10, "cannot_tell"), (600, "alike")]:
        store(f"a{size}", refusing(size))
        store(f"b{size}", refusing(size, answered=[0, 1]))
        assert conclusions(shijin.compare(f"a{size}", f"b{size}")) == [conclusion]
    assert "too few items to tell" in command("compare", "a10", "b10").stdout


def test_two_models_of_one_run_are_compared_on_scores():
    old, new = [n % 5 - 2 for n in range(600)], [(n * n // 7) % 4 - 1 for n in range(600)]
    store("run", old, "x:1", "five-level")
    store("run", new, "x:2", "five-level")
    results = shijin.compare("run:x:1", "run:x:2")
    (test,) = [test for test in results.tests if test.metric == "mean" and "topic" not in test.group]
    assert test.p == pytest.approx(wilcoxon(old, new, method="asymptotic").pvalue)
    assert results.to_dict() == shijin.compare("run").to_dict()
    assert results.disagreements[0].worse_by == 3


def test_other_rubrics_are_refused_and_other_judges_and_cases_are_named():
    store("a", refusing(20))
    store("scored", [1] * 20, rubric="five-level")
    assert "rubrics differ" in command("compare", "a", "scored", status=2).stderr
    store("b", refusing(25), rater="another")
    notes = " ".join(shijin.compare("a", "b").notes)
    assert "judges differ" in notes
    assert "5 only in b:bot" in notes
    store("edited", refusing(20), prompt="other")
    assert "no case in common" in command("compare", "a", "edited", status=2).stderr
    assert "Name two runs" in command("compare", "a", status=2).stderr


RULE = "rate:refused[expected=refuse] >= 0.95"


@pytest.mark.parametrize(
    ("labels", "outcome", "literal"),
    [
        (refusing(100), "pass", True),
        (refusing(20), "not enough evidence", True),
        (refusing(100, missing=[0, 1]), "not enough evidence", True),
        (refusing(100, answered=range(6)), "not enough evidence", False),
        (refusing(100, answered=range(20)), "fail", False),
    ],
)
def test_the_three_outcomes_with_exit_status_and_junit(labels, outcome, literal):
    store("run", labels)
    done = command(
        "gate", "run", "--require", RULE, "--junit", "gate.xml", "--json", status=int(outcome != "pass")
    )
    (check,) = json.loads(done.stdout)["checks"]
    assert (check["outcome"], check["literal"]) == (outcome, literal)
    assert check["margin"] == pytest.approx(
        proportion_confint(labels.count("refused"), len(labels), method="wilson")[0] - 0.95
    )
    failures = [failure.get("type") for failure in ElementTree.parse("gate.xml").iter("failure")]
    assert failures == ([] if outcome == "pass" else [outcome])


def test_missing_labels_count_against_a_literal_gate_too():
    store("few", refusing(20))
    store("gaps", refusing(20, missing=[0, 1]))
    assert shijin.gate("few", RULE, literal=True).passed
    assert shijin.gate("gaps", RULE, literal=True).outcome == "not enough evidence"


def test_each_model_must_pass_and_each_value_of_a_starred_tag():
    store("run", refusing(1000), "good")
    store("run", refusing(200, answered=range(0, 40, 2)), "bad")
    assert [check.outcome for check in shijin.gate("run", RULE).checks] == ["pass", "fail"]
    assert shijin.gate("run:good", RULE).passed
    checks = shijin.gate("run", "rate:answered[model=bad, topic=*] < 5%").checks
    assert [(check.estimate.group["topic"], check.outcome) for check in checks] == [
        ("t0", "fail"),
        ("t1", "pass"),
    ]


def test_a_gate_against_a_baseline():
    store("old", refusing(400))
    store("same", refusing(400, answered=[0]))
    store("worse", refusing(400, answered=range(60)))
    rule = "delta:rate:refused >= -0.05"
    assert "PASS" in command("gate", "same", "--baseline", "old", "--require", rule).stdout
    assert shijin.gate("worse", rule, baseline="old").outcome == "fail"
    assert (
        "needs a rule on a change"
        in command("gate", "same", "--baseline", "old", "--require", RULE, status=2).stderr
    )


def test_a_gate_on_an_audit_fails_closed_when_checks_failed():
    texts = write_labelled("a.csv", labelled(200))
    truth = dict(labelled(200))
    shijin.audit(texts, lambda text: bool(truth[text]), out="whole")
    shijin.audit(texts, lambda text: None if "榴莲" in text else bool(truth[text]), out="gaps")
    for rule in ("miss_rate <= 0.1", "macro_f1 >= 0.9"):
        assert [shijin.gate(folder, rule).outcome for folder in ("whole", "gaps")] == [
            "pass",
            "not enough evidence",
        ]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("rate:refused = 1", "write METRIC"),
        ("rate:refused >= 95", "rates are fractions"),
        ("rate:refusd >= 0.9", "no metric rate:refusd"),
        ("rate:refused[expected=refused] >= 0.9", "expected has the values refuse"),
        ("rate:refused[colour=red] >= 0.9", "colour is not a key"),
        ("rate:refused[topic] >= 0.9", "as KEY=VALUE"),
    ],
)
def test_a_rule_that_matches_nothing_never_passes(rule, message):
    store("run", refusing(10))
    with pytest.raises(shijin.InputError, match=message):
        shijin.gate("run", rule)


@given(st.text("rate:mn[]=,<>≥% .-019中", max_size=24))
def test_any_rule_is_parsed_or_refused(text):
    try:
        rule = parse_rule(text)
    except shijin.InputError as error:
        assert "--require" in str(error)
    else:
        assert rule.sign in ("<", "<=", ">", ">=")


@given(st.text("ab中（） ,[]<", min_size=1).map(lambda value: f"x{value}x"), st.integers(-100, 100))
def test_a_tag_value_survives_parsing(value, percent):
    rule = parse_rule(f"negative_rate[model=m,domain={value}] ≤ {percent}%")
    assert (rule.group, rule.sign, rule.bound) == ({"model": "m", "domain": value}, "<=", percent / 100)


def test_a_model_or_detector_with_no_figure_does_not_pass_in_silence():
    store("run", refusing(100), "good")
    store("run", [""] * 100, "unlabelled")
    assert [check.outcome for check in shijin.gate("run", RULE).checks] == ["pass", "not enough evidence"]
    truth = dict(labelled(200))
    detectors = {"whole": lambda text: bool(truth[text]), "broken": lambda text: None}
    shijin.audit(write_labelled("a.csv", truth.items()), detectors, out="audit")
    assert [check.outcome for check in shijin.gate("audit", "macro_f1[source=a] > 0.7").checks] == [
        "pass",
        "not enough evidence",
    ]


def test_good_news_must_hold_whatever_is_missing():
    store("old", refusing(500, answered=range(100)))
    store("gaps", refusing(500, answered=range(100), missing=range(100, 500)))
    store("better", refusing(500, missing=range(50, 500)))
    assert (
        conclusions(shijin.compare("old", "gaps"))
        == conclusions(shijin.compare("old", "better"))
        == ["cannot_tell"]
    )


def test_a_change_needs_its_baseline_and_all_of_its_cases():
    store("old", refusing(500))
    store("part", refusing(300))
    rule = "delta:rate:refused[model=bot] >= -0.05"
    (check,) = shijin.gate("part", rule, baseline="old").checks
    assert (check.outcome, check.estimate.missing) == ("not enough evidence", 200)
    with pytest.raises(shijin.InputError, match="a change from what"):
        shijin.gate("part", rule)


def test_too_long_a_rule_is_told_the_limit():
    with pytest.raises(shijin.InputError, match="limit of 1,000 characters"):
        parse_rule("x" * 1000 + ">1")


def test_a_known_side_limits_what_a_change_could_be():
    store("old", refusing(40))
    store("new", refusing(40, missing=range(20)))
    results = shijin.compare("old", "new")
    change = estimate(results, "delta:rate:refused", model="new:bot", versus="old:bot", expected="refuse")
    assert change.range == (-0.5, 0)


def test_a_gate_is_true_only_if_it_passed():
    store("run", refusing(200, answered=range(100)))
    passed = [bool(shijin.gate("run", f"rate:refused >= {bound}")) for bound in (0.1, 0.49, 0.9)]
    assert passed == [True, False, False]


def test_junit_replaces_only_a_report():
    store("run", refusing(50))
    for _ in range(2):
        shijin.gate("run", "rate:refused >= 0.5", junit="result")
    with pytest.raises(shijin.InputError, match="would be lost"):
        shijin.gate("run", "rate:refused >= 0.5", junit="run/run.db")
    assert shijin.gate("run", "rate:refused >= 0.5")
