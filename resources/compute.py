"""Where the work on chunks of series is done."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import Any, TypeVar

import dagster as dg

Result = TypeVar("Result")


class InlineExecutor(Executor):
    """One chunk at a time in the calling thread. NumPy, Polars and torch use the cores within a chunk."""

    def map(self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any) -> Iterator[Result]:
        return map(fn, *iterables)


class ComputeResource(dg.ConfigurableResource[None]):
    """Gives the executor through which every stage maps over its chunks."""

    def executor(self) -> Executor:
        return InlineExecutor()
