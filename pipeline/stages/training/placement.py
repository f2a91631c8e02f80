"""Where the work of models is done."""

from collections.abc import Collection
from concurrent.futures import Executor

from ...core.executors import InlineExecutor
from ...models.registry import model_class
from ...store.manifest import library_versions
from ...store.run import Run


def executor_for(run: Run, types: Collection[str]) -> Executor:
    """Choose one process for work on this machine's GPU, since each would take its own share of the memory."""
    project, built_for_cpu = run.project, library_versions()["torch"].endswith("+cpu")
    if project.dask or project.device == "cpu" or built_for_cpu:
        return run.executor
    if not any(model_class(name, project.folder).runs_on_gpu for name in types):
        return run.executor
    import torch  # slow to import

    return InlineExecutor() if torch.cuda.is_available() else run.executor
