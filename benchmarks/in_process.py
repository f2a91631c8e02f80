"""Calling a project's stages in this process, without Dagster's run around them."""

from pathlib import Path

from nightcast.api.running import ingest_now
from nightcast.pipeline.config import clock
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.core.executors import InlineExecutor
from nightcast.pipeline.store.run import Run
from nightcast.pipeline.store.store import Store


def todays_run(project: Path) -> Run:
    """Ingest the sources, and return a run with which stages can be called in this process."""
    ingest_now(file := ProjectFile(project))
    return Run(file.project, Store.of(file), clock.today(file.project), InlineExecutor())
