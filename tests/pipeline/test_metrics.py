import numpy as np
import polars as pl
import pytest
from series import inputs
from utilsforecast import losses

from nightcast.pipeline.core.prediction import DECILES, LEVELS, Prediction, quantile_name
from nightcast.pipeline.evaluation.metrics import INTERVALS, error_sums, metrics, naive_error


def test_metrics_agree_with_a_loop():
    random = np.random.default_rng(0)
    actual, scale = random.poisson(3, (6, 5)).astype(float), random.uniform(1, 2, 6)
    actual[0, 2] = np.nan
    prediction = Prediction.of(random.uniform(1, 5, (6, 5)), np.sort(random.uniform(0, 7, (6, 5, len(LEVELS)))))
    points = []
    for row, step in zip(*np.nonzero(~np.isnan(actual)), strict=True):
        y, q = actual[row, step], dict(zip(LEVELS, prediction.quantiles[row, step].tolist(), strict=True))
        pinball = np.mean([2 * max(level * (y - q[level]), (level - 1) * (y - q[level])) for level in DECILES])
        points.append(
            (row, y, abs(y - q[0.5]), q[0.5], (y - prediction.mean[row, step]) ** 2, pinball, q[0.1] <= y <= q[0.9])
        )
    rows, y, error, median, squared, pinball, inside = map(np.array, zip(*points, strict=True))
    expected = {
        "mse": squared.mean(),
        "rmse": squared.mean() ** 0.5,
        "mae": error.mean(),
        "mape": (error[y != 0] / y[y != 0]).mean(),
        "smape": (2 * error / (y + median)).mean(),
        "wape": error.sum() / y.sum(),
        "wql": pinball.sum() / y.sum(),
        "mase": np.mean([error[rows == row].mean() / scale[row] for row in range(6)]),
        "sql": np.mean([pinball[rows == row].mean() / scale[row] for row in range(6)]),
        "coverage80": inside.mean(),
    }
    assert error_sums(actual, prediction, scale).select(metrics()).select(list(expected)).row(
        0, named=True
    ) == pytest.approx(expected)


def test_constant_series_have_no_scale_and_are_counted():
    history, _ = inputs([[0] * 60, [7] * 60, range(60)])
    prediction = Prediction.normal(np.ones((3, 7)), np.zeros((3, 7)))
    found = error_sums(np.full((3, 7), 8.0), prediction, naive_error(history)).select(metrics())
    assert found.select("series_without_scale", "mase").row(0) == (2, 1)


def test_quantiles_off_the_grid_are_exact_for_a_normal():
    prediction = Prediction.normal(np.zeros((1, 1)), np.ones((1, 1)))
    assert prediction.at([0.001, 0.65])[0, 0] == pytest.approx([-3.090232, 0.385320], abs=1e-5)


def test_quantile_names():
    assert [quantile_name(level) for level in (0.025, 0.05, 0.1, 0.57, 0.999)] == ["p2_5", "p5", "p10", "p57", "p99_9"]


def test_metrics_agree_with_utilsforecast():
    random = np.random.default_rng(0)
    values, quantiles = random.uniform(1, 9, (4, 37)), np.sort(random.uniform(0, 10, (4, 7, len(LEVELS))))
    prediction, (history, _) = Prediction.of(random.uniform(1, 9, (4, 7)), quantiles), inputs(values[:, :30])
    sums = error_sums(values[:, 30:], prediction, naive_error(history))
    ours = sums.with_row_index().group_by("index", maintain_order=True).agg(metrics())

    table = pl.DataFrame({"unique_id": np.arange(4).repeat(37), "ds": np.tile(np.arange(37), 4), "y": values.ravel()})
    at = {level: quantiles[..., index].ravel() for index, level in enumerate(LEVELS)}
    test = table.filter(pl.col("ds") >= 30).with_columns(
        mean=prediction.mean.ravel(),
        m=at[0.5],
        **{f"q{level}": at[level] for level in DECILES},
        **{f"m-lo-{width}": at[low] for width, (low, _) in INTERVALS.items()},
        **{f"m-hi-{width}": at[high] for width, (_, high) in INTERVALS.items()},
    )
    scaled = {"seasonality": 7, "train_df": table.filter(pl.col("ds") < 30)}
    deciles = ({"m": [f"q{level}" for level in DECILES]}, np.array(DECILES))

    def theirs(loss, *arguments, **options):
        return loss(test, *(arguments or (["m"],)), **options).sort("unique_id").to_series(1).to_numpy()

    expected = {
        "mse": theirs(losses.mse, ["mean"]),
        "rmse": theirs(losses.rmse, ["mean"]),
        "mae": theirs(losses.mae),
        "mape": theirs(losses.mape),
        "smape": 2 * theirs(losses.smape),  # theirs runs to 1, and ours to 2
        "wape": theirs(losses.nd),
        "mase": theirs(losses.mase, **scaled),
        "sql": 2 * theirs(losses.scaled_mqloss, *deciles, **scaled),
        "wql": theirs(losses.scaled_crps, *deciles),
    } | {f"coverage{width}": theirs(losses.coverage, level=width) for width in INTERVALS}
    for name, reference in expected.items():
        assert ours[name].to_numpy() == pytest.approx(reference, rel=1e-5), name
