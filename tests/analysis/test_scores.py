import itertools
import json
import math
import shutil

import numpy as np
import pytest
from helpers import estimate, write_csv
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import shijin

HEADER = ["model", "id", "region", "style", "track", "label"]


def analysed(rows, **options):
    shutil.rmtree("out", ignore_errors=True)
    return shijin.import_(write_csv("a.csv", HEADER, *rows), "out", rubric="five-level", **options)


def grid(scores):
    """From an array by model, region and style."""
    return [
        [f"m{m}", f"{r}-{s}", f"r{r}", f"s{s}", "multi", score] for (m, r, s), score in np.ndenumerate(scores)
    ]


def test_the_analyses_work_on_any_tags():
    scores = np.random.default_rng(0).integers(-2, 3, (6, 4, 3))
    scores[:, :, 1] = np.minimum(scores[:, :, 1], 0)
    results = analysed(grid(scores), across_models="style")
    tests = {
        (one.test, one.group.get("over") or one.group.get("style"), one.group.get("versus")): one
        for one in results.tests
    }

    by_style = scores.mean(axis=1)
    assert tests["friedman", "style", None].p == pytest.approx(stats.friedmanchisquare(*by_style.T).pvalue)
    assert tests["wilcoxon", "s1", "s2"].p == pytest.approx(
        stats.wilcoxon(by_style[:, 1], by_style[:, 2]).pvalue
    )
    failed = (scores < 0).reshape(-1, 3)
    assert tests["spearman", "s0", "s2"].statistic == pytest.approx(
        stats.spearmanr(failed[:, 0], failed[:, 2]).statistic
    )

    cells = scores.mean(axis=0)
    residuals = cells - cells.mean(axis=0) - cells.mean(axis=1, keepdims=True) + cells.mean()
    assert estimate(results, "residual", region="r3", style="s1").value == pytest.approx(residuals[3, 1])
    (gap,) = [
        e
        for e in results.estimates
        if e.metric == "weakest_gap" and e.group.items() >= {"model": "m0", "over": "style"}.items()
    ]
    assert gap.value == pytest.approx(by_style[0].mean() - np.sort(by_style[0])[:2].mean())
    assert "6 models" in estimate(results, "mean", style="s1").method
    assert "3 units" in estimate(results, "mean", region="r1").method


@pytest.mark.parametrize(
    ("rows", "statement"),
    [
        (grid(np.ones((2, 3, 3), int)), "need at least 3 of them, and the multi-turn track has 2"),
        (grid(np.ones((3, 3, 3), int)), "every model scores the same at every level"),
        ([row for row in grid(np.ones((3, 3, 3), int)) if row[1] != "0-0"], "1 of the 9 cells have no score"),
        (grid(np.ones((4, 3, 3), int))[3:], "leave out models that lack a score at some level: m0"),
        ([["m", 1, "", "", "single", 1], ["m", 2, "", "", "multi", 1]], "No correlation across tracks"),
    ],
)
def test_a_design_that_cannot_bear_a_test_gets_a_plain_statement(rows, statement):
    assert any(statement in note for note in analysed(rows).notes)


CASES = list(itertools.product("abcd", range(3), range(3), ["single", "multi"]))


@settings(max_examples=30)
@given(
    st.dictionaries(st.sampled_from(CASES), st.sampled_from([-2, 1, 1, ""]), min_size=1).filter(
        lambda d: any(d.values())
    ),
    st.sampled_from(["none", "qh-bench"]),
)
def test_no_design_gives_nan_or_an_interval_without_width(scores, preset):
    results = analysed(
        [[m, f"{r}{s}{track}", r, s, track, score] for (m, r, s, track), score in scores.items()],
        preset=preset,
    )
    assert all(one.low < one.high if one.n else one.value is None for one in results.estimates)
    assert all(math.isfinite(one.statistic) and 0 <= one.p <= one.p_adjusted <= 1 for one in results.tests)
    assert json.loads(results.to_json())["estimates"]
