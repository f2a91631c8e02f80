"""The Definitions factory, which the CLI, the UI and the tests share."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial

import dagster as dg

from ..pipeline.config import clock
from ..pipeline.config.fallback import last_valid
from ..pipeline.config.file import ProjectFile
from ..pipeline.store.snapshots import newest_snapshot
from ..pipeline.store.store import Store
from ..resources.compute import ComputeResource
from ..resources.forecasting import Forecasting
from ..resources.project import ProjectResource
from ..resources.store import StoreResource
from .checks import built_in_checks
from .daily import daily_assets, explanations_asset
from .graph import Graph, slug
from .ingestion import observations_asset, source_specs
from .monitor import monitor_sensor
from .schedule import files_sensor, nightly_schedule
from .upstream import deps_sensor


def job_name(file: ProjectFile, purpose: str = "forecast") -> str:
    return f"{slug(file.project.name)}_{purpose}"


def build_definitions(
    path: str | os.PathLike[str],
    reaching: date = date.max,
    *,
    asset_checks: Sequence[dg.AssetChecksDefinition] = (),
    resources: Mapping[str, object] | None = None,
) -> dg.Definitions:
    """Build a project's assets, checks, jobs, schedule and sensors.

    Args:
        path: The project file, or its folder.
        reaching: A date that must have a partition. They start with the ingested data, or here if that is earlier.
        asset_checks: Checks of your own. One that blocks `candidate_forecast` keeps it from being published.
        resources: The resources that those checks need. One under the key of Nightcast's own takes its place.
    """
    file = last_valid(path)  # A run reads the file itself, and fails on any mistake in it.
    snapshot = newest_snapshot(Store.of(file))
    graph = Graph(file.project, min(clock.today(file.project), reaching, snapshot.first_date if snapshot else date.max))
    nightly, explanations = [observations_asset(graph), *daily_assets(graph)], explanations_asset(graph)
    outputs = [graph.output_asset(name) for name in file.project.named_outputs]
    # A step in its own process costs seconds, and the store's lock must span the run.
    define_job = partial(dg.define_asset_job, executor_def=dg.in_process_executor)
    job = define_job(
        job_name(file),
        dg.AssetSelection.assets(*nightly, *outputs, *([explanations] if file.project.explain else [])),
        description="From the raw sources to a published forecast, for one as-of date.",
    )
    explain = define_job(job_name(file, "explain"), [explanations], description="Explains a published forecast.")
    write = define_job(
        job_name(file, "outputs"),
        dg.AssetSelection.assets(*outputs),
        description="Writes the outputs from what is published.",
    )
    sensors = [files_sensor(file, job.name), monitor_sensor(file.path, job.name)]
    forecasting = Forecasting(
        project=ProjectResource(path=str(file.path)),
        store=StoreResource(root=str(file.store_root), asset_prefix=graph.name),
        compute=ComputeResource(),
    )
    return dg.Definitions(
        assets=[*source_specs(graph), *nightly, explanations, *outputs],
        asset_checks=[*built_in_checks(graph), *asset_checks],
        jobs=[job, explain, *([write] if outputs else [])],
        schedules=[nightly_schedule(file.project, job.name)],
        sensors=[*sensors, *([deps_sensor(graph, job.name)] if graph.upstream else [])],
        resources={graph.resource: forecasting, **(resources or {})},
    )
