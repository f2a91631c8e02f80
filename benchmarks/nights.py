"""Thirty nights of a part of Rossmann on a set clock, with faults planted, and then a backfill of the same dates.

python benchmarks/nights.py [STORES]
"""

import os
import shutil
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path
from statistics import mean, median

import polars as pl
from held_out import read_rossmann
from workbench import Result, cached, print_table, run_command, write_project

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.core.executors import InlineExecutor
from nightcast.pipeline.stages.checks.stage import Checks
from nightcast.pipeline.stages.graph import Outputs, run_stages
from nightcast.pipeline.stages.panel.output import Panel
from nightcast.pipeline.stages.plan import Plan
from nightcast.pipeline.stages.warm_start import WarmStart
from nightcast.pipeline.store.run import Run
from nightcast.pipeline.store.store import Store

FIRST, NIGHTS, HORIZON = date(2015, 6, 15), 30, 14
LATE, CORRECTION, TRUNCATED, WRONG_UNIT = 5, 11, 17, 24  # nights; each fault is put right on the next
COMPARED_EVERY = 5  # nights between the runs that train afresh for comparison
KNOWN = ["Open", "Promo", "StateHoliday", "SchoolHoliday"]


def deliver(table: pl.DataFrame, inbox: Path, night: int) -> None:
    """Yesterday's file, and again that of the day before if it was faulty."""
    for back in (1, 0) if night - 1 in (LATE, TRUNCATED, WRONG_UNIT) else (0,):
        rows = table.filter(date=(day := FIRST + timedelta(night - 1 - back)))
        if not back:
            rows = rows.head(len(rows) // 2) if night == TRUNCATED else rows
            rows = rows.with_columns(pl.col("Sales") * (100 if night == WRONG_UNIT else 1))
        if back or night != LATE:
            rows.write_csv(inbox / f"{day}.csv")
    if night == CORRECTION:
        table.filter(date=FIRST).with_columns(pl.col("Sales") + 100).write_csv(inbox / "correction.csv")


def megabytes(*folders: Path) -> float:
    return sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file()) / 1e6


def run_of(folder: Path, day: date) -> Run:
    file = ProjectFile(folder)
    return Run(file.project, Store.of(file), day, InlineExecutor())


def seen_by(outputs: Outputs) -> tuple[object, ...]:
    """The panel's digest covers every value that a run is handed."""
    return outputs[Plan].point.moment, outputs[Plan].snapshot, outputs[Panel].digest


def afresh(folder: Path, day: date) -> tuple[float, Path]:
    """The same night in a copy of the store, with no weights to start from."""
    shutil.copytree(folder, copy := folder.with_name(f"afresh-{day}"))
    shutil.rmtree(copy / "nightcast-store/cache")
    return run_command(copy / "nightcast.yaml"), copy


def quantile_loss(project: Path, day: date, table: pl.DataFrame) -> float:
    rows = api.query(
        project,
        f"SELECT Store::BIGINT AS Store, timestamp::DATE AS date, p10, p50, p90 FROM forecasts WHERE as_of = '{day}'",
    )
    errors = {level: pl.col("Sales") - pl.col(f"p{100 * level:.0f}") for level in (0.1, 0.5, 0.9)}
    loss = pl.mean_horizontal(
        2 * pl.max_horizontal(level * error, (level - 1) * error) for level, error in errors.items()
    )
    return rows.join(table, on=["Store", "date"]).select(loss.sum() / pl.col("Sales").sum()).item()


def replay(work: Path, stores: int) -> Result:
    table = read_rossmann().filter(pl.col("Store") <= stores).sort("Store", "date")
    sales, folder = table.select("Store", "date", "Sales", "Customers"), work / "project"
    (inbox := folder / "in").mkdir(parents=True)
    sales.filter(pl.col("date") < FIRST - timedelta(1)).write_csv(inbox / "history.csv")
    table.select("Store", "date", *KNOWN).write_csv(folder / "plan.csv")
    sources = [
        {"path": "in", "mode": "upsert", "id": "Store", "time": "date", "target": "Sales", "past": "Customers"},
        {"path": "plan.csv", "id": "Store", "time": "date", "known": KNOWN},
    ]
    project, store = write_project(folder, frequency="D", horizon=HORIZON, sources=sources), folder / "nightcast-store"
    events, seen, sizes, pairs = [], {}, [], []
    for night in range(NIGHTS):
        os.environ["NIGHTCAST_NOW"] = f"{(day := FIRST + timedelta(night))} 02:00"
        deliver(sales, inbox, night)
        comparison = afresh(folder, day) if night % COMPARED_EVERY == 3 else None
        try:
            seconds = run_command(project)
        except subprocess.CalledProcessError:
            comparison = None
        status, outputs = api.status(project), Outputs(run_of(folder, day))
        seen[day] = seen_by(outputs)
        events += [f"night {night}: {name} {state}" for name, state in status.checks.items() if state != "passed"]
        if outputs[Checks].unchanged_since:
            events.append(f"night {night}: nothing new")
        sizes.append((megabytes(store / "snapshots"), megabytes(store / "records"), megabytes(store / "cache")))
        if comparison and outputs[WarmStart].parent:
            pairs.append((seconds, comparison[0], *(quantile_loss(p, day, table) for p in (project, comparison[1]))))
    warm, cold, warm_loss, cold_loss = zip(*pairs, strict=True)
    return {
        "events": "; ".join(events),
        "nights compared": len(pairs),
        "seconds of a warm night": median(warm),
        "seconds afresh": median(cold),
        "warm loss over loss afresh": mean(warm_loss) / mean(cold_loss),
        "MB of snapshots, records and cache after the first night": ", ".join(f"{size:.2f}" for size in sizes[0]),
        "after the fifteenth": ", ".join(f"{size:.2f}" for size in sizes[14]),
        "after the last": ", ".join(f"{size:.2f}" for size in sizes[-1]),
        "dates on which a backfill sees what the night saw": backfill(folder, seen),
    }


def backfill(folder: Path, seen: dict[date, tuple[object, ...]]) -> int:
    os.environ["NIGHTCAST_NOW"] = f"{FIRST + timedelta(NIGHTS + 10)} 12:00"
    shutil.rmtree(Store.of(ProjectFile(folder)).cache)
    return sum(seen_by(run_stages(run_of(folder, day), Panel)) == then for day, then in seen.items())


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 60
    print_table([f"{count} stores", ""], cached(f"nights-{count}", lambda work: replay(work, count)).items())
