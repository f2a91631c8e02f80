"""Holding the newest publication while it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.core.executors import InlineExecutor
from ..pipeline.store.records import list_records
from ..pipeline.store.run import Run
from ..pipeline.store.store import Store
from ..pipeline.store.upkeep import prepare_store
from ..pipeline.store.versions import FORECASTS
from .running import ProjectPath

if TYPE_CHECKING:
    from ..pipeline.stages.publish.publication import PublishedRun


@contextmanager
def newest_publication(project: ProjectPath) -> Iterator["PublishedRun"]:
    """Open it under the store's lock, since a run would clear the cache from under it."""
    from ..pipeline.stages.publish.publication import Publication, PublishedRun

    file = ProjectFile(project)
    store = Store.of(file)
    if not list_records(store, FORECASTS):
        raise NightcastError("Nothing has been published. Run the project first.")
    with store.locked():
        prepare_store(store)
        publication = Publication.shown(store)
        yield PublishedRun.open(Run(file.project, store, publication.as_of, InlineExecutor()), publication)
