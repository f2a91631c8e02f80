"""The resource that assets take: the project, store and compute, put together for one date."""

from datetime import date

import dagster as dg
import polars as pl

from ..pipeline.stages.candidate.stage import Candidate
from ..pipeline.stages.graph import Outputs
from ..pipeline.store.run import Run
from .compute import ComputeResource
from .project import ProjectResource
from .store import StoreResource


class Forecasting(dg.ConfigurableResource[None]):
    project: ProjectResource
    store: StoreResource
    compute: ComputeResource

    def run(self, partition_key: str, publish_anyway: bool = False) -> Run:
        file, as_of = self.project.file, date.fromisoformat(partition_key)
        return Run(file.project, self.store.store, as_of, self.compute.executor(file), publish_anyway)

    def candidate(self, partition_key: str) -> pl.DataFrame:
        """Return a date's forecast before it is published, for a check of your own."""
        made = Outputs(self.run(partition_key))[Candidate]
        rows = made.as_published(made.rows()).collect()
        return rows.unnest("series") if "series" in rows.columns else rows
