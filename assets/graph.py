"""What the assets of one project share: their keys, partitions, resource and way of failing."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime

import dagster as dg

from ..pipeline.config import clock
from ..pipeline.config.project import Project
from ..pipeline.config.source import Source
from ..pipeline.core.errors import NightcastError
from ..pipeline.core.fingerprint import fingerprint
from ..pipeline.stages.graph import STAGES, Outputs, upstream_assets
from ..pipeline.stages.publish.publication import Publication
from ..pipeline.stages.publish.restoring import restore
from ..pipeline.stages.stage import Stage
from ..pipeline.store.cache import Output
from ..pipeline.store.check_report import OVERRIDE_TAG
from ..pipeline.store.overrides import VERSION_TAG
from ..resources.forecasting import Forecasting
from .metadata import Metadata
from .outputs import write_output

Summary = Callable[[Outputs], Metadata]


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") or "unnamed"


def deps_of(source: Source) -> list[dg.AssetKey]:
    return [dg.AssetKey.from_user_string(key) for key in source.deps]


@dataclass(frozen=True)
class Graph:
    """Names everything after the project, so that several can share a deployment."""

    project: Project
    first_date: date

    @property
    def name(self) -> str:
        return slug(self.project.name)

    @property
    def resource(self) -> str:
        return f"forecasting_{self.name}"

    def key(self, *names: str) -> dg.AssetKey:
        return dg.AssetKey([self.name, *names])

    @property
    def upstream(self) -> list[dg.AssetKey]:
        """Return the user's own assets that make the sources."""
        return sorted({key for source in self.project.sources for key in deps_of(source)})

    @property
    def partitions(self) -> dg.DailyPartitionsDefinition:
        """There is a partition for each as-of date, through today."""
        # NIGHTCAST_NOW may lie ahead of Dagster's own clock.
        days_ahead = (clock.today(self.project) - datetime.now(self.project.zone).date()).days
        return dg.DailyPartitionsDefinition(
            start_date=self.first_date.isoformat(), timezone=self.project.timezone, end_offset=1 + max(days_ahead, 0)
        )

    @contextmanager
    def working(self, context: dg.AssetExecutionContext | dg.AssetCheckExecutionContext) -> Iterator[Forecasting]:
        """Give the resource, and show a user's mistake as the reason for a failure."""
        forecasting: Forecasting = getattr(context.resources, self.resource)
        try:
            yield forecasting
        except NightcastError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    def daily_asset(self, summary: Summary, group: str, follower: Summary | None = None) -> dg.AssetsDefinition:
        """Make the asset that has the name and description of `summary`, and runs the stages declared for it.

        A blocked run leaves the `follower` asset failed too, so publishing anyway makes it even if it is not selected.
        """
        name = summary.__name__
        stages = _stages_of(summary)

        @dg.asset(
            key=self.key(name),
            description=inspect.getdoc(summary),
            deps=[self.key(upstream) for upstream in sorted(upstream_assets(name)) or ["observations"]],
            group_name=group,
            partitions_def=self.partitions,
            required_resource_keys={self.resource},
            code_version=fingerprint([stage.code_version(self.project) for stage in stages]),
        )
        def daily(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
            with self.working(context) as forecasting:
                run = forecasting.run(context.partition_key, context.run.tags.get(OVERRIDE_TAG) == "true")
                outputs = Outputs(run)
                if (earlier := context.run.tags.get(VERSION_TAG)) and stages[0].output is Publication:
                    made: list[Output] = [outputs.adopt(restore(run.store, run.as_of, earlier))]
                else:
                    made = [outputs.execute(stage) for stage in stages]
                if run.publish_anyway and follower:
                    self._materialize_unless_selected(context, follower, outputs)
                if stages[0].output is Publication and (run.publish_anyway or earlier):
                    self._write_unless_selected(context, forecasting)
                version = fingerprint([output.asset_version for output in made if output.is_data])
                return dg.MaterializeResult(metadata=summary(outputs), data_version=dg.DataVersion(version))

        return daily

    def output_asset(self, name: str) -> dg.AssetsDefinition:
        """It has no partitions, since it writes what the views show now, whichever date was published last."""

        @dg.asset(
            key=self.key("outputs", name),
            description=f"The published rows, in {self.project.named_outputs[name].label}.",
            deps=[dg.AssetDep(self.key("published_forecast"), partition_mapping=dg.LastPartitionMapping())],
            group_name="outputs",
            required_resource_keys={self.resource},
        )
        def output(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
            with self.working(context) as forecasting:
                return dg.MaterializeResult(metadata=write_output(forecasting.project.file, name))

        return output

    def _write_unless_selected(self, context: dg.AssetExecutionContext, forecasting: Forecasting) -> None:
        """An owner who overrules the forecast from the asset's page must not leave the old one in the outputs."""
        for name in self.project.named_outputs:
            if (key := self.key("outputs", name)) not in context.job_def.asset_layer.executable_asset_keys:
                context.log_event(dg.AssetMaterialization(key, metadata=write_output(forecasting.project.file, name)))

    def _materialize_unless_selected(
        self, context: dg.AssetExecutionContext, summary: Summary, outputs: Outputs
    ) -> None:
        if (key := self.key(summary.__name__)) not in context.job_def.asset_layer.executable_asset_keys:
            for stage in _stages_of(summary):
                outputs.execute(stage)
            context.log_event(dg.AssetMaterialization(key, metadata=summary(outputs), partition=context.partition_key))


def _stages_of(summary: Summary) -> list[Stage]:
    return [stage for stage in STAGES if stage.asset == summary.__name__]
