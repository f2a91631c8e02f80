"""Totals beside `ets` on the same sums; and on Rossmann, what-ifs, explanations and the report.

python benchmarks/questions.py
"""

from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from tasks import task_spec, write_cutoffs
from workbench import DATA, NIGHTCAST, WORK, Result, cached, measure, print_table, run_command, write_project

from nightcast import api
from nightcast.pipeline.core.prediction import DECILES, quantile_name

LEVELS = {"rossmann": ["all", "StoreType"], "walmart_dept": ["all", "Type", "Store"]}
QUANTILES = [*map(quantile_name, DECILES)]


def judged(forecast: pl.DataFrame, actual: pl.DataFrame, keys: list[str]) -> str:
    """The weighted quantile loss, and the coverage of the 80% interval."""
    rows = forecast.join(actual, on=keys)
    error = rows.select("y").to_numpy() - rows[QUANTILES].to_numpy()
    loss = 2 * (error * (np.array(DECILES) - (error < 0))).mean(axis=1).sum() / rows["y"].abs().sum()
    return f"{loss:.4f} ({rows.select(pl.col('y').is_between('p10', 'p90').mean()).item():.0%})"


def totals(task: str, folder: Path) -> Result:
    spec, (project,), data = (
        task_spec(task),
        write_cutoffs(task, folder, {"totals": LEVELS[task]}),
        DATA / "tasks" / task,
    )
    run_command(project)
    before, results = pl.col("timestamp") <= datetime.fromisoformat(spec["cutoffs"][0]), {}
    target = pl.read_parquet(data / "target.parquet").cast({"timestamp": pl.Datetime("us")})
    target = target.join(pl.read_parquet(data / "static.parquet"), on="id").with_columns(all=pl.lit("all"))
    for level in LEVELS[task]:
        sums = target.group_by("timestamp", group=pl.col(level).cast(str)).agg(pl.col("y").sum())
        (direct := folder / level).mkdir()
        sums.filter(before).write_parquet(direct / "sums.parquet")
        source = {"path": "sums.parquet", "id": "group", "time": "timestamp", "target": "y"}
        settings = {"frequency": spec["frequency"], "horizon": spec["horizon"], "quantiles": list(DECILES)}
        run_command(write_project(direct, **settings, sources=[source], models="ets"))
        group = "'all'" if level == "all" else level
        by_step, whole = (
            api.query(project, f"""SELECT {group} AS "group", * FROM {view} WHERE level = '{level}'""")
            for view in ("total_forecasts", "horizon_totals")
        )
        forecasts = by_step, api.read_view(direct, "latest_forecast")
        results[level] = [judged(forecast, sums, ["group", "timestamp"]) for forecast in forecasts]
        horizon = sums.join(by_step, on=["group", "timestamp"], how="semi").group_by("group").agg(pl.col("y").sum())
        results[level].append(judged(whole, horizon, ["group"]))
    return results


def questions(folder: Path) -> Result:
    project = WORK / "totals-rossmann/0"
    lines = {
        "what-if, a store closed": ["what-if", project, "--where", "id=1", "--set", "Open=0", "-o", "closed.parquet"],
        "what-if, no change in any store": ["what-if", project, "--scale", "Promo=1", "-o", "same.parquet"],
        "explain": ["explain", project],
        "report": ["report", project, "-o", "report.html"],
    }
    times = {f"{name} (s)": measure([NIGHTCAST, *words], folder)["seconds"] for name, words in lines.items()}
    closed, same = (pl.read_parquet(folder / f"{name}.parquet") for name in ("closed", "same"))
    return times | {
        "the closed store's share of its baseline": f"{closed['mean'].sum() / closed['baseline_mean'].sum():.5f}",
        "values that differ with no change": sum(
            (same[n] != same[f"baseline_{n}"]).sum() for n in ("mean", *QUANTILES)
        ),
        "report (MB)": (folder / "report.html").stat().st_size / 1e6,
    }


if __name__ == "__main__":
    scores = {task: cached(f"totals-{task}", partial(totals, task)) for task in LEVELS}
    table = [[task, level, *cells] for task, levels in scores.items() for level, cells in levels.items()]
    print_table(["task", "level", "totals", "`ets` on the sums", "totals over the horizon"], table)
    print_table(["Rossmann", ""], cached("questions", questions).items())
