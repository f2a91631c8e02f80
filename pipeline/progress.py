"""Progress reports from long loops."""

import logging
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_REPORTS = 10
logger = logging.getLogger(__name__)


def with_progress(items: Collection[Item], unit: str) -> Iterator[Item]:
    reported = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            logger.info("  %s of %s %s", f"{done:,}", f"{len(items):,}", unit)
        yield item
