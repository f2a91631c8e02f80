"""Give the present time, and the project's schedule in terms of it. This is the one source of both."""

import os
from datetime import UTC, date, datetime

from .project import Project


def now(project: Project) -> datetime:
    """Return the present, or the time in NIGHTCAST_NOW, which is local unless it has an offset."""
    if not (fixed := os.environ.get("NIGHTCAST_NOW")):
        return datetime.now(UTC)
    moment = datetime.fromisoformat(fixed)
    return moment.replace(tzinfo=moment.tzinfo or project.zone).astimezone(UTC)


def today(project: Project) -> date:
    return now(project).astimezone(project.zone).date()


def scheduled_time(project: Project, day: date) -> datetime:
    return datetime.combine(day, project.schedule, project.zone).astimezone(UTC)
