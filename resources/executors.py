"""Choosing where a project's work is done. Commands that need no Dagster run use it too."""

from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext

from nightcast.pipeline.budget import Budget
from nightcast.pipeline.project.file import ProjectFile
from nightcast.resources.cluster import cluster_executor
from nightcast.resources.local import LocalExecutor


def executor_of(file: ProjectFile) -> AbstractContextManager[Executor]:
    project = file.project
    if project.dask:
        return cluster_executor(project.dask, file.store)
    return nullcontext(LocalExecutor(Budget.of(project.memory, project.cores).cores))
