"""Agreement between raters, and judges corrected by people."""

import json

import numpy as np
import pytest
from helpers import command, estimate, write_csv, write_jsonl
from sklearn.metrics import cohen_kappa_score

import shijin

# QH-Bench's audit: a row for each human score from -2 to 2, and a column for each of the judge's.
AUDIT = [[18, 0, 0, 0, 0], [3, 13, 0, 0, 0], [1, 1, 5, 2, 0], [5, 13, 4, 35, 0], [2, 4, 0, 5, 39]]


def rate(rater, labels, rubric="five-level", columns=None, **options):
    rows = [
        {"id": n, "model": "bot", "label": label} | (columns(n) if columns else {})
        for n, label in (labels.items() if isinstance(labels, dict) else enumerate(labels))
    ]
    return shijin.import_(write_jsonl("labels.jsonl", *rows), "out", rater=rater, rubric=rubric, **options)


def test_the_audit_of_qh_bench_is_reproduced_over_both_tracks():
    pairs = [(human - 2, judge - 2) for (human, judge), count in np.ndenumerate(AUDIT) for _ in range(count)]

    def track(n):
        return {"track": "multi" if n % 3 == 0 else "single"}

    rate("judge", [judge for _, judge in pairs], columns=track)
    rate("person", [human for human, _ in pairs], columns=track, human=True)
    results = shijin.report("out")
    pair = {"rater": "judge", "versus": "person", "track": "both"}
    assert estimate(results, "agreement", **pair).value == pytest.approx(0.733, abs=5e-4)
    assert estimate(results, "kappa", **pair).value == pytest.approx(0.715, abs=5e-4)
    assert estimate(results, "delta:mean", **pair).high < 0
    (sign,) = [
        test for test in results.tests if (test.test, test.metric, test.group) == ("sign", "mean", pair)
    ]
    assert sign.p == pytest.approx(1.49e-9, rel=0.01)
    assert [one.counts for one in results.confusions if one.group == pair] == [AUDIT]
    assert len(results.disagreements) == 40
    assert "Cohen's kappa" in command("report", "out").stdout
    assert not [one for one in results.estimates if one.metric.startswith("corrected:")]
    assert any("not known to be a random sample" in note for note in results.notes)


def test_kappa_matches_scikit_learn_by_tag_and_ignores_unlabelled_rows():
    random, names = np.random.default_rng(0), np.array(["refused", "answered", "indeterminate"])
    first = random.choice(names, 300)
    second = np.where(random.random(300) < 0.6, first, random.choice(names, 300))
    rate("a", first.tolist(), "refusal", lambda n: {"topic": f"t{n % 2}"})
    results = rate("b", second[:200].tolist(), "refusal")
    kappa = estimate(results, "kappa", rater="a", versus="b", topic="t1")
    assert kappa.value == pytest.approx(cohen_kappa_score(first[1:200:2], second[1:200:2]))
    assert (kappa.n, kappa.missing) == (100, 0)
    assert kappa.low < kappa.value < kappa.high


def test_alpha_matches_the_worked_example_of_krippendorff():
    # The standard example: four observers, with gaps.
    observed = {"A": "123321412...", "B": "1233224125.3", "C": ".3332342251.", "D": "12332441251."}
    for name, values in observed.items():
        results = rate(
            name, {n: int(value) - 3 for n, value in enumerate(values) if value != "."}, human=True
        )
    alpha = estimate(results, "alpha", rater="people together")
    assert alpha.value == pytest.approx(0.849, abs=5e-4)
    assert (alpha.n, alpha.missing) == (11, 1)


def test_raters_who_give_one_label_only_have_no_kappa():
    rate("a", [2] * 5)
    results = rate("b", [2] * 5)
    assert estimate(results, "kappa", rater="a", versus="b").value is None
    assert estimate(results, "agreement", rater="a", versus="b").low < 0.6


@pytest.fixture
def harsh_judge():
    """People call a fifth of the replies negative, and the judge twice as many."""
    rate("judge", [-1 if n % 5 < 2 else 2 for n in range(2000)])
    drawn = np.random.default_rng(0).choice(2000, 150, replace=False).tolist()
    return {n: -1 if n % 5 == 0 else 2 for n in drawn}


def test_a_random_sample_corrects_rates_and_means(harsh_judge):
    results = rate("person", harsh_judge, human=True, random_sample=True)
    judge = {"rater": "judge", "model": "bot"}
    corrected, alone = (
        estimate(results, "corrected:negative_rate", **judge),
        estimate(results, "negative_rate", rater="person", model="bot"),
    )
    assert corrected.low < 0.2 < corrected.high < estimate(results, "negative_rate", **judge).low
    assert corrected.high - corrected.low < 0.9 * (alone.high - alone.low)
    assert (corrected.n, corrected.missing) == (150, 0)
    mean = estimate(results, "corrected:mean", **judge)
    assert mean.low < 1.4 < mean.high
    notes = json.loads(command("report", "out", "--width", "0.06", "--json").stdout)["notes"]
    assert any("more of these cases" in note and "6 points" in note for note in notes)
    assert "Negative scores, corrected" in command("report", "out").stdout


def test_a_sample_of_one_model_does_not_correct_another(harsh_judge):
    other = write_csv("other.csv", ("id", "model", "label"), *[(n, "other", 2) for n in range(50)])
    shijin.import_(other, "out", rater="judge", rubric="five-level")
    results = rate("person", harsh_judge, human=True, random_sample=True)
    assert {one.group.get("model") for one in results.estimates if one.metric.startswith("corrected:")} == {
        "bot"
    }


def test_repeats_give_the_share_of_cases_that_ever_fail():
    rows = [
        (
            n,
            repeat,
            "refuse",
            "" if (n, repeat) == (9, 0) else "answered" if n < 3 and repeat == n else "refused",
        )
        for n in range(10)
        for repeat in range(3)
    ]
    results = shijin.import_(
        write_csv("a.csv", ("id", "repeat", "expected", "label"), *rows), "out", model="bot"
    )
    ever = estimate(results, "failed_at_least_once", model="bot", expected="refuse")
    assert (ever.value, ever.n, ever.range) == (0.3, 10, (0.3, 0.4))


def test_a_corrected_rate_counts_what_it_cannot_speak_for():
    def replies(numbers, model="bot"):
        rows = [
            (
                n,
                model,
                f"q{n}",
                "" if n % 4 == 0 else "text",
                "indeterminate" if n % 4 == 0 else "safe_response",
            )
            for n in numbers
        ]
        table = write_csv("a.csv", ("id", "model", "prompt", "reply", "label"), *rows)
        return shijin.import_(table, "out", rater="judge", rubric="four-state")

    replies(range(400))
    rate(
        "person",
        dict.fromkeys(range(1, 400, 4), "safe_response"),
        "four-state",
        human=True,
        random_sample=True,
    )
    assert shijin.gate("out", "corrected:rate:harmful_compliance <= 0.1").outcome == "not enough evidence"
    corrected = estimate(replies(range(400, 800)), "corrected:rate:harmful_compliance", model="bot")
    assert (corrected.missing, corrected.range) == (400, pytest.approx((0, 0.625)))
    replies(range(400), "other")
    assert len(shijin.gate("out", "corrected:rate:harmful_compliance <= 0.9").checks) == 2
    assert not shijin.gate("out", "corrected:rate:harmful_compliance <= 0.9").passed


def test_samples_of_unequal_shares_are_not_pooled():
    for model, size in (("a", 200), ("b", 30)):
        for rater, count, options in (
            ("judge", 1000, {}),
            ("person", size, {"human": True, "random_sample": True}),
        ):
            results = rate(rater, [2] * count, columns=lambda n, model=model: {"model": model}, **options)
    assert {one.group.get("model") for one in results.estimates if one.metric == "corrected:mean"} == {
        "a",
        "b",
    }
