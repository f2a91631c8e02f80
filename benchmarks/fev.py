"""Nightcast beside fev-bench's published scores, on the tasks of it that were rebuilt from public files.

python benchmarks/fev.py [fast] [standard] [best] [--tasks TASK ...]

Each cutoff is a run on files that end there. Four of a task's runs start afresh, and those between start warm.
"""

import argparse
import math
import os
import time
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean

import polars as pl
from in_process import todays_run
from tasks import score, task_spec, write_task
from workbench import Result, cached, print_table

from nightcast import api
from nightcast.pipeline.stages.graph import run_stages
from nightcast.pipeline.stages.publish.publication import Publication

FRESH_STARTS = 4
# These scaled quantile losses are from the result files in the repository autogluon/fev.
PEERS = ("Chronos-2", "ci-proto")
PEER_LOSSES = {
    "epf_de": (0.491, 0.478),
    "epf_np": (0.658, 0.559),
    "ETT_1D": (1.131, 1.098),
    "ETT_1H": (0.883, 0.826),
    "ETT_1W": (2.320, 2.300),
    "proenfo_gfc14": (0.430, 0.234),
    "rohlik_orders_1D": (0.959, 0.876),
    "rohlik_orders_1W": (1.300, 1.181),
    "rossmann_1W": (0.308, 0.252),
    "uci_air_quality_1D": (1.046, 1.035),
    "uci_air_quality_1H": (0.798, 0.735),
}


def evaluate(task: str, effort: str, folder: Path) -> Result:
    cutoffs, started, forecasts = task_spec(task)["cutoffs"], time.process_time(), []
    settings = {"effort": effort, "retrain_every": math.ceil(len(cutoffs) / FRESH_STARTS), "cores": 1}
    for number, cutoff in enumerate(cutoffs):
        os.environ["NIGHTCAST_NOW"] = str(datetime(2030, 1, 1, 2) + timedelta(number))
        project = write_task(task, datetime.fromisoformat(cutoff), folder, settings)
        run_stages(replace(todays_run(project), publish_anyway=True), Publication)
        forecasts.append(api.read_view(project, "latest_forecast"))
    return score(task, pl.concat(forecasts)) | {"seconds": (time.process_time() - started) / len(cutoffs)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("efforts", nargs="*", default=["standard"])
    parser.add_argument("--tasks", nargs="+", default=list(PEER_LOSSES))
    arguments = parser.parse_args()
    for effort in arguments.efforts:
        results = {
            task: cached(f"fev-{task}-{effort}", partial(evaluate, f"fev/{task}", effort)) for task in arguments.tasks
        }
        cell = "{SQL:.3f} ({coverage80:.0%}, {seconds:.0f} s of CPU a run)".format_map
        rows = [[task, *PEER_LOSSES[task], cell(result)] for task, result in results.items()]
        for index, peer in enumerate(PEERS):
            ratio = geometric_mean(result["SQL"] / PEER_LOSSES[task][index] for task, result in results.items())
            rows.append([f"ratio to {peer}", "", "", ratio])
        rows.append(["mean coverage", "", "", mean(result["coverage80"] for result in results.values())])
        print_table(["task", *PEERS, effort], rows)
