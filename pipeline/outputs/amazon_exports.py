"""The newest publication in the layout of Amazon Forecast's exports, with its definitions of the metrics."""

from collections.abc import Callable
from functools import partial

import polars as pl

from ..core.errors import NightcastError, suggestion
from ..core.pinball import pinball
from ..core.prediction import quantile_name
from ..stages.publish.publication import PublishedRun

ITEMS = ("item_id", "metric_name", "instance_type", "workforce_type")  # These are what its domains call the item.
START, END = "backtestwindow_start_time", "backtestwindow_end_time"
ABOUT_ZERO = 1e-9


def forecast(published: PublishedRun, with_mean: bool = False) -> pl.LazyFrame:
    values = [*map(quantile_name, published.candidate.quantiles)]
    if with_mean:
        values.append("mean")
    return published.candidate.rows().select(
        *_items(published), _time(published, "timestamp", "Z").alias("date"), *values
    )


def backtest_forecasts(published: PublishedRun) -> pl.LazyFrame:
    values = [*map(quantile_name, published.candidate.quantiles), "mean"]
    times = (
        _time(published, "timestamp"),
        pl.col("actual").alias("target_value"),
        _time(published, START),
        _time(published, END),
    )
    return _points(published).select(*_items(published), *times, *values)


def accuracy(published: PublishedRun) -> pl.LazyFrame:
    """Give a `Computed` row for each item and window, and a `Summary` of their means."""
    keys, actual = published.panel.key_columns, pl.col("actual")
    error, size = (actual - pl.col("mean")).abs(), actual.abs().sum()

    def weighted(loss: pl.Expr) -> pl.Expr:
        return loss.sum() / pl.when(size > ABOUT_ZERO).then(size).otherwise(1)

    losses = {}
    for level in published.candidate.quantiles:
        miss = actual - pl.col(quantile_name(level))
        losses[f"wQL[{level:g}]"] = weighted(2 * pinball(miss, level))
    metrics = losses | {
        "RMSE": error.pow(2).mean().sqrt(),
        "WAPE": weighted(error),
        "MAPE": (error / actual.abs()).filter(actual != 0).mean(),
        "MASE": error.mean() / pl.col("scale").first(),
    }
    computed = _points(published).group_by(*keys, START, END, maintain_order=True).agg(**metrics)
    computed = computed.with_columns(average_wQL=pl.mean_horizontal(*losses), backtest_window=pl.lit("Computed"))
    values = [*metrics, "average_wQL"]
    summary = computed.group_by(keys, maintain_order=True).agg(
        pl.col(START).min(), pl.col(END).max(), pl.col(values).mean(), backtest_window=pl.lit("Summary")
    )
    rows = pl.concat([computed, summary], how="diagonal")
    return rows.select(*_items(published), "backtest_window", _time(published, START), _time(published, END), *values)


EXPORTS: dict[str, Callable[[PublishedRun], pl.LazyFrame]] = {
    "amazon_forecast": forecast,
    "amazon_forecast_with_mean": partial(forecast, with_mean=True),
    "amazon_backtest_forecasts": backtest_forecasts,
    "amazon_accuracy": accuracy,
}


def amazon_table(published: PublishedRun, name: str) -> pl.LazyFrame:
    if name not in EXPORTS:
        raise NightcastError(f"There is no export '{name}'. {suggestion(name, EXPORTS)}")
    return EXPORTS[name](published)


def _points(published: PublishedRun) -> pl.LazyFrame:
    windows, calendar, cutoff = published.panel.windows, published.panel.calendar, published.panel.cutoff
    if not windows:
        raise NightcastError("The newest forecast has no backtest to export.")
    gap = published.panel.layout.gap
    spans = {
        "backtest_window": pl.Series(range(1, len(windows) + 1), dtype=pl.Int32),
        START: calendar.labels([cutoff - window.back + gap + 1 for window in windows]),
        END: calendar.labels([cutoff - window.back + window.steps for window in windows]),
    }
    return published.blending.tested_points(published.panel).join(
        pl.LazyFrame(spans), on="backtest_window", maintain_order="left"
    )


def _items(published: PublishedRun) -> list[pl.Expr]:
    """Select the item and then the dimensions. The target's name is one of them only where it tells rows apart."""
    ids = sorted(published.panel.ids, key=lambda name: name not in ITEMS)
    columns = [pl.col("series").struct.field(name) for name in ids]
    if not ids or len(published.panel.layout.variables) > 1:
        columns.append(pl.col("variable"))
    return columns if ids and ids[0] in ITEMS else [columns[0].alias(ITEMS[0]), *columns[1:]]


def _time(published: PublishedRun, name: str, suffix: str = "") -> pl.Expr:
    calendar, time = published.panel.calendar, pl.col(name)
    time = time.dt.convert_time_zone("UTC") if calendar.zone else time
    return time if calendar.numbered else time.dt.to_string(f"%Y-%m-%dT%H:%M:%S{suffix}")
