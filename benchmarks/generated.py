"""Generated sales, for the sizes at which no public data is at hand."""

import json
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

STEPS, HORIZON, SERIES_IN_A_PART, PRODUCTS = 104, 13, 50_000, 1000
M5_ITEMS, M5_DAYS, M5_HORIZON = 3049, 1941, 28
M5_STORES = [f"{state}_{n + 1}" for state, stores in {"CA": 4, "TX": 3, "WI": 3}.items() for n in range(stores)]
M5_DEPARTMENTS = ["FOODS_1", "FOODS_2", "FOODS_3", "HOBBIES_1", "HOBBIES_2", "HOUSEHOLD_1", "HOUSEHOLD_2"]


def weekly_sales(series: int, steps: int = STEPS) -> Iterator[pl.DataFrame]:
    """Counts of all sizes, with a yearly wave and a drifting level, in parts."""
    random = np.random.default_rng(0)
    weeks = pl.DataFrame({"week": [date(2024, 1, 1) + timedelta(weeks=step) for step in range(steps)]})
    for start in range(0, series, SERIES_IN_A_PART):
        numbers = np.arange(start, min(start + SERIES_IN_A_PART, series))
        size, swing, peak = (random.uniform(*limits, (len(numbers), 1)) for limits in ((0, 6), (0, 0.6), (0, 52)))
        drift = random.normal(0, 0.03, (len(numbers), steps)).cumsum(axis=1)
        units = random.poisson(np.exp(size + drift + swing * np.cos(2 * np.pi * (np.arange(steps) - peak) / 52)))
        ids = pl.select(
            shop="shop " + pl.Series(numbers // PRODUCTS).cast(str), product=pl.Series(numbers % PRODUCTS).cast(str)
        )
        yield ids.join(weeks, how="cross", maintain_order="left_right").with_columns(units=units.ravel())


def write_weekly_task(series: int, folder: Path) -> dict[str, object]:
    """Write the same sales, and one more horizon to score them on, in the layout of the accuracy tasks."""
    target = pl.concat(weekly_sales(series, STEPS + HORIZON)).select(
        id=pl.format("{}/{}", "shop", "product"), timestamp=pl.col("week").cast(pl.Datetime), y=pl.col("units") * 1.0
    )
    target.write_parquet(folder / "target.parquet")
    spec = {"frequency": "W-MON", "horizon": HORIZON, "season": 52, "cutoffs": [str(target["timestamp"][STEPS - 1])]}
    (folder / "task.json").write_text(json.dumps(spec := spec | {"known": [], "past": [], "static": []}))
    return spec


def m5_sales(store: str) -> pl.DataFrame:
    """One store's daily sales, of which about two thirds are zero, and its weekly prices through the horizon.

    Half of the items are launched late. Until then they have zeros and no price, as in the competition's data.
    """
    of_items, random = np.random.default_rng(0), np.random.default_rng(1 + M5_STORES.index(store))
    days, shape = np.arange(M5_DAYS + M5_HORIZON), (M5_ITEMS, 1)
    size = of_items.normal(-0.8, 1.2, shape) + random.normal(0, 0.4, shape)
    launch, usual_price = of_items.integers(-1600, 1600, shape), of_items.uniform(1, 12, shape)
    weeks = (M5_ITEMS, len(days) // 7 + 1)
    discount = np.where(random.random(weeks) < 0.05, random.uniform(0.1, 0.3, weeks), 0)[:, days // 7]
    drift = random.normal(0, 0.04, weeks).cumsum(axis=1)[:, days // 7]
    seasons = 0.25 * (days % 7 < 2) + 0.1 * np.cos(2 * np.pi * days / 365.25)
    rate = np.exp(size + drift + seasons + 2 * discount) * random.gamma(4, 1 / 4, drift.shape) * (days >= launch)
    units = np.where(days < M5_DAYS, random.poisson(rate), np.nan)
    price = np.where(days >= launch, (usual_price * (1 - discount)).round(2), np.nan)
    dates = pl.DataFrame({"day": np.datetime64("2011-01-29") + days})
    rows = _m5_items().select("item", store=pl.lit(store)).join(dates, how="cross", maintain_order="left_right")
    return rows.with_columns(units=units.ravel(), price=price.ravel()).fill_nan(None)


def m5_static() -> pl.DataFrame:
    stores = pl.DataFrame({"store": M5_STORES, "state": [store[:2] for store in M5_STORES]})
    return _m5_items().join(stores, how="cross")


def _m5_items() -> pl.DataFrame:
    departments = [M5_DEPARTMENTS[number % len(M5_DEPARTMENTS)] for number in range(M5_ITEMS)]
    items = [(f"{name}_{number:04}", name, name.partition("_")[0]) for number, name in enumerate(departments)]
    return pl.DataFrame(items, ["item", "department", "category"], orient="row")
