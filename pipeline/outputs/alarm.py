"""Telling the owner that a run has failed: by webhook at once, and through `status` until a run succeeds."""

import html
import json
import logging
import os
import urllib.request
from contextlib import suppress
from datetime import date
from http.client import HTTPException
from pathlib import Path

from ..config import clock
from ..config.file import ProjectFile

SECONDS_TO_ANSWER = 10
logger = logging.getLogger(__name__)


def failure_note(file: ProjectFile) -> Path:
    return file.run_history / "last-failure.txt"


def clear_alarm(file: ProjectFile, as_of: date) -> None:
    if as_of == clock.today(file.project):
        failure_note(file).unlink(missing_ok=True)


def raise_alarm(file: ProjectFile, as_of: date, reason: str) -> None:
    """Tell the owner of a failure, unless it is a backfill's."""
    if as_of != clock.today(project := file.project):
        return
    with suppress(OSError):  # the disk may be what failed
        file.run_history.mkdir(parents=True, exist_ok=True)
        failure_note(file).write_text(reason, "utf-8")
    if not project.webhook:
        return
    # Chat services read `text` as markup, and the reason may quote a user's file.
    text = html.escape(f"Nightcast, {project.name}: {reason}", quote=False)
    body = json.dumps({"text": text, "project": project.name, "as_of": str(as_of), "reason": reason})
    try:
        request = urllib.request.Request(
            os.path.expandvars(project.webhook), body.encode(), {"Content-Type": "application/json"}
        )
        urllib.request.urlopen(request, timeout=SECONDS_TO_ANSWER).close()
    except (OSError, ValueError, HTTPException) as error:
        # The address is often a secret, and some errors quote it.
        logger.warning("The webhook could not be told: %s", getattr(error, "reason", type(error).__name__))
