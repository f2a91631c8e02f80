"""Holding the newest publication's run while it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.store.catalog import open_catalog
from ..pipeline.store.store import Store
from .running import ProjectPath

if TYPE_CHECKING:
    from ..pipeline.store.run import Run


@contextmanager
def published(project: ProjectPath) -> Iterator["Run"]:
    """It takes the store's lock, since a run would clear the cache from under it."""
    from ..pipeline.outputs.publication import published_run
    from ..resources.executors import executor_of

    file = ProjectFile(project)
    if not Store.of(file).record_files("forecasts"):
        raise NightcastError("Nothing has been published. Run the project first.")
    open_catalog(Store.of(file)).close()  # after a move this rebuilds it, which needs the lock
    with Store.of(file).locked(), executor_of(file) as executor:
        yield published_run(file, executor)
