"""Where the work of models is done."""

from collections.abc import Collection
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...config.project import Project
from ...core.executors import Isolating
from ...models.registry import model_class
from ...store.manifest import library_versions
from ...store.run import Run

NUMPY_ONLY = {"seasonal_naive", "random_walk"}  # These need no process of their own, which takes a second to start.
IN_EVERY_EFFORT = {"lightgbm"}


def executor_for(run: Run, types: Collection[str]) -> Executor:
    """Keep native code out of the run's own process, so that a crash costs only the model.

    Work on this machine's GPU goes to one process, since each would take its own share of the memory.
    """
    project, executor = run.project, run.executor
    if not isinstance(executor, Isolating) or NUMPY_ONLY.issuperset(types):
        return executor
    prepare = partial(import_models, set(types), project.folder)
    if project.device == "cpu" or library_versions()["torch"].endswith("+cpu"):
        return executor.isolated(prepare=prepare)
    (on_gpu,) = executor.isolated().map(_uses_gpu, [types], [project.folder])
    return executor.isolated(one_at_a_time=on_gpu, prepare=prepare)


def isolated_types(project: Project) -> set[str]:
    """Name the types of model that a worker will train, as far as that is known before the data is read."""
    return ({spec.type for spec in project.models.values()} if project.models else IN_EVERY_EFFORT) - NUMPY_ONLY


def import_models(types: Collection[str], project_folder: Path | None) -> None:
    for name in types:
        with suppress(Exception):  # The model fails on its own turn, where that is reported.
            model_class(name, project_folder)


def _uses_gpu(types: Collection[str], project_folder: Path | None) -> bool:
    """A worker answers this, so that the run's own process is spared the import of torch."""
    if not any(model_class(name, project_folder).runs_on_gpu for name in types):
        return False
    import torch

    return torch.cuda.is_available()
