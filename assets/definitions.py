"""The Definitions factory, which the CLI, the UI and the tests share."""

import os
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
from .checks import asset_checks
from .daily import daily_assets, explanations_asset
from .graph import Graph, slug
from .ingestion import observations_asset, source_specs
from .monitor import monitor_sensor
from .schedule import files_sensor, nightly_schedule


def job_name(file: ProjectFile, purpose: str = "forecast") -> str:
    return f"{slug(file.project.name)}_{purpose}"


def build_definitions(path: str | os.PathLike[str], reaching: date = date.max) -> dg.Definitions:
    """Build a project's assets, checks, jobs, schedule and sensors.

    Args:
        path: The project file, or its folder.
        reaching: A date that must have a partition. They start with the ingested data, or here if that is earlier.
    """
    file = last_valid(path)  # A run reads the file itself, and fails on any mistake in it.
    snapshot = newest_snapshot(Store.of(file))
    graph = Graph(file.project, min(clock.today(file.project), reaching, snapshot.first_date if snapshot else date.max))
    nightly, explanations = [observations_asset(graph), *daily_assets(graph)], explanations_asset(graph)
    # A step in its own process costs seconds, and the store's lock must span the run.
    define_job = partial(dg.define_asset_job, executor_def=dg.in_process_executor)
    job = define_job(
        job_name(file),
        dg.AssetSelection.assets(*nightly, *([explanations] if file.project.explain else [])),
        description="From the raw sources to a published forecast, for one as-of date.",
    )
    explain = define_job(job_name(file, "explain"), [explanations], description="Explains a published forecast.")
    forecasting = Forecasting(
        project=ProjectResource(path=str(file.path)),
        store=StoreResource(root=str(file.store_root)),
        compute=ComputeResource(),
    )
    return dg.Definitions(
        assets=[*source_specs(graph), *nightly, explanations],
        asset_checks=asset_checks(graph),
        jobs=[job, explain],
        schedules=[nightly_schedule(file.project, job.name)],
        sensors=[files_sensor(file, job.name), monitor_sensor(file.path, job.name)],
        resources={graph.resource: forecasting},
    )
