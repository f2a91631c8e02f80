"""Where the work on chunks of series, and on separate models, is done."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from typing import Self

import dagster as dg
from pydantic import PrivateAttr

from ..pipeline.config.file import ProjectFile
from .executors import executor_of


class ComputeResource(dg.ConfigurableResource["ComputeResource"]):
    """Gives the executor through which every stage maps: this machine's cores, or the project's Dask cluster."""

    _connections: ExitStack = PrivateAttr(default_factory=ExitStack)
    _executor: Executor | None = PrivateAttr(None)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with self._connections:
            yield self

    def executor(self, file: ProjectFile) -> Executor:
        """It is made by the first asset that asks, so that a cluster that is down fails like any other mistake."""
        if not self._executor:
            self._executor = self._connections.enter_context(executor_of(file))
        return self._executor
