"""The processes that do a run's work on this machine."""

import atexit
import gc
import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import cache
from logging.handlers import QueueHandler, QueueListener
from multiprocessing.util import Finalize
from typing import Any

import loky

from ..pipeline.core.executors import CrashError, Result

IDLE_SECONDS = 600
ENVIRONMENT = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1") | {
    "LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"  # By default, importing torch would pass for a leak.
}


class Worker:
    """Unlike one of the standard library's, a loky process does not run the user's script again when it starts."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._starting = threading.Lock()
        self._preparing: set[int] = set()  # These threads are waiting in `prepare`.
        # A process of multiprocessing's, such as a run from the UI, waits for its children before loky ends them.
        Finalize(None, lambda: self._pool and self._pool.shutdown(), exitpriority=100)

    @property
    def started(self) -> bool:
        return self._pool is not None

    @property
    def is_preparing(self) -> bool:
        return bool(self._preparing)

    def prepare(self, function: Callable[[], object], *needed: object) -> bool:
        """Call `function` there, and import the modules of what is `needed`. Say whether that went well."""
        self._preparing.add(threading.get_ident())
        try:
            with suppress(Exception):
                return self.call(_prepare, function, *needed)
            return False
        finally:
            self._preparing.remove(threading.get_ident())

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with self._starting:
            pool = self._pool = self._pool or loky.ProcessPoolExecutor(
                1, timeout=IDLE_SECONDS, initializer=_start, initargs=(_log_queue(), os.getpid()), env=ENVIRONMENT
            )
        try:
            return pool.submit(function, *arguments).result()
        except BrokenExecutor as error:
            if self._pool is pool:
                self._pool = None
            raise CrashError("A worker process crashed or ran out of memory") from error

    def kill(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(kill_workers=True)


@cache
def worker(number: int) -> Worker:
    """It outlasts a run, so that the dates of a backfill import the libraries once."""
    return Worker()


def _prepare(function: Callable[[], object], *_: object) -> bool:
    function()
    return True


class _Relay(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
            logger.handle(record)


def _log_queue() -> Any:
    """Each process has its own, since one that crashes may take the queue's lock with it."""
    queue = loky.backend.get_context().Queue()
    QueueListener(queue, _Relay()).start()
    return queue


def _start(log_queue: Any, parent: int) -> None:
    gc.set_threshold(100_000)  # Imports make many objects and little garbage.
    atexit.register(gc.freeze)  # The run waits for this process to end.
    logger = logging.getLogger("nightcast")
    logger.addHandler(QueueHandler(log_queue))
    logger.setLevel(logging.INFO)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """The store's lock goes with a run that is killed, so its workers must not go on writing."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
