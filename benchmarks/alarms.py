"""How often real data is blocked or warned about. Each task's cutoffs are successive runs in one store.

python benchmarks/alarms.py [TASK...]
"""

import os
import sys
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from in_process import todays_run
from tasks import FEV_TASKS, TASKS, task_spec, write_task
from workbench import Result, cached, print_table

from nightcast.pipeline.stages.checks.stage import Checks
from nightcast.pipeline.stages.graph import run_stages
from nightcast.pipeline.stages.publish.publication import Publication

# The checks of the data do not depend on the models, so the quickest will do.
SETTINGS = {"models": "seasonal_naive", "backtest_windows": 1}


def alarms(task: str, folder: Path) -> Result:
    """For each cutoff, the outcome and the reason of each check that failed."""
    found = {}
    for number, cutoff in enumerate(task_spec(task)["cutoffs"]):
        os.environ["NIGHTCAST_NOW"] = str(datetime(2030, 1, 1, 2) + timedelta(number))
        run = todays_run(write_task(task, datetime.fromisoformat(cutoff), folder, SETTINGS))
        report = run_stages(replace(run, publish_anyway=True), Publication)[Checks].report
        found[cutoff] = {name: (report.outcome(name), why) for name, why in report.results.items()}
    return found


if __name__ == "__main__":
    rows = []
    for task in sys.argv[1:] or TASKS + FEV_TASKS:
        runs = cached(f"alarms-{task}", partial(alarms, task))
        outcomes = [{outcome for outcome, _ in failed.values()} for failed in runs.values()]
        rows.append([task, len(runs), *(sum(name in each for each in outcomes) for name in ("blocked", "warned"))])
        for cutoff, failed in runs.items():
            for outcome, why in failed.values():
                print(f"{task} at {cutoff} is {outcome}: {why}", file=sys.stderr)
    total = ["all", *(sum(row[column] for row in rows) for column in (1, 2, 3))]
    print_table(["task", "runs", "blocked", "warned"], [*rows, total])
