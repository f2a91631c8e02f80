"""Importing the models' libraries on another core, while a run is still reading its data."""

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path

from ..pipeline.config.project import Project
from ..pipeline.stages.training.placement import import_models, isolated_types
from .workers import worker


@contextmanager
def warming_up(project: Project) -> Iterator[None]:
    """Start the worker that will train the models. A worker that is still importing at the end is not waited for."""
    cores, types = project.budget.cores, isolated_types(project)
    if types and cores > 1 and not project.dask and not multiprocessing.current_process().daemon:
        threading.Thread(target=worker(0).prepare, args=[partial(_import, types, project.folder)], daemon=True).start()
    try:
        yield
    finally:
        for each in map(worker, range(cores)):
            if each.is_preparing:
                each.kill()


def _import(types: set[str], project_folder: Path | None) -> None:
    import_module("..pipeline.stages.graph", __package__)
    import_models(types, project_folder)
