"""Every other command on 60 Rossmann stores, and a backfill of 30 dates beside 30 runs from nothing.

python benchmarks/commands.py [EVERY]

With EVERY, only every nth date is run from nothing, and their time is scaled up to 30.
"""

import shutil
import sys
from datetime import date, timedelta
from pathlib import Path
from statistics import mean, median

import polars as pl
from held_out import read_rossmann
from nights import HORIZON, KNOWN, quantile_loss
from workbench import NIGHTCAST, Result, cached, measure, print_table, write_project

STORES = 60
DATES = [date(2015, 6, 15) + timedelta(days) for days in range(30)]
COMPARED = DATES[:: int(sys.argv[1]) if sys.argv[1:] else 1]


def write_stores(folder: Path) -> tuple[Path, pl.DataFrame]:
    folder.mkdir()
    (table := read_rossmann().filter(pl.col("Store") <= STORES)).write_csv(folder / "sales.csv")
    source = {
        "path": "sales.csv",
        "id": "Store",
        "time": "date",
        "target": "Sales",
        "past": "Customers",
        "known": KNOWN,
    }
    return write_project(folder, frequency="D", horizon=HORIZON, sources=[source]), table


def commands(project: Path) -> Result:
    folder, load = project.parent, f"from nightcast.assets.definitions import *; build_definitions({str(project)!r})"
    lines = {
        "--help": [NIGHTCAST, "--help"],
        "query": [NIGHTCAST, "query", project, "FROM latest_forecast LIMIT 5"],
        "status": [NIGHTCAST, "status", project],
        "export": [NIGHTCAST, "export", project, "forecasts", folder / "forecasts.csv"],
        "run, with nothing new": [NIGHTCAST, "run", project, "--as-of", str(DATES[-1])],
        "loading the definitions": [sys.executable, "-c", load],
    }
    return {
        f"{name} (s)": median(measure(line, folder, check=name != "status")["seconds"] for _ in range(3))
        for name, line in lines.items()
    }


def backfill(folder: Path) -> Result:
    project, table = write_stores(folder / "backfill")
    cost = measure([NIGHTCAST, "backfill", project, "--from", str(DATES[0]), "--to", str(DATES[-1])], folder)
    loss = mean(quantile_loss(project, day, table) for day in COMPARED)
    return {"seconds": cost["seconds"], "GiB": cost["GiB"], "weighted quantile loss": f"{loss:.4f}"} | commands(project)


def cold_runs(folder: Path) -> Result:
    seconds, losses = [], []
    for day in COMPARED:
        project, table = write_stores(folder / "cold")
        seconds.append(measure([NIGHTCAST, "run", project, "--as-of", str(day)], folder)["seconds"])
        losses.append(quantile_loss(project, day, table))
        shutil.rmtree(project.parent)
    return {
        "seconds": mean(seconds) * len(DATES),
        "runs": len(seconds),
        "weighted quantile loss": f"{mean(losses):.4f}",
    }


if __name__ == "__main__":
    for part in (backfill, cold_runs):
        print_table([part.__name__, ""], cached(f"{part.__name__}-{len(COMPARED)}", part).items())
