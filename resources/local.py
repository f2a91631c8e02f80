"""Mapping over the cores of this machine."""

import multiprocessing
import platform
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from ..pipeline.core.executors import CrashError, Isolating, Result, Task
from ..pipeline.core.progress import with_progress
from .workers import Worker, worker

HEAD_START = 0.15  # Work that is done within these seconds is not worth starting a process for.


class Call(NamedTuple):
    arguments: tuple[Any, ...]
    outcome: Future[Any]


@dataclass(frozen=True)
class LocalExecutor(Isolating):
    """The calling thread takes calls from a queue, and a process on each other core joins in once it has started.

    They are processes because small networks hold Python's lock, and torch has one random generator for all threads.
    The call of a process that dies is made once more, since it may only have run out of memory beside the others.
    """

    cores: int
    is_isolated: bool = False  # The calling thread then hands its own calls to a process too.
    one_at_a_time: bool = False
    prepare: Callable[[], object] = tuple

    def isolated(self, one_at_a_time: bool = False, prepare: Callable[[], object] = tuple) -> Executor:
        # A daemon, such as a worker of `multiprocessing.Pool`, may start no process.
        is_isolated = not multiprocessing.current_process().daemon
        return replace(self, is_isolated=is_isolated, one_at_a_time=one_at_a_time, prepare=prepare)

    def map(self, fn: Callable[..., Result], *iterables: Iterable[Any], **_: Any) -> Iterator[Result]:
        calls = [Call(arguments, Future()) for arguments in zip(*iterables, strict=True)]
        at_once = 1 if self.one_at_a_time else max(min(self.cores, len(calls)), 1)
        waiting, task, results = deque(calls), Task(fn, _threads(self.cores // at_once)), []
        workers = [worker(number) for number in range(at_once if self.is_isolated else at_once - 1)]
        make, helpers = (partial(workers[0].call, task), workers[1:]) if self.is_isolated else (task, workers)
        for helper in helpers:
            threading.Thread(target=_help, args=(helper, self.prepare, task, waiting), daemon=True).start()
        try:
            for arguments, outcome in with_progress(calls, "parts"):
                while not outcome.done() and (call := _take(waiting)):
                    try:
                        call.outcome.set_result(make(*call.arguments))
                    except CrashError as crash:
                        call.outcome.set_exception(crash)
                results.append(make(*arguments) if isinstance(outcome.exception(), CrashError) else outcome.result())
        except BaseException as error:
            waiting.clear()
            for each in () if isinstance(error, Exception) else workers:  # An interruption does not wait.
                each.kill()
            # The caller is about to remove the folder that the helpers write to.
            wait([call.outcome for call in calls if call.outcome.running()])
            raise
        return iter(results)


def _threads(free_cores: int) -> int:
    """On macOS, torch and LightGBM each bring an OpenMP runtime, and the crashes reported are in its extra threads."""
    return 1 if platform.system() == "Darwin" else free_cores


def _help(helper: Worker, prepare: Callable[[], object], task: Task[Any], waiting: deque[Call]) -> None:
    time.sleep(0 if helper.started else HEAD_START)
    # It takes no call until it has imported the task's modules. Whatever keeps it from that, the caller does the work.
    if not (waiting and helper.prepare(prepare, task)):
        return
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
