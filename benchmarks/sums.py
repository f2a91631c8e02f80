"""How often the 80% interval of a sum holds the actual, by step and over four steps.

python benchmarks/sums.py [CUTOFFS]

Each cutoff is a fresh run with `effort: fast`. They are spread evenly over the last `SPANS` periods.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import replenishment as vn2
import yaml
from in_process import todays_run
from tasks import task_folder, write_task
from workbench import Result, cached, print_table, write_project

from nightcast.pipeline.stages.graph import run_stages
from nightcast.pipeline.stages.sums.stage import Sums

HORIZON = 4
LEVELS = {
    "rossmann": ["all", "StoreType"],
    "walmart_dept": ["all", "Store", "Dept"],
    "carparts": ["all"],
    "vn2": ["all", "Store", "Department"],
}
SPANS = {"rossmann": 365, "walmart_dept": 52, "carparts": 24, "vn2": 52}


def actuals(task: str) -> pl.DataFrame:
    if task == "vn2":
        rows = vn2.HISTORY.join(pl.read_csv(vn2.RAW / "master.csv"), on=vn2.IDS).rename(
            {"week": "timestamp", "sales": "y"}
        )
    else:
        rows = pl.read_parquet(task_folder(task) / "target.parquet")
        if (static := task_folder(task) / "static.parquet").exists():
            rows = rows.join(pl.read_parquet(static), on="id")
    rows = rows.with_columns(pl.exclude("timestamp", "y").cast(str).str.strip_suffix(".0"))
    return rows.cast({"timestamp": pl.Datetime("us")}).drop_nulls("y")


def write(task: str, times: pl.Series, position: int, folder: Path) -> Path:
    """Write a project whose forecast starts at a position in `times`."""
    settings = {"horizon": HORIZON, "effort": "fast", "totals": LEVELS[task]}
    if task == "vn2":
        return vn2.write_week(folder, position, settings | {"replenishment": ""})
    project = write_task(task, times[position - 1], folder, {})
    return write_project(folder, **yaml.safe_load(project.read_text()) | settings)


def coverage(task: str, cutoffs: int, folder: Path) -> Result:
    actual, hits = actuals(task), {}
    times = actual["timestamp"].unique().sort()
    for position in np.linspace(len(times) - SPANS[task], len(times) - HORIZON, cutoffs).astype(int).tolist():
        views = run_stages(todays_run(write(task, times, position, folder / str(position))), Sums)[Sums].views()
        ahead = actual.filter(pl.col("timestamp").is_in(times[position : position + HORIZON].implode()))
        for view, steps in (("total_forecasts", ["timestamp"]), ("horizon_totals", [])):
            for (level,), rows in views[view].collect().unnest("series").group_by("level", maintain_order=True):
                keys = {"all": [], "series": vn2.IDS if task == "vn2" else ["id"]}.get(level, [level])
                sums = ahead.group_by(*keys, *steps, level=pl.lit(level))
                scored = rows.join(sums.agg(pl.col("y").sum()), on=["level", *keys, *steps])
                hits.setdefault(level, {}).setdefault(view, []).append(_judged(scored))
    return {level: {view: _summary(pl.concat(parts)) for view, parts in views.items()} for level, views in hits.items()}


def _judged(rows: pl.DataFrame) -> pl.DataFrame:
    """Sums that are certain, as on a day when all shops are shut, are left out."""
    y = pl.col("y")
    rows = rows.filter((pl.col("p90") > pl.col("p10")) | (y != pl.col("p50")) | (pl.col("mean") != y))
    return rows.select(within=y.is_between("p10", "p90"), inside=y.is_between("p10", "p90", closed="none"))


def _summary(hits: pl.DataFrame) -> str:
    """Whole numbers often fall on an end, so the share strictly inside is given too where it differs."""
    within, inside = (f"{share:.0%}" for share in hits.mean().row(0))
    return f"{within} of {len(hits):,}" + (f" ({inside} without the ends)" if inside != within else "")


if __name__ == "__main__":
    cutoffs = int(sys.argv[1]) if sys.argv[1:] else 8
    found = {task: cached(f"sums-{task}-{cutoffs}", partial(coverage, task, cutoffs)) for task in LEVELS}
    rows = [
        [task, level, views.get("total_forecasts", ""), views["horizon_totals"]]
        for task, levels in found.items()
        for level, views in levels.items()
    ]
    print_table(["data", "level", "by step", "over four steps"], rows)
