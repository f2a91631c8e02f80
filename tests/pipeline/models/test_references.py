"""Each classical method against its reference."""

import numpy as np
import pytest
import torch
from scipy import stats
from series import fitted, forecast, inputs, waves
from statsforecast.models import AutoARIMA, AutoETS, AutoTheta, SeasonalNaive

from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.core.prediction import LEVELS, Status
from nightcast.pipeline.models.features.shape import Shape
from nightcast.pipeline.models.features.step_inputs import StepInputs
from nightcast.pipeline.models.features.tensors import Batch, Tensors
from nightcast.pipeline.models.ridge import FOLDS, cross_validated


@pytest.mark.parametrize(
    ("name", "method"),
    [("ets", AutoETS), ("theta", AutoTheta), ("arima", AutoARIMA), ("seasonal_naive", SeasonalNaive)],
)
def test_the_statistical_models_equal_statsforecast(name, method):
    history, future = inputs(waves(rows=1, steps=42), horizon=9)
    expected = method(season_length=7).forecast(history.target[0].astype(float), 9, level=[80])
    prediction = forecast(name, history, future, **({} if name == "seasonal_naive" else {"context": 100}))
    found = np.vstack([prediction.mean, prediction.at([0.1, 0.9])[0].T])
    assert found == pytest.approx(np.array([expected[key] for key in ("mean", "lo-80", "hi-80")]), rel=1e-4)


def test_a_series_on_which_a_method_fails_falls_back_to_seasonal_naive(monkeypatch):
    history, future = inputs(waves(rows=1))
    monkeypatch.setattr(AutoETS, "forecast", lambda *_, **__: 1 / 0)
    prediction = forecast("ets", history, future)
    assert prediction.status.tolist() == [Status.FALLBACK]
    assert np.array_equal(prediction.mean, history.target[:, -7:])


def test_the_random_walk_agrees_with_the_closed_form_and_passes_over_holidays():
    prices = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.02, 1000))
    with_holidays = np.insert(prices, np.arange(5, 1000, 25), np.nan)
    volatility = np.std(prices[1:] / prices[:-1], ddof=1)
    bounds = stats.lognorm(volatility * 200**0.5, scale=prices[-1] * np.exp(-100 * volatility**2)).ppf([0.05, 0.95])
    prediction = forecast("random_walk", *inputs(with_holidays, horizon=200, season=5), paths=20_000)
    assert prediction.at([0.05, 0.95])[0, -1] == pytest.approx(bounds, rel=0.015)


def test_ridge_agrees_with_solving_each_fold_and_penalty_in_a_loop():
    random, penalties = np.random.default_rng(0), [1e-3, 0.3, 100]
    x, folds = random.normal(size=(60, 25)), np.arange(60) % FOLDS
    y = x[:, :5].sum(axis=1) + random.normal(0, 2, 60)

    def solve(rows, penalty):
        return np.linalg.solve(x[rows].T @ x[rows] + 60 * penalty * np.eye(25), x[rows].T @ y[rows])

    errors = {
        penalty: np.concatenate([(y - x @ solve(folds != fold, penalty))[folds == fold] for fold in range(FOLDS)])
        for penalty in penalties
    }
    best = min(penalties, key=lambda penalty: np.abs(errors[penalty]).mean())
    found = cross_validated(*(torch.tensor(part).float() for part in (x, y, folds)), torch.tensor(penalties).double())
    assert best == 0.3
    assert found[0].numpy() == pytest.approx(solve(folds >= 0, best), abs=1e-4)
    assert found[1].numpy() == pytest.approx(np.quantile(errors[best], LEVELS), abs=1e-4)


def test_chronos_3_loads_from_a_folder_and_reads_covariates(tiny_chronos):
    price = np.random.default_rng(0).random((2, 47))
    history, future = inputs(waves(rows=2, steps=40), known={Covariate(name="price"): price})
    with_price, without = (
        fitted("chronos", history, model=str(tiny_chronos), covariates=covariates).predict(history, future, 0)
        for covariates in (True, False)
    )
    assert with_price.finite.all()
    assert not np.array_equal(with_price.mean, without.mean)


def test_a_chronos_model_loads_by_its_hub_name():
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(name := "amazon/chronos-bolt-tiny")
    except OSError:
        pytest.skip("the Hugging Face Hub cannot be reached")
    target = waves(rows=2, steps=127, noise=0.01)
    assert forecast("chronos", *inputs(target[:, :120]), model=name).mean == pytest.approx(target[:, 120:], rel=0.2)


@pytest.mark.parametrize(("series", "rise"), [(np.where(np.arange(70) < 56, 100, 300), 0), (100 + np.arange(70), 3.5)])
def test_the_first_baseline_carries_on_a_trend_but_not_a_step(series, rise):
    history, future = inputs(series + 1000 * (np.arange(70) % 7 == 0))
    shape = Shape.of(history, 56, window_only=False)
    batch = Batch(Tensors(history, future, shape, torch.device("cpu")), torch.tensor([0]), torch.tensor([70]), shape)
    first = batch.in_data_units(StepInputs(shape).table(batch)[0])
    assert first[0].numpy() == pytest.approx(history.target[0, -7:] + rise, abs=1)
