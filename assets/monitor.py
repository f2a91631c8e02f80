"""Watch over a project's runs from outside, since a run that is killed or cannot start reports nothing itself."""

import os
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import dagster as dg
from filelock import FileLock

from ..pipeline.config import clock
from ..pipeline.config.fallback import last_valid
from ..pipeline.config.file import ProjectFile
from ..pipeline.outputs.alarm import clear_alarm, clear_output_alarm, raise_alarm
from ..pipeline.store.activity import is_alive, is_in_use
from ..pipeline.store.store import Store
from ..resources.store import STORE_TAG
from .failures import failure_of
from .graph import slug
from .outputs import failed_output
from .retention import FINISHED, prune_runs

LIVE_TAG = "nightcast/live"  # The run's date was today when it was requested.
REVIEWED_TAG = "nightcast/reviewed"  # It holds the run's id, since a re-execution inherits the tags.
KILLED = "The run's process ended before the run did."
SECONDS_BETWEEN_REVIEWS = 15
REVIEWED_WITHIN = timedelta(days=2)
HISTORY_KEPT = timedelta(days=120)  # The UI plots about this far back.


def monitor_sensor(path: str | os.PathLike[str], job_name: str) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{job_name}_monitor",
        minimum_interval_seconds=SECONDS_BETWEEN_REVIEWS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def monitor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Fails dead runs so that the queue moves, raises the alarm for failed runs, and prunes old ones."""
        review_runs(context.instance, last_valid(path))
        return dg.SkipReason("This sensor starts no runs.")

    return monitor


def review_runs(instance: dg.DagsterInstance, file: ProjectFile) -> None:
    """Fail the project's dead runs, raise or clear the alarm once for each run that has ended, and prune."""
    now = datetime.now(UTC)
    file.run_history.mkdir(parents=True, exist_ok=True)
    with FileLock(file.run_history / ".review.lock"):  # The daemon and a command must not both report a run.
        for record in _records(instance, file, dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
            if _is_dead(instance, file, record.dagster_run.run_id):
                instance.report_run_failed(record.dagster_run, KILLED)
        ended = _records(instance, file, dg.RunsFilter(statuses=FINISHED, updated_after=now - REVIEWED_WITHIN))
        for record in sorted(ended, key=lambda record: record.end_time or 0):
            run = record.dagster_run
            if run.tags.get(REVIEWED_TAG) != run.run_id:
                _report(instance, file, record)
                instance.add_run_tags(run.run_id, {REVIEWED_TAG: run.run_id})
        if Path(instance.root_directory).resolve() == file.run_history.resolve():  # Any other history is the user's.
            prune_runs(instance, before=now - HISTORY_KEPT)


def _records(instance: dg.DagsterInstance, file: ProjectFile, wanted: dg.RunsFilter) -> Iterator[dg.RunRecord]:
    """Yield the runs that are this project's: those that opened its store, and those that were meant to."""
    name = slug(file.project.name)
    for record in instance.get_run_records(wanted):
        run = record.dagster_run
        selects_ours = any(key.path[0] == name for key in run.asset_selection or ())
        if selects_ours or run.job_name == f"{name}_forecast" or run.tags.get(STORE_TAG) == str(file.store_root):
            yield record


def _is_dead(instance: dg.DagsterInstance, file: ProjectFile, run_id: str) -> bool:
    if instance.run_launcher.supports_check_run_worker_health:  # Its workers are elsewhere, and Dagster watches them.
        return False
    starts = instance.all_logs(run_id, dg.DagsterEventType.RUN_START)
    if not starts or any(is_alive(start.get_dagster_event().pid, start.timestamp) for start in starts):
        return False
    # A process in another container cannot be seen, but its lock can. The run may also have ended just now.
    started = dg.RunsFilter(run_ids=[run_id], statuses=[dg.DagsterRunStatus.STARTED])
    return not is_in_use(Store(file.store_root)) and instance.get_runs_count(started) > 0


def _report(instance: dg.DagsterInstance, file: ProjectFile, record: dg.RunRecord) -> None:
    """Raise the alarm for a failure, unless it is a backfill's, or clear it after a publication."""
    run, project = record.dagster_run, file.project
    created = min(record.create_timestamp.astimezone(project.zone).date(), clock.today(project))
    as_of = date.fromisoformat(run.tags.get("dagster/partition", str(created)))
    events = [entry.dagster_event for entry in instance.all_logs(run.run_id) if entry.dagster_event]
    made = [event.asset_key for event in events if event.is_step_materialization]
    for name in project.named_outputs:
        if dg.AssetKey([slug(project.name), "outputs", name]) in made:
            clear_output_alarm(file, name)
    failures = [event for event in events if event.is_step_failure]
    of_outputs = [event for event in failures if failed_output(event)]
    for event in of_outputs:
        raise_alarm(file, as_of, str(failure_of([event])), failed_output(event))
    if run.is_success or (failures and failures == of_outputs):
        if dg.AssetKey([slug(project.name), "published_forecast"]) in made:
            clear_alarm(file, as_of)
    elif LIVE_TAG in run.tags or as_of >= created:
        raise_alarm(file, as_of, str(failure_of([event for event in events if event not in of_outputs])))
