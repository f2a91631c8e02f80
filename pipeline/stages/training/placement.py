"""Where the work of models is done."""

from collections.abc import Collection
from concurrent.futures import Executor

from ...core.executors import InlineExecutor
from ...models.registry import GPU_TYPES
from ...store.manifest import library_versions
from ...store.run import Run


def executor_for(run: Run, types: Collection[str]) -> Executor:
    """This machine's GPU is used by one process, since each would take its own share of the memory."""
    project, built_for_cpu = run.project, library_versions()["torch"].endswith("+cpu")
    if project.dask or project.device == "cpu" or built_for_cpu or not set(types) & set(GPU_TYPES):
        return run.executor
    import torch  # slow to import

    return InlineExecutor() if torch.cuda.is_available() else run.executor
