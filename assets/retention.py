"""Prune Dagster's run history."""

import shutil
from datetime import datetime
from pathlib import Path

import dagster as dg

RUNS_AT_ONCE = 20  # A long history goes in steps, so that no run or sensor tick waits for it.
FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def prune_runs(instance: dg.DagsterInstance, before: datetime) -> None:
    """Delete the finished runs that were created before a moment, with their files."""
    home = Path(instance.root_directory)
    for run in instance.get_runs(dg.RunsFilter(statuses=FINISHED, created_before=before), limit=RUNS_AT_ONCE):
        instance.delete_run(run.run_id)
        # Dagster empties a run's SQLite file without shrinking it, and leaves the captured output.
        for path in (home / "history" / "runs").glob(f"{run.run_id}.db*"):
            path.unlink(missing_ok=True)
        shutil.rmtree(home / "storage" / run.run_id, ignore_errors=True)
