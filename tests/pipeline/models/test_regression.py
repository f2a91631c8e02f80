import numpy as np
import pytest
from series import forecast, inputs

from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.core.prediction import MEDIAN
from nightcast.pipeline.models.pfn.regression.design import moving_average
from nightcast.pipeline.models.pfn.regression.solving import OLDEST_WEIGHT, Moments


def test_a_moving_average_weighs_values_by_their_age():
    values = np.random.default_rng(0).normal(size=120)
    expected = [np.average(values[:end], weights=0.5 ** (np.arange(end)[::-1] / 5)) for end in range(1, 121)]
    assert moving_average(values, 5) == pytest.approx(expected, abs=1e-4)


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
    prediction = forecast("pfn", *inputs(noisy, 28, known={Covariate(name="temperature"): temperature}))
    assert np.abs(prediction.quantiles[0, :, MEDIAN] - load[600:]).mean() < 3
