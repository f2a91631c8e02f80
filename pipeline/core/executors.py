"""What a task may assume about where it runs. It needs no library, so a bare GPU host can import it."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from .errors import NightcastError
from .progress import deadline, until

Result = TypeVar("Result")
thread_limit = ContextVar[int | None]("thread_limit", default=None)  # None leaves it to the library


class ClusterLostError(NightcastError):
    """No task can finish, through no fault of its own."""


class InlineExecutor(Executor):
    """One call at a time in the calling thread."""

    def map(self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any) -> Iterator[Result]:
        return map(fn, *iterables)


@dataclass(frozen=True)
class Task(Generic[Result]):
    """A function that takes its caller's time limit to any process, and uses no more than its threads there."""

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
