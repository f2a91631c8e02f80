"""Tell the owner that a run has failed: by webhook at once, and through `status` until the date is published."""

import logging
import os
from contextlib import suppress
from datetime import date
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..config import clock
from ..config.fallback import last_valid
from ..config.file import ProjectFile
from ..core.errors import NightcastError
from .webhook import DeliveryError, post

logger = logging.getLogger(__name__)


class Alarm(BaseModel):
    as_of: date
    reason: str


def standing_alarm(file: ProjectFile) -> Alarm | None:
    try:
        return Alarm.model_validate_json(_note(file).read_bytes())
    except (FileNotFoundError, ValidationError):  # A full disk leaves the note empty.
        return None


def raise_alarm(file: ProjectFile, as_of: date, reason: str) -> None:
    project = file.project
    _write_note(file, Alarm(as_of=as_of, reason=reason))
    if not project.webhook:
        return
    fields = {"project": project.name, "as_of": str(as_of), "reason": reason}
    try:
        post(os.path.expandvars(project.webhook), f"Nightcast, {project.name}: {reason}", fields)
    except DeliveryError as error:
        logger.warning(undelivered := f"The webhook could not be told: {error}.")
        _write_note(file, Alarm(as_of=as_of, reason=f"{reason} {undelivered}"))


def clear_alarm(file: ProjectFile, published: date) -> None:
    """End the alarm, unless it is for a later date than the one that was published."""
    if (alarm := standing_alarm(file)) and alarm.as_of <= published:
        _note(file).unlink()


def read_or_raise_alarm(path: str | os.PathLike[str]) -> ProjectFile:
    """Read the project file for today's run, which a mistake in it ends before Dagster has a record of it."""
    try:
        return ProjectFile(path)
    except NightcastError as mistake:
        file = last_valid(path)
        raise_alarm(file, clock.today(file.project), str(mistake))
        raise


def _note(file: ProjectFile) -> Path:
    return file.run_history / "last-failure.json"


def _write_note(file: ProjectFile, alarm: Alarm) -> None:
    with suppress(OSError):  # The disk may be what failed.
        file.run_history.mkdir(parents=True, exist_ok=True)
        _note(file).write_text(alarm.model_dump_json(), "utf-8")
