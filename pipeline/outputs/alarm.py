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


def standing_alarm(file: ProjectFile, output: str | None = None) -> Alarm | None:
    try:
        return Alarm.model_validate_json(_note(file, output).read_bytes())
    except (FileNotFoundError, ValidationError):  # A full disk leaves the note empty.
        return None


def output_alarms(file: ProjectFile) -> list[Alarm]:
    return [alarm for name in file.project.named_outputs if (alarm := standing_alarm(file, name))]


def raise_alarm(file: ProjectFile, as_of: date, reason: str, output: str | None = None) -> None:
    """Each output has an alarm of its own, so that writing one ends neither another's nor the forecast's."""
    project = file.project
    _write_note(file, Alarm(as_of=as_of, reason=reason), output)
    if not project.webhook:
        return
    fields = {"project": project.name, "as_of": str(as_of), "reason": reason}
    try:
        post(os.path.expandvars(project.webhook), f"Nightcast, {project.name}: {reason}", fields)
    except DeliveryError as error:
        logger.warning(undelivered := f"The webhook could not be told: {error}.")
        _write_note(file, Alarm(as_of=as_of, reason=f"{reason} {undelivered}"), output)


def clear_alarm(file: ProjectFile, published: date) -> None:
    """End the alarm, unless it is for a later date than the one that was published."""
    if (alarm := standing_alarm(file)) and alarm.as_of <= published:
        _note(file).unlink()


def clear_output_alarm(file: ProjectFile, output: str) -> None:
    _note(file, output).unlink(missing_ok=True)


def read_or_raise_alarm(path: str | os.PathLike[str]) -> ProjectFile:
    """Read the project file for today's run, which a mistake in it ends before Dagster has a record of it."""
    try:
        return ProjectFile(path)
    except NightcastError as mistake:
        file = last_valid(path)
        raise_alarm(file, clock.today(file.project), str(mistake))
        raise


def _note(file: ProjectFile, output: str | None = None) -> Path:
    return file.run_history / (f"last-failure-{output}.json" if output else "last-failure.json")


def _write_note(file: ProjectFile, alarm: Alarm, output: str | None) -> None:
    with suppress(OSError):  # The disk may be what failed.
        file.run_history.mkdir(parents=True, exist_ok=True)
        _note(file, output).write_text(alarm.model_dump_json(), "utf-8")
