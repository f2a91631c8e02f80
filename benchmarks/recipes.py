"""Each method on the data of the recipe that it comes from, or beside its reference.

python benchmarks/recipes.py [RECIPE ...]
"""

import sys
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl
from held_out import generated, read_rossmann, rossmann, walmart, wine
from scipy import stats
from statsforecast.models import AutoARIMA, AutoETS, AutoTheta
from tasks import task_spec
from workbench import DATA, Result, cached, print_table, run_command, write_project

from nightcast import api
from nightcast.pipeline.core.prediction import DECILES, quantile_name
from nightcast.pipeline.evaluation.metrics import quantile_loss


def run_table(folder: Path, table: pl.DataFrame, roles: Result, *others: Result, **settings: object) -> Path:
    folder.mkdir(exist_ok=True)
    table.write_parquet(folder / "data.parquet")
    run_command(project := write_project(folder, sources=[{"path": "data.parquet", **roles}, *others], **settings))
    return project


def apple(folder: Path) -> Result:
    table = pl.read_csv(DATA / "raw/stocks/AAPL.csv", try_parse_dates=True)
    table = table.filter(pl.col("Date").dt.year().is_between(2020, 2024))
    roles, levels = {"time": "Date", "target": "Close"}, [0.05, 0.95]
    project = run_table(folder, table, roles, frequency="B", horizon=200, models="random_walk", quantiles=levels)
    variance = 200 * table["Close"].pct_change().to_numpy()[1:].var(ddof=1)
    closed_form, result = stats.lognorm(variance**0.5, scale=table["Close"][-1] * np.exp(-variance / 2)), {}
    for level in levels:
        name, bound = quantile_name(level), closed_form.ppf(level)
        result[name] = api.read_view(project, "latest_forecast").sort("timestamp")[name][-1]
        result[f"{name}, closed form"] = bound
        result[f"{name}, standard error"] = (level * (1 - level) / 1000) ** 0.5 / closed_form.pdf(bound)
    return result


def food_demand(folder: Path) -> Result:
    table = pl.read_csv(DATA / "raw/food_demand/weeks_1_to_11.csv.gz")
    planted = {
        "noise": np.random.default_rng(0).normal(size=len(table)),
        "scaled_copy": 0.9 * pl.col("base_price"),
        "ratio": pl.col("checkout_price") / pl.col("base_price"),
    }
    known = ["base_price", "checkout_price", "emailer_for_promotion", "homepage_featured", *planted]
    roles = {"id": ["center_id", "meal_id"], "time": "week", "target": "num_orders", "known": known}
    roles["fill"] = dict.fromkeys(known, 0)  # only the screening is of interest, so the plan does not matter
    project = run_table(folder, table.with_columns(**planted), roles, frequency="W", horizon=2, effort="fast")
    noise = "SELECT 100 * avg((p_value < 0.05)::INT) FROM screening_regressions WHERE covariate = 'noise'"
    pairs = api.query(project, "SELECT covariate_a || ' and ' || covariate_b FROM screening_correlations WHERE flagged")
    return {
        "series in which the noise is significant, %": api.query(project, noise).item(),
        "flagged pairs": "; ".join(pairs.to_series()),
        "kept": ", ".join(api.query(project, "SELECT covariate FROM screening_decisions WHERE kept").to_series()),
    }


def statistical(folder: Path) -> Result:
    """On `tourism_monthly`. ARIMA takes seconds a series, so it gets every 30th."""
    target = pl.read_parquet(DATA / "tasks/tourism_monthly/target.parquet").sort("id", "timestamp")
    before, result = pl.col("timestamp") <= datetime.fromisoformat(task_spec("tourism_monthly")["cutoffs"][0]), {}
    for name, method, every in (("ets", AutoETS, 1), ("theta", AutoTheta, 1), ("arima", AutoARIMA, 30)):
        table = target.filter(pl.col("id").rank("dense") % every == 0)
        settings = {"frequency": "MS", "horizon": 24, "quantiles": list(DECILES), "backtest_windows": 0}
        roles = {"id": "id", "time": "timestamp", "target": "y"}
        project = run_table(folder / name, table.filter(before), roles, models=name, **settings)
        published, losses = api.read_view(project, "latest_forecast").sort("timestamp"), []
        for series in table.partition_by("id"):
            history, actual = (series.filter(part)["y"].to_numpy().astype(float) for part in (before, ~before))
            given = method(season_length=12).forecast(history, 24, level=[20, 40, 60, 80])
            columns = ["lo-80", "lo-60", "lo-40", "lo-20", "mean", "hi-20", "hi-40", "hi-60", "hi-80"]
            ours = published.filter(id=series["id"][0]).select(*map(quantile_name, DECILES)).to_numpy()
            both = np.array([ours, np.transpose([given[column] for column in columns])])
            losses.append(
                quantile_loss(actual, both, DECILES).mean(axis=1) / np.abs(history[12:] - history[:-12]).mean()
            )
        result |= dict(zip((f"{name} SQL", f"{name} SQL, called directly"), np.mean(losses, axis=0), strict=True))
    return result


def cold_start(folder: Path) -> Result:
    """Every tenth Rossmann store loses its history, and all lose their last 48 days."""
    table, new, later = read_rossmann(), pl.col("Store") % 10 == 0, pl.col("date") > date(2015, 6, 13)
    given = table.filter(later | ~new).with_columns(pl.when(~later).then("Sales"))
    roles = {
        "id": "Store",
        "time": "date",
        "target": "Sales",
        "known": ["Open", "Promo", "StateHoliday", "SchoolHoliday"],
    }
    static = ["StoreType", "Assortment", "CompetitionDistance", "Promo2"]
    stores = {"path": str(DATA / "raw/rossmann/store.csv"), "id": "Store", "static": static}
    project = run_table(folder, given, roles, stores, frequency="D", horizon=48, models="deepar", backtest_windows=0)
    forecast = api.query(project, "SELECT Store::BIGINT AS Store, timestamp::DATE AS date, p50 FROM latest_forecast")
    rows = forecast.join(table, on=["Store", "date"])
    baselines = {
        "cold start": pl.col("p50"),
        "the average of all stores' history": pl.lit(given["Sales"].mean()),
        "the average of their forecasts for the day": pl.col("p50").filter(~new).mean().over("date"),
    }
    maes = {
        f"MAE of {name}": (pl.col("Sales") - baseline).abs().filter(new).mean() for name, baseline in baselines.items()
    }
    return rows.select(**maes).row(0, named=True)


RECIPES = {
    recipe.__name__: recipe
    for recipe in (walmart, rossmann, generated, wine, apple, food_demand, statistical, cold_start)
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or RECIPES:
        print_table([chosen, ""], cached(f"recipe-{chosen}", RECIPES[chosen]).items())
