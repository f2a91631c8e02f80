"""Compute accuracy metrics. Each is a function of sums, so one formula serves a series and all series."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..core.history import Floats, History, changes, mean_of_present
from ..core.pinball import pinball
from ..core.prediction import DECILES, LEVELS, MEDIAN, Prediction
from ..models.seasonal_naive import seasonal_naive

WORST_NAIVE_ERROR = 10
INTERVALS = {50: (0.25, 0.75), 80: (0.1, 0.9), 95: (0.025, 0.975)}
DECILE_POSITIONS = [LEVELS.index(level) for level in DECILES]


def naive_error(history: History) -> Floats:
    """Return each row's scale: its mean absolute change over a season, or else over a step. Zero becomes NaN."""
    seasonal, stepwise = (mean_of_present(np.abs(changes(history.target, lag))) for lag in (history.layout.season, 1))
    scale = np.where(np.isnan(seasonal), stepwise, seasonal)
    return np.where(scale > 0, scale, np.nan)


def scoring_scale(history: History, actual: Floats) -> Floats:
    """Return each row's scale, but no less than would give seasonal naive a scaled error of `WORST_NAIVE_ERROR`.

    A series that sold next to nothing before it took off would otherwise outweigh all the others together.
    """
    missed_by = mean_of_present(np.abs(actual - seasonal_naive(history).mean[:, : actual.shape[1]]))
    return np.maximum(naive_error(history), np.nan_to_num(missed_by) / WORST_NAIVE_ERROR)


def quantile_loss(actual: Floats, quantiles: Floats, levels: Sequence[float]) -> Floats:
    """Return twice the pinball loss, averaged over the levels on the last axis."""
    error = actual[..., None] - quantiles
    return 2 * pinball(error, np.array(levels, error.dtype)).mean(axis=-1)


def error_sums(actual: Floats, prediction: Prediction, scale: Floats) -> pl.DataFrame:
    """Sum each row's errors over the steps that have an actual."""
    actual = actual.astype(np.float64)
    quantiles, mean = prediction.quantiles[:, : actual.shape[1]], prediction.mean[:, : actual.shape[1]]
    median, present = quantiles[..., MEDIAN], ~np.isnan(actual)
    absolute, sizes = np.abs(actual - median), np.abs(actual) + np.abs(median)
    terms = {
        "points": present,
        "size": np.abs(actual),
        "squared": (actual - mean) ** 2,
        "absolute": absolute,
        "percent": absolute / np.where(actual != 0, np.abs(actual), np.nan),
        "nonzero": present & (actual != 0),
        "symmetric": 2 * absolute / np.where(sizes > 0, sizes, 1),
        "pinball": quantile_loss(actual, quantiles[..., DECILE_POSITIONS], DECILES),
    }
    for width, levels in INTERVALS.items():
        low, high = (quantiles[..., LEVELS.index(level)] for level in levels)
        terms[f"inside{width}"] = (low <= actual) & (actual <= high)
    sums = {name: np.nansum(values, axis=1) for name, values in terms.items()}
    return pl.DataFrame(sums | {"scale": scale}, nan_to_null=True)


def metrics() -> list[pl.Expr]:
    """Return the metrics as aggregations over rows of `error_sums`. A metric that is undefined is null."""

    def ratio(above: str, below: str = "points") -> pl.Expr:
        return pl.when(pl.col(below).sum() > 0).then(pl.col(above).sum() / pl.col(below).sum())

    def scaled(loss: str) -> pl.Expr:
        return (pl.col(loss) / pl.col("points") / pl.col("scale")).mean()

    formulas = {
        "sql": scaled("pinball"),
        "wql": ratio("pinball", "size"),
        "mase": scaled("absolute"),
        "wape": ratio("absolute", "size"),
        "mae": ratio("absolute"),
        "mse": ratio("squared"),
        "rmse": ratio("squared").sqrt(),
        "mape": ratio("percent", "nonzero"),
        "smape": ratio("symmetric"),
        **{f"coverage{width}": ratio(f"inside{width}") for width in INTERVALS},
        "points": pl.col("points").sum(),
        "series_without_scale": pl.col("scale").null_count(),
    }
    return [formula.alias(name) for name, formula in formulas.items()]


def metric_table(sums: pl.LazyFrame) -> pl.LazyFrame:
    """Build the `backtest_metrics` view, which scores each model and window overall and for each series."""
    window = ["model", "backtest_window", "cutoff"]
    keys = [name for name in ("series", "variable") if name in sums.collect_schema()]
    per_series = sums.group_by(*keys, *window, maintain_order=True).agg(metrics())
    overall = sums.group_by(window, maintain_order=True).agg(metrics())
    scopes = [per_series.with_columns(scope=pl.lit("series")), overall.with_columns(scope=pl.lit("overall"))]
    return pl.concat(scopes, how="diagonal").select(*keys, *window, "scope", pl.exclude(*keys, *window, "scope"))


def leaderboard(sums: pl.LazyFrame) -> pl.DataFrame:
    """Return each model's metrics, pooled over all series and windows, best first."""
    ranked = sums.group_by("model", maintain_order=True).agg(metrics())
    return ranked.sort("sql", "wql", "mae", nulls_last=True, maintain_order=True).collect()
