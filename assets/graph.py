"""What the assets of one project share: their keys, partitions and way of failing."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime

import dagster as dg

from nightcast.assets.metadata import Metadata
from nightcast.pipeline import clock
from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.project.project import Project
from nightcast.pipeline.run import Run
from nightcast.resources.forecasting import Forecasting


@contextmanager
def failing_plainly() -> Iterator[None]:
    """Show a user's mistake as the reason for the failure, and do not retry it."""
    try:
        yield
    except NightcastError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") or "unnamed"


@dataclass(frozen=True)
class Graph:
    project: Project
    first_date: date

    def key(self, *names: str) -> dg.AssetKey:
        """Under the project's name, so that several projects can share a deployment."""
        return dg.AssetKey([slug(self.project.name), *names])

    @property
    def partitions(self) -> dg.DailyPartitionsDefinition:
        """One for each as-of date, through today."""
        days_ahead = (clock.today(self.project) - datetime.now(self.project.zone).date()).days  # on a set clock
        return dg.DailyPartitionsDefinition(
            start_date=self.first_date.isoformat(), timezone=self.project.timezone, end_offset=1 + max(days_ahead, 0)
        )

    def daily_asset(self, stage: Callable[[Run], Metadata], group: str, after: Sequence[str]) -> dg.AssetsDefinition:
        """An asset with the name and description of `stage`. Stages pass their outputs through the store."""

        @dg.asset(
            key=self.key(stage.__name__),
            description=inspect.getdoc(stage),
            deps=[self.key(name) for name in after],
            group_name=group,
            partitions_def=self.partitions,
        )
        def daily(context: dg.AssetExecutionContext, forecasting: Forecasting) -> dg.MaterializeResult[None]:
            with failing_plainly():
                return dg.MaterializeResult(metadata=stage(forecasting.run(context.partition_key)))

        return daily
