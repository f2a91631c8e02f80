"""Published recipes that fit once, and then forecast a held-out end of the data."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from replay import Replay
from workbench import DATA, Result, run_command, write_project

from nightcast import api
from nightcast.pipeline.core.history import Floats
from nightcast.pipeline.core.prediction import MEDIAN
from nightcast.pipeline.models.registry import ModelSpec

PUBLISHED_CNN = {"type": "cnn", "context": 90, "kernel_height": 14, "stride": 7, "filters": 300}
ARIMA_WINDOWS = 200


def fit(folder: Path, table: pl.DataFrame, held_out: int, model: Any, roles: Any, **settings: Any) -> Replay:
    """Run a project on all but the last `held_out` dates, with no backtest."""
    projects, dates = [], table["date"].unique().sort()
    for name, last in (("fitted", dates[-1 - held_out]), ("whole", dates[-1])):
        (own := folder / name).mkdir(parents=True)
        # A run reads the known covariates of its horizon, and nothing else after its cutoff.
        hidden = (pl.when(pl.col("date") <= last).then(c).alias(c) for c in roles["target"] + roles.get("past", []))
        table.with_columns(hidden).write_parquet(own / "data.parquet")
        sources = [{"path": "data.parquet", "time": "date", **roles}]
        projects.append(write_project(own, sources=sources, models={"model": model}, backtest_windows=0, **settings))
    run_command(projects[0])
    return Replay(*projects)


def errors(replay: Replay, backs: Sequence[int]) -> Floats:
    """The absolute errors of the median: origins, rows, steps."""
    horizon = replay.chunk.layout.horizon
    return np.array(
        [np.abs(replay.predict(b).quantiles[..., MEDIAN] - replay.chunk.actuals(b, horizon)) for b in backs]
    )


def beside_arima(replay: Replay, own: Floats, backs: Sequence[int]) -> Result:
    """On a sample of the same windows, since ARIMA takes about a second for each."""
    arima, pairs = ModelSpec(type="arima", settings={"context": 90}).create(), []
    cells = np.random.default_rng(0).choice(own.size, ARIMA_WINDOWS, replace=False)
    for origin, row, _ in zip(*np.unravel_index(cells, own.shape), strict=True):
        one, back = replay.chunk.take(np.array([row])), backs[origin]
        mean = arima.predict(one.history(back), one.future(back), 0).mean.clip(0)
        pairs.append((own[origin, row, 0], abs(mean - one.actuals(back, 1)).item()))
    return dict(zip(("cnn MAE on the sample", "arima MAE on the sample"), np.mean(pairs, axis=0), strict=True))


def walmart(folder: Path) -> Result:
    table = pl.read_csv(DATA / "raw/walmart/Walmart.csv").with_columns(date=pl.col("Date").str.to_date("%d-%m-%Y"))
    past = ["Temperature", "Fuel_Price", "CPI", "Unemployment"]
    roles = {"id": "Store", "target": ["Weekly_Sales"], "known": "Holiday_Flag", "past": past}
    replay = fit(folder, table, 143 - 121, {"type": "deepar"}, roles, frequency="W", horizon=11)
    return {"deepar MAPE, %": 100 * (errors(replay, [11]) / replay.chunk.actuals(11, 11)).mean()}


def read_rossmann() -> pl.DataFrame:
    table = pl.read_csv(DATA / "raw/rossmann/train.csv.gz", schema_overrides={"StateHoliday": pl.String})
    return table.with_columns(date=pl.col("Date").str.to_date())


def rossmann(folder: Path) -> Result:
    table, backs = read_rossmann().filter(pl.len().over("Store") == 942), range(48, 0, -1)
    known = ["Open", "Promo", "StateHoliday", "SchoolHoliday"]
    roles, result = {"id": "Store", "target": ["Sales"], "known": known, "past": ["Customers"]}, {}
    for name, window_only in (("with the next day's covariates", False), ("from the window alone", True)):
        model = PUBLISHED_CNN | {"window_only": window_only}
        replay = fit(folder / str(window_only), table, 48, model, roles, frequency="D", horizon=1)
        result[f"cnn MAE {name}"] = (own := errors(replay, backs)).mean()
    api.run(whole := write_project(folder, frequency="D", horizon=1, lags=90, models="seasonal_naive", sources=[
        {"path": "True/whole/data.parquet", "time": "date", **roles}
    ]))  # fmt: skip
    return {"windows": len(api.windows(whole).array)} | result | beside_arima(replay, own, backs)


def generated(folder: Path) -> Result:
    random, series, weeks = np.random.default_rng(0), 10, 150
    shape, weekday = (series, weeks, 7), np.arange(7)
    wave = 10 + 5 * np.sin(2 * np.pi * weekday / 7) + random.normal(0, 1, shape)
    after_spike = weekday - random.integers(0, 6, (series, weeks, 1))
    spikes = np.select([after_spike == 0, after_spike == 1], [35, 0.5], 10) * random.normal(1, 0.03, shape)
    mix = np.where(random.random((series, weeks, 1)) < 0.5, wave, spikes)
    days = pl.DataFrame({"date": np.datetime64(date(2020, 1, 6)) + np.arange(7 * weeks)})  # from a Monday
    grid, backs, result = pl.DataFrame({"id": range(series)}).join(days, how="cross"), range(70, 0, -1), {}
    for kind, values in {"wave": wave, "spikes": spikes, "mix": mix}.items():
        table = grid.sort("id", "date").with_columns(y=(values * (weekday < 6)).ravel())
        model, roles = PUBLISHED_CNN | {"window_only": True}, {"id": "id", "target": ["y"]}
        replay = fit(folder / kind, table, len(backs), model, roles, frequency="D", horizon=1)
        result |= {f"{kind}: {name}": mae for name, mae in beside_arima(replay, errors(replay, backs), backs).items()}
    return result


def wine(folder: Path) -> Result:
    table = pl.read_csv(DATA / "raw/wine/wine_sales.csv", null_values="NA")
    table = table.with_columns(pl.col("date").str.to_date("%b %Y"))
    held_out, window = len(table) // 5, {"context": 3, "window_only": True}
    models = {
        "ridge": ({"type": "ridge"} | window, 12),
        "lstm": ({"type": "lstm"} | window, 12),
        "the last value": ({"type": "seasonal_naive"}, 1),
        "seasonal naive": ({"type": "seasonal_naive"}, 12),
    }
    roles, result = {"target": table.drop("date").columns}, {}
    for name, (model, season) in models.items():
        replay = fit(folder / name, table, held_out, model, roles, frequency="MS", horizon=2, season=season)
        result[f"MAE of {name}"] = np.nanmean(errors(replay, range(held_out, 1, -1)))
    return result
