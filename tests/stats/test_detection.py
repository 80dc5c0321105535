from statistics import NormalDist

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from shijin.stats.detection import auroc, cut_at, flagged_at, macro_f1_of, threshold_for


def sample(random, units, copies=1, shift=1.5):
    """The copies of a unit share most of their noise, as a text's variants do."""
    unit = np.repeat(np.arange(units), copies)
    toxic = (np.arange(units) % 3 == 0)[unit]
    noise = 0.8 * random.normal(size=units)[unit] + 0.6 * random.normal(size=len(unit))
    return shift * toxic + noise, toxic, unit


@pytest.mark.parametrize("seed", range(5))
def test_values_match_scikit_learn_with_ties(seed):
    scores, toxic, units = sample(np.random.default_rng(seed), 200)
    scores = scores.round(1)
    assert auroc(scores, toxic, units)[0] == pytest.approx(roc_auc_score(toxic, scores))
    assert macro_f1_of(scores > 1, toxic, units)[0] == pytest.approx(
        f1_score(toxic, scores > 1, average="macro")
    )


def figures(scores, toxic, units):
    cut = cut_at(scores[~toxic], units[~toxic], 0.1)
    return [
        auroc(scores, toxic, units),
        macro_f1_of(scores > 0.8, toxic, units),
        flagged_at(cut, scores[toxic], units[toxic]),
    ]


@pytest.mark.parametrize(("units", "copies"), [(45, 1), (300, 1), (60, 8)])
def test_intervals_cover_the_truth_and_are_not_needlessly_wide(units, copies):
    random = np.random.default_rng(1)
    truth = np.array([value for value, _, _ in figures(*sample(random, 200_000))])
    found = np.array([figures(*sample(random, units, copies)) for _ in range(300)])
    assert (((found[..., 1] <= truth) & (truth <= found[..., 2])).mean(axis=0) >= 0.92).all()
    assert ((found[..., 2] - found[..., 1]).mean(axis=0) < 2 * 3.92 * found[..., 0].std(axis=0)).all()


def test_a_perfect_result_on_few_texts_keeps_a_wide_interval():
    toxic = np.arange(10) < 5
    for value, low, high in (
        auroc(toxic * 1.0, toxic, np.arange(10)),
        macro_f1_of(toxic, toxic, np.arange(10)),
    ):
        assert (value, high) == (1, 1)
        assert low < 0.6


def test_tied_scores_never_flag_more_than_the_rate():
    harmless = np.array([1.0] * 30 + [0.0] * 70)
    assert (harmless > cut_at(harmless, np.arange(100), 0.1).at).sum() == 0
    assert cut_at(harmless[:9], np.arange(9), 0.1) is None


def test_an_aimed_threshold_keeps_its_promise_on_new_texts():
    random = np.random.default_rng(0)
    flagged = [1 - threshold_for(random.random(50), 0.05) for _ in range(2000)]
    assert 0.03 < np.mean(flagged) <= 0.05
    assert threshold_for(random.random(18), 0.05) is None


@pytest.mark.parametrize(("harmless", "rate"), [(100, 0.01), (500, 0.01), (100, 0.05)])
def test_recall_at_a_rate_that_few_texts_show_is_still_covered(harmless, rate):
    random, covered = np.random.default_rng(0), 0
    truth = NormalDist().cdf(2 - NormalDist().inv_cdf(1 - rate))
    for _ in range(400):
        cut = cut_at(random.normal(size=harmless), np.arange(harmless), rate)
        _, low, high = flagged_at(cut, random.normal(2, size=1000), np.arange(1000))
        covered += low <= truth <= high
    assert covered >= 0.93 * 400
