import numpy as np
import pytest
from series import forecast, inputs

from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.core.prediction import LEVELS, MEDIAN
from nightcast.pipeline.models.regression.smoothing import moving_average
from nightcast.pipeline.models.regression.solving import OLDEST_WEIGHT, Moments


def test_a_moving_average_weighs_the_values_present_by_their_age():
    random = np.random.default_rng(0)
    values = np.where(random.random(60) < 0.4, np.nan, random.normal(size=60))
    values[:3] = np.nan
    expected = []
    for end in range(60):
        steps = [step for step in range(end + 1) if not np.isnan(values[step])]
        expected.append(np.average(values[steps], weights=[0.5 ** ((end - s) / 5) for s in steps]) if steps else np.nan)
    np.testing.assert_allclose(moving_average(values[None], 5)[0], expected)


def test_the_coefficients_are_those_of_a_ridge_regression_with_a_level_for_each_block():
    random = np.random.default_rng(0)
    x, y, blocks = random.normal(size=(40, 3)), random.normal(size=40), np.arange(39, -1, -1) // 10
    design, weights = np.hstack([x, np.eye(4)[blocks]]), OLDEST_WEIGHT ** (blocks / 4)
    gram = design.T @ (weights[:, None] * design) + np.diag([2, 2, 2, 0, 0, 0, 0])
    expected = np.linalg.solve(gram, design.T @ (weights * y))[:3]
    assert Moments.of({"lines": x}, y, block=10).coefficients({"lines": 2}) == pytest.approx(expected, abs=1e-5)


def test_a_curved_response_is_learnt_though_its_correlation_is_zero():
    random = np.random.default_rng(0)
    temperature = random.normal(15, 8, 628)
    load = 200 + 6 * np.abs(temperature - 15)
    noisy = load[:600] + random.normal(0, 3, 600)
    prediction = forecast("regression", *inputs(noisy, 28, known={Covariate(name="temperature"): temperature}))
    assert np.abs(prediction.quantiles[0, :, MEDIAN] - load[600:]).mean() < 3


@pytest.mark.parametrize("memory", [0, 1], ids=["noise", "random walk"])
def test_the_intervals_cover_whether_shocks_pass_or_stay(memory):
    shocks = np.random.default_rng(0).normal(size=(150, 212))
    values = shocks.cumsum(axis=1) if memory else shocks
    quantiles = forecast("regression", *inputs(values[:, :200], 12, season=1)).quantiles
    low, high = (quantiles[..., LEVELS.index(level)] for level in (0.1, 0.9))
    assert ((low <= values[:, 200:]) & (values[:, 200:] <= high)).mean() == pytest.approx(0.8, abs=0.06)
