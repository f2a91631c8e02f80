"""What starts a run: the nightly schedule, and the sensor on the source files."""

import json
from contextlib import suppress

import dagster as dg

from ..pipeline.config import clock
from ..pipeline.config.file import ProjectFile
from ..pipeline.config.project import Project
from ..pipeline.core.errors import NightcastError
from ..pipeline.core.fingerprint import fingerprint
from ..pipeline.ingestion.files import find_files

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
        return _todays_run(project)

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
        state = _state_of_files(file)
        context.update_cursor(json.dumps([state, state if state and state == seen else started]))
        if not state or state != seen:
            return dg.SkipReason("The files are still arriving.")
        return dg.SkipReason("No file has changed.") if state == started else _todays_run(file.project)

    return on_new_files


def _todays_run(project: Project) -> dg.RunRequest:
    """Request today's run, ahead of any backfill in the queue."""
    return dg.RunRequest(partition_key=clock.today(project).isoformat(), tags={"dagster/priority": "1"})


def _state_of_files(file: ProjectFile) -> str | None:
    with suppress(NightcastError, FileNotFoundError):  # a file may be gone while it is replaced
        local = (source for source in file.project.sources if not source.is_on_server)
        found = [each for source in local for each in find_files(source.path, file.folder, file.store_root)]
        return fingerprint([(each.name, each.path.stat().st_size, each.path.stat().st_mtime_ns) for each in found])
    return None
