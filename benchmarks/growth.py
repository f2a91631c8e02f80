"""How CPU time grows with the dates in a store, and with the files of a source.

python benchmarks/growth.py [dates] [files]

Both stores have the same history, and their last ten dates are real runs. The earlier dates of the large one are
copies of its first publication, each with a snapshot of that day's rows. Dagster's run history is short in both.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from statistics import mean, median

import duckdb
import numpy as np
import polars as pl
import polars.selectors as cs
from in_process import todays_run
from workbench import NIGHTCAST, Result, cached, print_table, write_project

from nightcast import api
from nightcast.api.running import ingest_now
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.stages.graph import run_stages
from nightcast.pipeline.stages.retention import PRUNED_VIEWS
from nightcast.pipeline.store.records import add_records, list_records, records_of
from nightcast.pipeline.store.snapshot_files import MANIFEST, snapshot_folder
from nightcast.pipeline.store.snapshots import read_snapshot
from nightcast.pipeline.store.store import Store

SERIES, HORIZON, FIRST_DAY, LAST_NIGHT = 50, 14, date(2021, 1, 1), date(2024, 12, 31)
DATES, FILES, ROWS_IN_ALL_FILES = (10, 1000), (250, 2500), 20_000
REAL_DATES, TIMED_READS = 10, 30
TIMED_NIGHTS = 10  # One of any ten compacts the snapshots.
SOURCE = {"path": "sales", "id": "shop", "time": "date", "target": "units"}


def sales() -> pl.DataFrame:
    days = pl.date_range(FIRST_DAY, LAST_NIGHT + timedelta(TIMED_NIGHTS), eager=True).alias("date")
    rows = days.to_frame().join(pl.DataFrame({"shop": range(SERIES)}), how="cross", maintain_order="left_right")
    return rows.with_columns(units=np.random.default_rng(0).poisson(50 + 5 * rows["date"].dt.weekday()))


def cpu_seconds(work: Callable[[], object]) -> float:
    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    started = used()
    work()
    return used() - started


def deliver(project: Path, night: date, rows: pl.DataFrame) -> None:
    os.environ["NIGHTCAST_NOW"] = f"{night} 02:00"
    rows.write_csv(project.with_name("sales") / f"{night}.csv")


def fill_store(dates: int, table: pl.DataFrame, folder: Path) -> Path:
    """Each store ends with the same history. Its model is the quickest, so that nothing hides the store's cost."""
    (folder / "sales").mkdir(parents=True)
    source = SOURCE | {"mode": "upsert"}
    project = write_project(folder, frequency="D", horizon=HORIZON, models=["seasonal_naive"], sources=[source])
    since = FIRST_DAY
    for night in (LAST_NIGHT - timedelta(days) for days in reversed(range(REAL_DATES))):
        deliver(project, night, table.filter(pl.col("date").is_between(since, night, closed="left")))
        run_stages(run := todays_run(project))
        if since == FIRST_DAY:
            add_earlier_snapshots(run.store, dates - REAL_DATES)
            add_earlier_publications(run.store, dates - REAL_DATES)
        since = night
    return project


def add_earlier_snapshots(store: Store, days: int) -> None:
    """Split the only snapshot, as if its last days had come one at a time."""
    whole, (path,) = read_snapshot(store, 1), store.snapshots.glob("*/*.parquet")
    rows = pl.read_parquet(path).with_columns(snapshot=(pl.col("period") - pl.max("period") + days + 1).clip(1))
    for (number,), own in rows.cast({"snapshot": pl.Int32}).group_by("snapshot"):
        (folder := snapshot_folder(store, number)).mkdir(exist_ok=True)
        own.write_parquet(folder / path.name)
        changes = {"number": number, "committed_at": whole.committed_at - timedelta(days + 1 - number)}
        (folder / MANIFEST).write_text(whole.model_copy(update=changes).model_dump_json(indent=1))


def add_earlier_publications(store: Store, days: int) -> None:
    """Copy the only publication to the days before, without the views that retention would have removed."""
    (forecast,) = list_records(store, "forecasts")
    records = {view: record for view, record in records_of(store, forecast).items() if view not in PRUNED_VIEWS}
    for back in range(1, days + 1):
        as_of = forecast.as_of - timedelta(back)
        periods = cs.by_name("period", "cutoff", require_all=False) & cs.integer()
        shifted = cs.datetime() - timedelta(back), periods - back
        views = {view: record.rows().with_columns(shifted) for view, record in records.items()}
        add_records(store, as_of, forecast.kind, forecast.version, forecast.manifest, views)
        shutil.copytree(store.date_folder(forecast.as_of), store.date_folder(as_of), ignore=lambda *_: ["run"])


def run_night(project: Path) -> None:
    subprocess.run([NIGHTCAST, "run", project], check=True, capture_output=True)


def read_as_client(project: Path, view: str) -> None:
    with duckdb.connect(project.with_name("nightcast-store") / "catalog.duckdb", read_only=True) as client:
        client.sql(f"FROM {view}").pl()


def time_stores(projects: list[Path], table: pl.DataFrame) -> Result:
    """The stores take turns, so that a busy spell on the machine slows both."""
    times = dict[str, list[list[float]]]()
    for night in (LAST_NIGHT + timedelta(1 + days) for days in range(TIMED_NIGHTS)):
        for project in projects:
            deliver(project, night, table.filter(date=night - timedelta(1)))
        times.setdefault("`nightcast run`", []).append([cpu_seconds(partial(run_night, each)) for each in projects])
    for view in ("latest_forecast", "live_accuracy"):
        for how, read in {"`api.read_view`": api.read_view, "a DuckDB client": read_as_client}.items():
            times[f"`{view}`, by {how}"] = [
                [cpu_seconds(partial(read, each, view)) for each in projects] for _ in range(TIMED_READS)
            ]
    return {work: [mean(own) for own in zip(*pairs, strict=True)] for work, pairs in times.items()}


def with_more_dates(folder: Path) -> Result:
    table = sales()
    return time_stores([fill_store(dates, table, folder / str(dates)) for dates in DATES], table)


def time_first_ingestion(files: int, suffix: str, folder: Path) -> float:
    (folder / "sales").mkdir(parents=True)
    for number, rows in enumerate(sales().head(ROWS_IN_ALL_FILES).iter_slices(ROWS_IN_ALL_FILES // files)):
        (rows.write_csv if suffix == "csv" else rows.write_parquet)(folder / "sales" / f"{number}.{suffix}")
    file, times = ProjectFile(write_project(folder, frequency="D", horizon=HORIZON, sources=[SOURCE])), []
    for _ in range(3):
        times.append(cpu_seconds(partial(ingest_now, file)))
        shutil.rmtree(file.store_root)
    return median(times)


def with_more_files(folder: Path) -> Result:
    return {
        f"ingesting {ROWS_IN_ALL_FILES:,} rows of {suffix}": [
            time_first_ingestion(files, suffix, folder / f"{files}-{suffix}") for files in FILES
        ]
        for suffix in ("csv", "parquet")
    }


if __name__ == "__main__":
    parts = {"dates": (with_more_dates, DATES), "files": (with_more_files, FILES)}
    for name in sys.argv[1:] or parts:
        work, sizes = parts[name]
        rows = [[label, few, many, many / few] for label, (few, many) in cached(f"growth-{name}", work).items()]
        print_table(["work", *(f"{size:,} {name}" for size in sizes), "ratio"], rows)
