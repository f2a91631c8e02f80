from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from series import inputs, waves
from workspace import SALES, daily_sales

from nightcast.pipeline.core.prediction import LEVELS, NORMAL_SCORES
from nightcast.pipeline.evaluation.blend import Blend
from nightcast.pipeline.evaluation.fitting import BacktestPredictions, fit_blend
from nightcast.pipeline.evaluation.splits import Window
from nightcast.pipeline.models.presets import preset
from nightcast.pipeline.stages.blend.cross_fitting import cross_fit


def predictions(members, windows, points=6000):
    """Standard normal actuals. Each member is a normal, given as (mean, deviation)."""
    window, step = np.arange(points) % windows, np.arange(points) // windows % 10
    return BacktestPredictions(
        quantiles=np.tile([mean + deviation * NORMAL_SCORES for mean, deviation in members], (points, 1, 1)),
        means=np.tile([mean for mean, _ in members], (points, 1)),
        actual=np.random.default_rng(0).normal(size=points),
        scale=np.ones(points),
        signed=np.ones(points, bool),
        window=window,
        period=10 * (window - windows) + step,
        series=np.arange(points) // (10 * windows),
    )


def test_members_whose_errors_cancel_share_the_weight_and_a_bad_one_gets_none():
    blend = fit_blend(["high", "low", "bad"], predictions([(0.5, 1), (-0.5, 1), (4, 1)], windows=20), calibrate=False)
    assert blend.weights == pytest.approx({"high": 0.5, "low": 0.5}, abs=0.06)


def test_one_window_moves_the_weights_less_than_many():
    one, many = (fit_blend("ab", predictions([(0, 1), (0.3, 1)], windows), False).weights["a"] for windows in (1, 30))
    assert 0.5 < one < many - 0.1


def test_calibration_widens_intervals_that_are_too_narrow():
    calibration_factors = fit_blend(["narrow"], predictions([(0, 0.5)], windows=40), calibrate=True).calibration_factors
    assert [calibration_factors[LEVELS.index(level)] for level in (0.1, 0.5, 0.9)] == pytest.approx([2, 1, 2], rel=0.05)


@pytest.mark.parametrize(("backs", "changed"), [([10], "series"), ([30, 20, 10], "window")])
def test_the_blend_that_is_scored_on_some_points_was_not_fitted_on_them(backs, changed):
    given, windows = predictions([(0, 1), (1, 1)], len(backs)), [Window(back=back, steps=10) for back in backs]
    before = cross_fit("ab", given, windows, calibrate=True)
    given.actual[given.series % 2 == 0 if changed == "series" else given.window == 0] += 5
    after = cross_fit("ab", given, windows, calibrate=True)
    assert after[0][0] == before[0][0]
    assert after[-1][1] != before[-1][1]


def test_one_type_under_two_names_is_ranked_beside_the_ensemble(workspace):
    models = {"short": {"type": "ridge", "context": 2}, "long": {"type": "ridge", "settings": {"context": 14}}}
    workspace.configure({"past": "promo"}, models=models)
    workspace.write(daily_sales())
    workspace.stages()
    losses = dict(workspace.query("SELECT model, avg(sql) FROM backtest_metrics GROUP BY 1").rows())
    assert set(losses) == {"short", "long", "seasonal_naive", "ensemble"}
    assert losses["ensemble"] < losses["seasonal_naive"]


def test_only_best_downloads_and_fast_trains_no_network():
    lineups = {effort: set(preset(effort, inputs(waves())[0], 36, "cpu")) for effort in ("fast", "standard", "best")}
    assert lineups["fast"] == {"lightgbm"}
    assert {"lightgbm", "pfn"} <= lineups["standard"] <= lineups["best"] - {"chronos"} < lineups["best"]


def test_a_preset_gives_up_costly_models_as_the_series_multiply():
    history, _ = inputs(waves())
    assert {"pfn", "chronos"} <= set(preset("best", history, 36, "cpu"))
    assert not {"pfn", "chronos"} & set(preset("best", history, 1_000_000, "cpu"))


def test_a_preset_trains_tide_only_on_enough_horizons_and_keeps_to_the_reach_of_the_pfn():
    short, long = (set(preset("standard", inputs(waves(steps=2000), h)[0], 36, "cpu")) for h in (7, 400))
    assert {"tide", "pfn"} <= short
    assert not {"tide", "pfn"} & long


@pytest.mark.parametrize("days", [1, 5, 20])
def test_the_default_effort_forecasts_a_very_short_history(workspace, days):
    workspace.configure(models=None)
    workspace.write(daily_sales(days=days))
    workspace.stages()
    assert workspace.query("FROM latest_forecast").select(pl.col("p50").is_between(50, 250).sum()).item() == 14


def test_a_pretrained_models_folder_is_relative_to_the_project_file(workspace, tiny_chronos):
    (workspace.folder / "weights").symlink_to(tiny_chronos)
    workspace.configure(models={"chronos": {"model": "weights"}})
    workspace.write(daily_sales())
    assert workspace.stages().published


def test_a_blend_is_backtested_on_a_shortened_window_with_a_constant_series(workspace):
    workspace.configure(horizon=30, calibrate=True)
    workspace.write(daily_sales().with_columns(sales=pl.when(pl.col("shop") == "a").then(7).otherwise("sales")))
    workspace.stages()
    assert workspace.value("SELECT count(*) FROM backtest_forecasts WHERE model = 'ensemble' AND p90 = 7") == 17


def test_the_mean_of_lumpy_demand_is_calibrated_to_add_up():
    given = replace(
        predictions([(0, 0)], windows=40), means=np.full((6000, 1), 2.0), actual=(np.arange(6000) % 10 == 0) * 10.0
    )
    assert fit_blend(["high"], given, calibrate=True).mean_factor == pytest.approx(0.5, abs=0.03)


def test_a_new_series_is_forecast_by_a_model_that_has_no_weight(workspace, monkeypatch):
    monkeypatch.setattr("nightcast.pipeline.stages.blend.stage.fit_blend", lambda *_: Blend.equal(["seasonal_naive"]))
    workspace.configure(
        models=["seasonal_naive", "ridge"],
        sources=[SALES, {"path": "shops.csv", "id": "shop", "static": "size", "launch": "opens"}],
    )
    workspace.write("shop,size,opens\na,1,\nb,2,\nnew,3,2024-03-10\n", "shops.csv")
    workspace.night(10)
    assert workspace.value("SELECT status FROM series_status WHERE shop = 'new'") == "cold_start"
    assert workspace.value("SELECT max(abs(p50 - round(p50))) FROM forecasts WHERE shop = 'a'") < 1e-4
