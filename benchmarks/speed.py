"""Whole processes, from files to a stored forecast, beside the peers. It installs them first.

python benchmarks/speed.py [mlforecast] [autogluon] [deepar]
"""

import sys
import time
from functools import partial
from pathlib import Path

import polars as pl
from peers import run_peer
from tasks import GENERATED, TASKS, evaluate, score, task_folder, task_spec, write_cutoffs
from workbench import Result, cached, print_table

from nightcast import api
from nightcast.pipeline.core.prediction import DECILES

ONE_SERIES = "epf_de"
LARGE_TASKS, SMALL_TASKS = ("rossmann", "m4_hourly", GENERATED), ("carparts", "tourism_monthly")
CALLS = 2  # The last is timed, so that neither library has anything left to import.
cell = "{seconds:.1f} s, {SQL:.3f}, {GiB:.1f} GiB".format_map


def evaluate_peer(peer: str, task: str) -> Result:
    return cached(f"{task}-{peer}", partial(_evaluate_peer, peer, task))


def _evaluate_peer(peer: str, task: str, folder: Path) -> Result:
    cutoffs = [project.parent for project in write_cutoffs(task, folder, {})]
    cost = run_peer(peer, task_folder(task), cutoffs, folder)
    return cost | score(task, pl.read_parquet(folder / "*.parquet"))


def _time_calls(task: str, folder: Path) -> Result:
    """From a frame in memory to a frame of deciles, with each library in a process of its own."""
    (project,) = write_cutoffs(task, folder, {})
    frame, spec = pl.read_parquet(project.with_name("target.parquet")).to_pandas(), task_spec(task)
    settings = {"id": "id", "time": "timestamp", "target": "y", "frequency": spec["frequency"], "effort": "fast"}
    for _ in range(CALLS):
        started = time.monotonic()
        api.forecast(frame, spec["horizon"], quantiles=DECILES, **settings)
        own = time.monotonic() - started
    peer = run_peer("mlforecast", task_folder(task), [project.parent], folder, calls=CALLS)
    return {"own": own, "peer": peer["training seconds"]}


def against_mlforecast() -> None:
    rows = []
    for task in (*SMALL_TASKS, *LARGE_TASKS):
        own, peer = evaluate(task, effort="fast"), evaluate_peer("mlforecast", task)
        rows.append([task, cell(own), cell(peer), peer["seconds"] / own["seconds"], own["SQL"] / peer["SQL"]])
    print_table(["task", "`fast`", "mlforecast", "times as fast", "share of its loss"], rows)
    calls = {task: cached(f"{task}-calls", partial(_time_calls, task)) for task in SMALL_TASKS}
    rows = [[task, times["own"], times["peer"], times["peer"] / times["own"]] for task, times in calls.items()]
    print_table(["task", "`api.forecast` (s)", "mlforecast, once imported (s)", "times as fast"], rows)


def against_autogluon() -> None:
    pairs = {task: (evaluate(task), evaluate_peer("autogluon", task)) for task in TASKS if task != ONE_SERIES}
    rows = [[task, cell(own), cell(peer), peer["seconds"] / own["seconds"]] for task, (own, peer) in pairs.items()]
    own, peer = (sum(result["seconds"] for result in side) for side in zip(*pairs.values(), strict=True))
    rows.append(["total", f"{own:.0f} s", f"{peer:.0f} s", peer / own])
    print_table(["task", "`standard`", "AutoGluon", "times as fast"], rows)


def against_other_deepars() -> None:
    rows = []
    for task in ("m4_hourly", "rossmann"):
        own, *others = (
            evaluate(task, models=["deepar"]),
            *(evaluate_peer(p, task) for p in ("gluonts", "neuralforecast")),
        )
        rows.append([task, cell(own), *(x for peer in others for x in (cell(peer), peer["seconds"] / own["seconds"]))])
    print_table(["task", "`deepar`", "GluonTS", "times as fast", "NeuralForecast", "times as fast"], rows)


if __name__ == "__main__":
    comparisons = {"mlforecast": against_mlforecast, "autogluon": against_autogluon, "deepar": against_other_deepars}
    for name in sys.argv[1:] or comparisons:
        comparisons[name]()
