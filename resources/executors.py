"""Choosing where a project's work is done. Commands that need no Dagster run use it too."""

from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext

from ..pipeline.config.file import ProjectFile
from ..pipeline.store.store import Store
from .cluster import cluster_executor
from .local import LocalExecutor


def executor_of(file: ProjectFile, store: Store | None = None) -> AbstractContextManager[Executor]:
    project = file.project
    if project.dask:
        return cluster_executor(project.dask, store or Store.of(file))
    return nullcontext(LocalExecutor(project.budget.cores))
