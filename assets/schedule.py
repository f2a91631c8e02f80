"""What starts a run: the nightly schedule, and the sensor on the source files."""

import json

import dagster as dg

from ..pipeline.config import clock
from ..pipeline.config.file import ProjectFile
from ..pipeline.config.project import Project
from ..pipeline.ingestion.arrivals import ingested_state, state_of_files
from ..pipeline.store.check_report import CheckReport
from ..pipeline.store.snapshots import newest_snapshot
from ..pipeline.store.store import Store
from .monitor import LIVE_TAG

SECONDS_BETWEEN_LOOKS = 60


def nightly_schedule(project: Project, job_name: str) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=f"{job_name}_nightly",
        job_name=job_name,
        cron_schedule=f"{project.schedule.minute} {project.schedule.hour} * * *",
        execution_timezone=project.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly() -> dg.RunRequest:
        """Runs the whole graph for today. After downtime, Dagster makes up only the last missed tick."""
        return todays_run(project)

    return nightly


def files_sensor(file: ProjectFile, job_name: str) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{job_name}_on_new_files",
        job_name=job_name,
        minimum_interval_seconds=SECONDS_BETWEEN_LOOKS,
        default_status=dg.DefaultSensorStatus.RUNNING if file.project.watch_files else dg.DefaultSensorStatus.STOPPED,
    )
    def on_new_files(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs the whole graph for today, once the source files have changed and then stood still."""
        seen, started = json.loads(context.cursor or "[null, null]")
        state = state_of_files(file)
        context.update_cursor(json.dumps([state, state if state and state == seen else started]))
        if state and (state == started or (state == ingested_state(file) and not _awaits_a_run(Store.of(file)))):
            return dg.SkipReason("No file has changed.")
        return todays_run(file.project) if state and state == seen else dg.SkipReason("The files are still arriving.")

    return on_new_files


def todays_run(project: Project) -> dg.RunRequest:
    """Request today's run, ahead of any backfill in the queue."""
    tags = {"dagster/priority": "1", LIVE_TAG: "true"}
    return dg.RunRequest(partition_key=clock.today(project).isoformat(), tags=tags)


def _awaits_a_run(store: Store) -> bool:
    """Say whether rows have come in since the last live run, as they do when a backfill is first to read a file."""
    snapshot, report = newest_snapshot(store), next(CheckReport.live(store), None)
    return bool(snapshot and report and snapshot.committed_at > report.moment)
