import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats import contingency_tables, multitest

from shijin.stats.bootstrap import bootstrap_means
from shijin.stats.intervals import Intervals, contrast
from shijin.stats.significance import bonferroni, correlation, friedman, holm, mcnemar, wilcoxon


@pytest.mark.parametrize(
    "sizes", [[1] * 100, [13] * 40, [1, 2, 3, 9] * 15], ids=["items", "equal units", "unequal units"]
)
def test_the_bootstrap_matches_scipy(sizes):
    random, sizes = np.random.default_rng(1), np.array(sizes)
    totals = np.array([random.choice([-2, 1, 2], size, p=[0.2, 0.3, 0.5]).sum() for size in sizes])
    expected = stats.bootstrap(
        (totals, sizes),
        lambda t, s, axis: t.sum(axis) / s.sum(axis),
        paired=True,
        n_resamples=20_000,
        method="percentile",
        rng=random,
    ).confidence_interval
    (found,) = bootstrap_means(np.zeros_like(sizes), totals, sizes, 1, 20_000, 7)
    assert found == pytest.approx(expected, abs=0.04 * (expected.high - expected.low))


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(-2, 2)), max_size=40))
def test_a_groups_interval_ignores_the_other_groups_and_the_order(units):
    def intervals(units):
        group, totals = np.array(units, dtype=np.int64).reshape(-1, 2).T
        return bootstrap_means(group, totals, np.ones_like(totals), 3, 1000, 0)

    own = [total for group, total in units if group == 1]
    low, high = intervals(units)[1]
    assert (low, high) == intervals([(1, total) for total in reversed(own)])[1]
    assert min(own, default=0) <= low <= high <= max(own, default=0)


@settings(max_examples=40)
@given(st.lists(st.integers(-3, 3), min_size=2, max_size=8).filter(any))
def test_wilcoxon_matches_scipys_permutation_test_despite_rounding_noise(steps):
    expected = stats.wilcoxon(steps, method=stats.PermutationMethod())
    noisy = np.array([(0.7 * i + 0.1 * step) - 0.7 * i for i, step in enumerate(steps)])
    assert wilcoxon(noisy) == pytest.approx((expected.statistic, expected.pvalue))


@given(st.integers(0, 400), st.integers(0, 400))
def test_mcnemar_matches_statsmodels(gained, lost):
    expected = contingency_tables.mcnemar([[5, gained], [lost, 9]], exact=True)
    assert mcnemar(gained, lost) == pytest.approx((expected.statistic, expected.pvalue))


@settings(max_examples=15)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_corrections_match_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(multitest.multipletests(p_values, method="holm")[1])
    assert bonferroni(p_values) == pytest.approx(multitest.multipletests(p_values, method="bonferroni")[1])


def test_three_ranks_that_agree_are_not_significant():
    assert correlation("spearman", np.arange(3.0), np.arange(3.0)) == pytest.approx((1, 1 / 3))


def test_data_with_no_spread_give_no_test():
    assert friedman(np.array([[1.0] * 3, [2.0] * 3, [0.0] * 3])) is None
    assert correlation("spearman", np.ones(5), np.arange(5.0)) is None
    assert wilcoxon(np.zeros(4)) == (0, 1)


def test_a_contrast_matches_newcombes_interval_for_a_difference():
    from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

    low, high = proportion_confint([56, 48], [70, 80], method="wilson")
    value, *ends = contrast(np.array([1, -1]), Intervals(np.array([0.8, 0.6]), low, high))
    assert [value, *ends] == pytest.approx(
        [0.2, *confint_proportions_2indep(56, 70, 48, 80, method="newcomb")]
    )
