"""The nightly schedule."""

import dagster as dg

from nightcast.pipeline.project.project import Project


def nightly_schedule(project: Project, job_name: str) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=f"{job_name}_nightly",
        job_name=job_name,
        cron_schedule=f"{project.schedule.minute} {project.schedule.hour} * * *",
        execution_timezone=project.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        """Runs the whole graph for the day of the tick."""
        return dg.RunRequest(partition_key=context.scheduled_execution_time.date().isoformat())

    return nightly
