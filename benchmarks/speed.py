"""Whole processes, from files to a stored forecast, beside the peers. It installs them first.

python benchmarks/speed.py [autogluon] [deepar]
"""

import sys
from functools import partial
from pathlib import Path

import polars as pl
from peers import run_peer
from tasks import TASKS, evaluate, score, write_cutoffs
from workbench import Result, cached, print_table

ONE_SERIES = "epf_de"
cell = "{seconds:.0f} s, {SQL:.3f}, {GiB:.1f} GiB".format_map


def evaluate_peer(peer: str, task: str) -> Result:
    return cached(f"{task}-{peer}", partial(_evaluate_peer, peer, task))


def _evaluate_peer(peer: str, task: str, folder: Path) -> Result:
    cutoffs = [project.parent for project in write_cutoffs(task, folder, {})]
    cost = run_peer(peer, task, cutoffs, folder)
    return cost | score(task, pl.read_parquet(folder / "*.parquet"))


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
    comparisons = {"autogluon": against_autogluon, "deepar": against_other_deepars}
    for name in sys.argv[1:] or comparisons:
        comparisons[name]()
