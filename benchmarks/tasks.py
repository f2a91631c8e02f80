"""The accuracy tasks in NIGHTCAST_DATA, run as projects whose files hold nothing from after a cutoff."""

import json
import runpy
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from generated import write_weekly_task
from replay import Replay
from workbench import DATA, NIGHTCAST, WORK, Result, cached, measure, write_project

from nightcast import api
from nightcast.pipeline.core.fingerprint import fingerprint
from nightcast.pipeline.core.forecast_rows import forecast_rows
from nightcast.pipeline.core.prediction import DECILES

TASKS = sorted(path.name for path in (DATA / "tasks").iterdir())
FEV_TASKS = sorted(f"fev/{path.name}" for path in (DATA / "fev").iterdir())
GENERATED = "generated"  # This task has 100,000 weekly series.


def task_folder(task: str) -> Path:
    if task == GENERATED:
        cached(GENERATED, partial(write_weekly_task, 100_000))
        return WORK / GENERATED
    return DATA / task if task in FEV_TASKS else DATA / "tasks" / task


def task_spec(task: str) -> dict[str, Any]:
    return json.loads((task_folder(task) / "task.json").read_text())


def score(task: str, forecasts: pl.DataFrame) -> Result:
    """By the suite's own scorer, which lies beside the data folder."""
    return runpy.run_path(str(DATA.parent / "score.py"))["score"](task_folder(task), forecasts.to_pandas())


def evaluate(task: str, **settings: Any) -> Result:
    """Like the peers, the pipeline is fitted at a task's first cutoff and then forecasts from each."""
    return cached(f"{task}-{fingerprint(settings)[:8]}", partial(_evaluate, task, settings))


def _evaluate(task: str, settings: dict[str, Any], folder: Path) -> Result:
    first, *later = write_cutoffs(task, folder, settings)
    cost = measure([NIGHTCAST, "run", first], first.parent)
    forecasts = [api.read_view(first, "latest_forecast"), *(_forecast_again(first, project) for project in later)]
    dropped = api.query(first, "SELECT covariate FROM screening_decisions WHERE NOT kept")["covariate"].to_list()
    return score(task, pl.concat(forecasts, how="diagonal_relaxed")) | cost | {"dropped": dropped}


def write_cutoffs(task: str, folder: Path, settings: dict[str, Any]) -> list[Path]:
    """A project for each cutoff."""
    cutoffs = map(datetime.fromisoformat, task_spec(task)["cutoffs"])
    return [write_task(task, cutoff, folder / str(number), settings) for number, cutoff in enumerate(cutoffs)]


def write_task(task: str, cutoff: datetime, folder: Path, settings: dict[str, Any]) -> Path:
    """Only the required lines of a project file, the quantiles that are scored, and `settings`."""
    spec, data, before = task_spec(task), task_folder(task), pl.col("timestamp") <= cutoff
    folder.mkdir(exist_ok=True)
    pl.read_parquet(data / "target.parquet").filter(before).write_parquet(folder / "target.parquet")
    sources = [{"path": "target.parquet", "id": "id", "time": "timestamp", "target": "y"}]
    if spec["known"] or spec["past"]:
        end = pd.date_range(cutoff, periods=spec["horizon"] + 1, freq=spec["frequency"])[-1]
        related = pl.read_parquet(data / "related.parquet").filter(pl.col("timestamp") <= end)
        related = related.with_columns(pl.when(before).then(name) for name in spec["past"])
        related.write_parquet(folder / "related.parquet")
        roles = {"known": spec["known"], "past": spec["past"]}
        sources.append({"path": "related.parquet", "id": "id", "time": "timestamp", **roles})
    if spec["static"]:
        sources.append({"path": str(data / "static.parquet"), "id": "id", "static": spec["static"]})
    required = {"frequency": spec["frequency"], "horizon": spec["horizon"], "sources": sources}
    return write_project(folder, **required, quantiles=list(DECILES), **settings)


def _forecast_again(fitted: Path, project: Path) -> pl.DataFrame:
    replay = Replay(fitted, project)
    rows = forecast_rows(
        replay.chunk.keys,
        replay.predict(0),
        replay.panel.calendar,
        replay.panel.cutoff,
        range(replay.chunk.layout.horizon),
        DECILES,
    )
    return rows.unnest("series")
