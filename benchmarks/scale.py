"""`standard` on generated weekly sales of 104 steps, with a horizon of 13.

python benchmarks/scale.py [SERIES ...]
"""

import sys
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from distributed import LocalCluster
from workbench import NIGHTCAST, Result, cached, measure, print_table, write_project

from nightcast import api

STEPS, HORIZON, SERIES_IN_A_FILE, PRODUCTS = 104, 13, 50_000, 1000


def write_sales(folder: Path, series: int, **settings: str) -> Path:
    """Counts of all sizes, with a yearly wave and a drifting level, in a folder of Parquet files."""
    random, sales = np.random.default_rng(0), folder / "sales"
    weeks = pl.DataFrame({"week": [date(2024, 1, 1) + timedelta(weeks=step) for step in range(STEPS)]})
    sales.mkdir()
    for start in range(0, series, SERIES_IN_A_FILE):
        numbers = np.arange(start, min(start + SERIES_IN_A_FILE, series))
        size, swing, peak = (random.uniform(*limits, (len(numbers), 1)) for limits in ((0, 6), (0, 0.6), (0, 52)))
        drift = random.normal(0, 0.03, (len(numbers), STEPS)).cumsum(axis=1)
        units = random.poisson(np.exp(size + drift + swing * np.cos(2 * np.pi * (np.arange(STEPS) - peak) / 52)))
        ids = pl.select(
            shop="shop " + pl.Series(numbers // PRODUCTS).cast(str), product=pl.Series(numbers % PRODUCTS).cast(str)
        )
        rows = ids.join(weeks, how="cross", maintain_order="left_right").with_columns(units=units.ravel())
        rows.write_parquet(sales / f"{start}.parquet")
    source = {"path": "sales", "id": ["shop", "product"], "time": "week", "target": "units"}
    return write_project(folder, frequency="W", horizon=HORIZON, sources=[source], **settings)


def run(series: int, folder: Path) -> Result:
    project = write_sales(folder, series)
    cost = measure([NIGHTCAST, "run", project], folder)
    losses = api.query(project, "SELECT model, avg(sql) FROM backtest_metrics WHERE scope = 'overall' GROUP BY model")
    return cost | dict(losses.rows()) | {"rows": api.query(project, "SELECT count(*) FROM latest_forecast").item()}


def on_dask(series: int, folder: Path) -> Result:
    """A worker process for each core, on loopback. They have been started, but have imported nothing."""
    with LocalCluster(threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        project = write_sales(folder, series, dask=cluster.scheduler_address)
        seconds = measure([NIGHTCAST, "run", project], folder)["seconds"]
    own, local = (api.read_view(path, "latest_forecast") for path in (project, folder.with_name(f"scale-{series}")))
    return {"seconds": seconds, "forecasts equal": own.sort(own.columns).equals(local.sort(own.columns))}


if __name__ == "__main__":
    table, counts = [], [int(count) for count in sys.argv[1:]] or [10_000, 100_000, 1_000_000]
    for count in counts:
        result = cached(f"scale-{count}", partial(run, count))
        cost = f"{result['seconds']:.0f} s", f"{result['GiB']:.1f} GiB"
        table.append([f"{count:,}", *cost, f"{result['rows']:,}", result["ensemble"], result["seasonal_naive"]])
    print_table(["series", "time", "memory", "rows published", "backtest loss", "seasonal naive's"], table)
    print_table([f"{counts[0]:,} on Dask", ""], cached(f"dask-{counts[0]}", partial(on_dask, counts[0])).items())
