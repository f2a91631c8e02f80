"""The newest publication in the layout of Amazon Forecast's exports, with its definitions of the metrics."""

from collections.abc import Callable
from functools import partial

import polars as pl

from ..core.errors import NightcastError, suggestion
from ..core.prediction import quantile_name
from ..stages.backtest.stage import tested_points
from ..stages.candidate.stage import candidate_rows
from ..stages.panel.labels import key_columns
from ..stages.panel.stage import PANEL
from ..store.run import Run

ITEMS = ("item_id", "metric_name", "instance_type", "workforce_type")  # what its domains call the item
START, END = "backtestwindow_start_time", "backtestwindow_end_time"
ABOUT_ZERO = 1e-9


def forecast(run: Run, with_mean: bool = False) -> pl.LazyFrame:
    values = [*map(quantile_name, run.project.quantiles), *["mean"] * with_mean]
    return candidate_rows(run).select(*_items(run), _time(run, "timestamp", "Z").alias("date"), *values)


def backtest_forecasts(run: Run) -> pl.LazyFrame:
    values = [*map(quantile_name, run.project.quantiles), "mean"]
    times = _time(run, "timestamp"), pl.col("actual").alias("target_value"), _time(run, START), _time(run, END)
    return _points(run).select(*_items(run), *times, *values)


def accuracy(run: Run) -> pl.LazyFrame:
    """A `Computed` row for each item and window, and a `Summary` of their means."""
    keys, actual = key_columns(run.project), pl.col("actual")
    error, size = (actual - pl.col("mean")).abs(), actual.abs().sum()

    def weighted(loss: pl.Expr) -> pl.Expr:
        return loss.sum() / pl.when(size > ABOUT_ZERO).then(size).otherwise(1)

    losses = {}
    for level in run.project.quantiles:
        miss = actual - pl.col(quantile_name(level))
        losses[f"wQL[{level:g}]"] = weighted(2 * pl.max_horizontal(level * miss, (level - 1) * miss))
    metrics = losses | {
        "RMSE": error.pow(2).mean().sqrt(),
        "WAPE": weighted(error),
        "MAPE": (error / actual.abs()).filter(actual != 0).mean(),
        "MASE": error.mean() / pl.col("scale").first(),
    }
    computed = _points(run).group_by(*keys, START, END, maintain_order=True).agg(**metrics)
    computed = computed.with_columns(average_wQL=pl.mean_horizontal(*losses), backtest_window=pl.lit("Computed"))
    values = [*metrics, "average_wQL"]
    summary = computed.group_by(keys, maintain_order=True).agg(
        pl.col(START).min(), pl.col(END).max(), pl.col(values).mean(), backtest_window=pl.lit("Summary")
    )
    rows = pl.concat([computed, summary], how="diagonal")
    return rows.select(*_items(run), "backtest_window", _time(run, START), _time(run, END), *values)


EXPORTS: dict[str, Callable[[Run], pl.LazyFrame]] = {
    "amazon_forecast": forecast,
    "amazon_forecast_with_mean": partial(forecast, with_mean=True),
    "amazon_backtest_forecasts": backtest_forecasts,
    "amazon_accuracy": accuracy,
}


def amazon_table(run: Run, name: str) -> pl.LazyFrame:
    if name not in EXPORTS:
        raise NightcastError(f"There is no export '{name}'. {suggestion(name, EXPORTS)}")
    return EXPORTS[name](run)


def _points(run: Run) -> pl.LazyFrame:
    windows, calendar, cutoff = PANEL.output(run).summary.windows, run.plan.calendar, run.plan.cutoff
    if not windows:
        raise NightcastError("The newest forecast has no backtest to export.")
    gap = PANEL.output(run).summary.layout.gap
    spans = {
        "backtest_window": pl.Series(range(1, len(windows) + 1), dtype=pl.Int32),
        START: calendar.labels([cutoff - window.back + gap + 1 for window in windows]),
        END: calendar.labels([cutoff - window.back + window.steps for window in windows]),
    }
    return tested_points(run).join(pl.LazyFrame(spans), on="backtest_window", maintain_order="left")


def _items(run: Run) -> list[pl.Expr]:
    """The item and then the dimensions. The target's name is one of them only where it tells rows apart."""
    ids = sorted(run.project.ids, key=lambda name: name not in ITEMS)
    columns = [pl.col("series").struct.field(name) for name in ids]
    columns += [pl.col("variable")] * (not ids or len(run.project.columns("target")) > 1)
    return columns if ids and ids[0] in ITEMS else [columns[0].alias(ITEMS[0]), *columns[1:]]


def _time(run: Run, name: str, suffix: str = "") -> pl.Expr:
    calendar, time = run.plan.calendar, pl.col(name)
    time = time.dt.convert_time_zone("UTC") if calendar.zone else time
    return time if calendar.numbered else time.dt.to_string(f"%Y-%m-%dT%H:%M:%S{suffix}")
