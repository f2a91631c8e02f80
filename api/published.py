"""Holding the newest publication's run while it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nightcast.api.running import ProjectPath
from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.project.file import ProjectFile
from nightcast.pipeline.store.catalog import open_catalog

if TYPE_CHECKING:
    from nightcast.pipeline.run import Run


@contextmanager
def published(project: ProjectPath) -> Iterator["Run"]:
    """It takes the store's lock, since a run would clear the cache from under it."""
    from nightcast.pipeline.publication.published import published_run
    from nightcast.resources.executors import executor_of

    file = ProjectFile(project)
    if not file.store.record_files("forecasts"):
        raise NightcastError("Nothing has been published. Run the project first.")
    open_catalog(file.store).close()  # after a move this rebuilds it, which needs the lock
    with file.store.locked(), executor_of(file) as executor:
        yield published_run(file, executor)
