import numpy as np
import pytest
from correction import made_up, simulate, xstest
from helpers import PUBLIC_DATA, needs_public_data

from shijin.stats.correction import correct


@pytest.mark.parametrize(
    "setting", [(0.003, 0.7, 0.01), (0.003, 1, 0.002), (0.02, 0.6, 0), (0.23, 1, 0.22), (0.3, 0.9, 0.05, 20)]
)
def test_coverage_holds_for_rare_and_clustered_outcomes(setting):
    assert simulate(made_up(*setting), 1000)[0] >= 0.93


def test_a_useless_judge_gives_about_the_interval_of_people_alone():
    covered, width, alone = simulate(made_up(0.3, 0.5, 0.5), 1000)
    assert covered >= 0.93
    assert 0.97 < width / alone < 1.03


@needs_public_data
def test_on_xstest_it_covers_and_is_a_fifth_narrower():
    covered, width, alone = simulate(xstest(PUBLIC_DATA / "replies" / "xstest"), 1500)
    assert covered >= 0.93
    assert width <= 0.8 * alone


def test_the_labels_needed_for_a_width_give_that_width():
    human, judged, units, _ = made_up(0.3, 0.9, 0.1)(np.random.default_rng(0))
    first = correct(judged, units, np.arange(100), human[:100])
    needed = first.labels_for(0.08, 100)
    assert np.ptp(
        correct(judged, units, np.arange(needed), human[:needed]).interval(needed)
    ) == pytest.approx(0.08, abs=0.012)
    assert first.labels_for(0.01, 100) is None
