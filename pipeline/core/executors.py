"""Define what a task may assume about where it runs. This needs no library, so a bare GPU host can import it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from .errors import NightcastError
from .progress import deadline, until

Result = TypeVar("Result")
thread_limit = ContextVar[int | None]("thread_limit", default=None)  # None leaves it to the library.


class ClusterLostError(NightcastError):
    """The cluster's scheduler or workers are gone, so no task can finish."""


class CrashError(NightcastError):
    """A task ended each process that took it."""


class Isolating(Executor, ABC):
    """This executor makes some calls in the calling process, unless it is asked not to."""

    @abstractmethod
    def isolated(self, one_at_a_time: bool = False, prepare: Callable[[], object] = tuple) -> Executor:
        """Return an executor whose calls cannot end the calling process. A crash raises `CrashError`.

        A process that joins in calls `prepare` first, so that no call waits for its imports.
        """


class InlineExecutor(Executor):
    """This executor makes one call at a time, in the calling thread."""

    def map(self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any) -> Iterator[Result]:
        return map(fn, *iterables)


@dataclass(frozen=True)
class Task(Generic[Result]):
    """A task wraps a function, so that it keeps its caller's time limit and its own thread limit in any process."""

    function: Callable[..., Result]
    threads: int = 1
    ends_by: float = field(default_factory=deadline.get)

    def __call__(self, *arguments: Any) -> Result:
        token = thread_limit.set(self.threads)
        try:
            with until(self.ends_by):
                return self.function(*arguments)
        finally:
            thread_limit.reset(token)
