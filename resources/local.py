"""Mapping over the cores of this machine."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from typing import Any, NamedTuple

from ..pipeline.core.executors import Result, Task
from ..pipeline.core.progress import with_progress
from .workers import Worker, worker

HEAD_START = 0.15  # seconds; work that is done by then is not worth starting a process for


class Call(NamedTuple):
    arguments: tuple[Any, ...]
    outcome: Future[Any]


class LocalExecutor(Executor):
    """The calling thread takes calls from a queue, and a process on each other core joins in once it has started.

    They are processes because small networks hold Python's lock, and torch has one random generator for all threads.
    """

    def __init__(self, cores: int) -> None:
        self._cores = cores

    def map(self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any) -> Iterator[Result]:
        calls = [Call(arguments, Future()) for arguments in zip(*iterables, strict=True)]
        waiting, task = deque(calls), Task(fn, threads=max(self._cores // max(len(calls), 1), 1))
        helpers, results = [worker(number) for number in range(min(self._cores, len(calls)) - 1)], []
        for helper in helpers:
            threading.Thread(target=_help, args=(helper, task, waiting), daemon=True).start()
        try:
            for arguments, outcome in with_progress(calls, "parts"):
                while not outcome.done() and (call := _take(waiting)):
                    call.outcome.set_result(task(*call.arguments))
                was_killed = isinstance(outcome.exception(), BrokenExecutor)
                results.append(task(*arguments) if was_killed else outcome.result())
        except BaseException as error:
            waiting.clear()
            for helper in () if isinstance(error, Exception) else helpers:  # an interruption does not wait
                helper.kill()
            # The caller is about to remove the folder that the helpers write to.
            wait([call.outcome for call in calls if call.outcome.running()])
            raise
        return iter(results)


def _help(helper: Worker, task: Task[Any], waiting: deque[Call]) -> None:
    time.sleep(0 if helper.started else HEAD_START)
    if not waiting:
        return
    with suppress(Exception):  # whatever keeps a helper from starting, the caller does the work
        helper.call(bool, task)  # it takes no call until it has imported the task's modules
        while helper.started and (call := _take(waiting)):
            call.outcome.set_running_or_notify_cancel()
            try:
                call.outcome.set_result(helper.call(task, *call.arguments))
            except BaseException as error:
                call.outcome.set_exception(error)


def _take(waiting: deque[Call]) -> Call | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None
