import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from shijin.stats.intervals import Design


def interval(values, units, *bounds):
    design = Design(np.zeros(len(values), dtype=np.int64), np.asarray(units, dtype=np.int64), 1)
    return [float(part[0]) for part in design.mean(np.asarray(values, dtype=float), *bounds)]


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_independent_rates_get_the_wilson_interval(hits):
    expected = proportion_confint(sum(hits), len(hits), method="wilson")
    assert interval(hits, range(len(hits))) == pytest.approx([np.mean(hits), *expected], abs=1e-7)


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(2, 9))
def test_copies_of_a_case_add_no_certainty(hits, copies):
    units = np.arange(len(hits))
    assert interval(np.repeat(hits, copies), np.repeat(units, copies)) == pytest.approx(
        interval(hits, units), abs=1e-6
    )


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 6)), min_size=1, max_size=80))
def test_a_mean_lies_inside_an_interval_that_has_width(observations):
    scores, units = zip(*observations, strict=True)
    value, low, high = interval(scores, units, -2, 2)
    assert value == pytest.approx(np.mean(scores))
    assert -2 <= low <= value <= high <= 2 and high - low > 0.05


def coverage(draw, truth, sizes, *bounds, trials=4000):
    """Each trial is a group. `draw` takes each observation's cluster, numbered across trials."""
    units = np.repeat(np.arange(len(sizes) * trials), np.tile(sizes, trials))
    found = Design(units // len(sizes), units, trials).mean(draw(units).astype(float), *bounds)
    return np.mean((found.low <= truth) & (truth <= found.high))


SIZES = {
    "3 of 5": [5] * 3,
    "3 of 65": [65] * 3,
    "10 of 5": [5] * 10,
    "100 of 3": [3] * 100,
    "uneven": [1, 2, 2, 5, 10, 40],
}


@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
@pytest.mark.parametrize("rate", [0.02, 0.2, 0.5])
@pytest.mark.parametrize("likeness", [0.05, 0.3, 0.8])
def test_clustered_rates_cover(sizes, rate, likeness):
    random, spread = np.random.default_rng(1), 1 / likeness - 1

    def draw(units):
        return (
            random.random(len(units))
            < random.beta(rate * spread, (1 - rate) * spread, units.max() + 1)[units]
        )

    assert coverage(draw, rate, sizes) >= 0.93


@pytest.mark.parametrize(
    "sizes", [*SIZES.values(), [1] * 3, [1] * 10, [1] * 100], ids=[*SIZES, "3", "10", "100"]
)
@pytest.mark.parametrize(
    "shares", [[0.2] * 5, [0.05, 0.05, 0, 0.2, 0.7], [0.02, 0, 0.03, 0.9, 0.05], [0.5, 0, 0, 0, 0.5]], ids=str
)
@pytest.mark.parametrize("copied", [0.2, 0.8])
def test_means_cover(sizes, shares, copied):
    random, scores = np.random.default_rng(2), np.arange(-2, 3)

    def draw(units):
        shared, own = (
            random.choice(scores, units.max() + 1, p=shares),
            random.choice(scores, len(units), p=shares),
        )
        return np.where(random.random(len(units)) < copied, shared[units], own)

    assert coverage(draw, scores @ shares, sizes, -2, 2) >= 0.93
