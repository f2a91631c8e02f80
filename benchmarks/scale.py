"""`standard` on generated weekly sales of 104 steps with a horizon of 13, or on daily sales of the M5 data's size.

python benchmarks/scale.py [SERIES ...]
python benchmarks/scale.py m5
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from distributed import LocalCluster
from generated import HORIZON, M5_HORIZON, M5_STORES, m5_sales, m5_static, weekly_sales
from workbench import NIGHTCAST, Result, cached, measure, print_table, write_project

from nightcast import api

M5_LEVELS = [["state"], ["store"], ["category"], ["department"], ["item"], ["item", "state"]]
M5_LEVELS += [[place, goods] for place in ("state", "store") for goods in ("category", "department")]


def write_sales(folder: Path, series: int, **settings: str) -> Path:
    (folder / "sales").mkdir()
    for number, rows in enumerate(weekly_sales(series)):
        rows.write_parquet(folder / "sales" / f"{number}.parquet")
    source = {"path": "sales", "id": ["shop", "product"], "time": "week", "target": "units"}
    return write_project(folder, frequency="W", horizon=HORIZON, sources=[source], **settings)


def write_m5(folder: Path) -> Path:
    """With the grand total and the series themselves, there are the competition's twelve levels."""
    (folder / "sales").mkdir()
    for store in M5_STORES:
        m5_sales(store).write_parquet(folder / "sales" / f"{store}.parquet")
    m5_static().write_parquet(folder / "static.parquet")
    ids = ["item", "store"]
    sources = [
        {"path": "sales", "id": ids, "time": "day", "target": "units", "known": "price"},
        {"path": "static.parquet", "id": ids, "static": ["department", "category", "state"]},
    ]
    return write_project(folder, frequency="D", horizon=M5_HORIZON, sources=sources, totals=["all", *M5_LEVELS])


def run(write: Callable[[Path], Path], folder: Path) -> Result:
    project = write(folder)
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


def print_runs(results: dict[str, Result]) -> None:
    table = []
    for series, result in results.items():
        cost = f"{result['seconds']:.0f} s", f"{result['GiB']:.1f} GiB"
        table.append([series, *cost, f"{result['rows']:,}", result["ensemble"], result["seasonal_naive"]])
    print_table(["series", "time", "memory", "rows published", "backtest loss", "seasonal naive's"], table)


if __name__ == "__main__":
    if sys.argv[1:] == ["m5"]:
        print_runs({"30,490, as in M5": cached("scale-m5", partial(run, write_m5))})
    else:
        counts = [int(count) for count in sys.argv[1:]] or [10_000, 100_000, 1_000_000]
        print_runs({f"{n:,}": cached(f"scale-{n}", partial(run, partial(write_sales, series=n))) for n in counts})
        print_table([f"{counts[0]:,} on Dask", ""], cached(f"dask-{counts[0]}", partial(on_dask, counts[0])).items())
