"""Report the progress of long loops, which are also where a time limit takes effect."""

import logging
import math
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_REPORTS = 10
logger = logging.getLogger(__name__)
deadline = ContextVar("deadline", default=math.inf)  # It is on the wall clock, which other machines share.


def time_limit(limit: timedelta) -> AbstractContextManager[None]:
    return until(time.time() + limit.total_seconds())


@contextmanager
def until(moment: float) -> Iterator[None]:
    token = deadline.set(moment)
    try:
        yield
    finally:
        deadline.reset(token)


def check_time_limit(*_: object) -> None:
    if time.time() > deadline.get():
        raise TimeoutError("it passed the project's `time_limit`")


def with_progress(items: Collection[Item], unit: str) -> Iterator[Item]:
    reported = time.monotonic()
    for done, item in enumerate(items):
        check_time_limit()
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            logger.info("  %s of %s %s", f"{done:,}", f"{len(items):,}", unit)
        yield item
