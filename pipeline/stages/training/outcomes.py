"""Letting one model fail without the others."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from pydantic import Field

from ...config.project import Project
from ...core.errors import NightcastError, is_full_disk
from ...core.executors import ClusterLostError
from ...core.progress import time_limit
from ...models.failures import describe_failure
from ...store.cache import Output
from .selection import publishable

logger = logging.getLogger(__name__)


class Outcomes(Output):
    """The key of each model's own output, and why the other models have none."""

    done: dict[str, str] = Field(default_factory=dict)
    failed: dict[str, str] = Field(default_factory=dict)

    @property
    def is_reusable(self) -> bool:
        """A failure may pass, so the next run tries again."""
        return not self.failed

    @property
    def uses(self) -> Iterable[str]:
        return self.done.values()

    @contextmanager
    def attempt(self, name: str, project: Project) -> Iterator[None]:
        """A model that fails, in whatever way, or that passes its time limit, must not stop the others."""
        try:
            with time_limit(project.time_limit):
                yield
        except Exception as error:
            # These are no fault of the model's, and no reason to publish without it.
            if is_full_disk(error) or isinstance(error, ClusterLostError):
                raise
            self.failed[name] = describe_failure(error)
            logger.warning("%s failed: %s", name, self.failed[name])
            logger.debug("The failure of %s", name, exc_info=error)

    def require_any(self, project: Project) -> None:
        if not any(publishable(project, name) for name in self.done):
            raise NightcastError(f"Every model failed. {reasons(self.failed)}")


def reasons(failed: Mapping[str, str]) -> str:
    return " ".join(f"{name}: {why}." for name, why in failed.items())
