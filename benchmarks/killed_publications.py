"""Kills a process at random moments while it publishes, and then compares the versions that the views show.

python benchmarks/killed_publications.py [KILLS]
"""

import multiprocessing
import random
import sys
import tempfile
import time
from datetime import date, timedelta
from multiprocessing.connection import Connection
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from nightcast.api.running import ingest_now
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.core.executors import InlineExecutor
from nightcast.pipeline.stages.checks.stage import Checks
from nightcast.pipeline.stages.graph import STAGE_OF, Outputs, run_stages
from nightcast.pipeline.stages.publish.publication import Publication
from nightcast.pipeline.store.catalog import update_catalog
from nightcast.pipeline.store.records import list_records
from nightcast.pipeline.store.run import Run
from nightcast.pipeline.store.store import Store

PROJECT = """
name: benchmark
frequency: D
horizon: 7
models: seasonal_naive
totals: all
sources: [{path: sales.csv, id: shop, time: date, target: sales, past: visits}]
"""
AS_OF = date(2024, 3, 1)
VIEWS = ["latest_forecast", "total_forecasts", "horizon_totals", "series_status", "backtest_forecasts"]
VIEWS += ["backtest_metrics", "screening_decisions", "screening_regressions"]


def run_of(project: Path) -> Run:
    file = ProjectFile(project)
    return Run(file.project, Store.of(file), AS_OF, InlineExecutor())


def prepare_candidate(project: Path, seed: int) -> None:
    days = pl.date_range(AS_OF - timedelta(70), AS_OF - timedelta(1), eager=True).alias("date")
    table, chance = days.to_frame().join(pl.DataFrame({"shop": range(3)}), how="cross"), np.random.default_rng(seed)
    table = table.with_columns(sales=chance.poisson(50, len(table)), visits=chance.poisson(90, len(table)))
    table.write_csv(project.with_name("sales.csv"))
    ingest_now(ProjectFile(project))
    run_stages(run_of(project), Checks)


def publish(project: Path, parent: Connection) -> None:
    outputs = Outputs(run_of(project))
    with outputs.run.store.locked():
        parent.send(outputs[Checks].key)  # With its inputs loaded, the work that can be killed starts here.
        outputs.execute(STAGE_OF[Publication])


def attempt(project: Path, seconds: float | None) -> tuple[bool, float]:
    """Publish in another process. Return whether it had to be killed after `seconds`, and how long it worked."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["nightcast.pipeline.stages.graph", "nightcast.api"])  # Imports take the longest.
    receiver, sender = context.Pipe()
    (process := context.Process(target=publish, args=(project, sender))).start()
    sender.close()
    receiver.recv()
    started = time.monotonic()
    process.join(seconds)
    process.kill()
    process.join()
    if (process.exitcode or 0) > 0:
        sys.exit("A publication failed.")
    return bool(process.exitcode), time.monotonic() - started


def shown_versions(client: duckdb.DuckDBPyConnection) -> set[tuple[int, ...]]:
    return {
        tuple(version for (version,) in client.sql(f"SELECT DISTINCT version FROM {view}").fetchall()) for view in VIEWS
    }


def main(kills: int, folder: Path) -> None:
    (project := folder / "nightcast.yaml").write_text(PROJECT)
    prepare_candidate(project, seed=0)
    _, seconds = attempt(project, None)
    update_catalog(run_of(project).store)
    store, chance, killed, published = run_of(project).store, random.Random(0), 0, list[set[tuple[int, ...]]]()
    with duckdb.connect(store.catalog, read_only=True) as client:
        while True:
            if len(shown := shown_versions(client)) > 1 or len(min(shown)) != 1:
                sys.exit(f"After {killed} kills, the views show the versions {shown}.")
            if killed == kills:
                break
            if shown not in published:
                published.append(shown)
                seconds /= 3  # Most kills should come before the commit, however fast the machine is.
                prepare_candidate(project, seed=len(published))
            killed += attempt(project, chance.uniform(0, seconds))[0]
            seconds *= 1.1
    unfinished = len(list_records(store, "windows")) - len(list_records(store, "forecasts"))
    print(f"{killed} kills, {unfinished} half-written publications, {len(published)} versions seen, all views agreed.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 100, Path(temporary))
