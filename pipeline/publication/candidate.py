"""The candidate stage: the ensemble's forecast from the cutoff, checked but not yet published."""

import logging
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from nightcast.pipeline.ensemble.predictor import Ensemble
from nightcast.pipeline.ensemble.stage import ENSEMBLE
from nightcast.pipeline.fingerprint import derive_seed
from nightcast.pipeline.forecast_rows import forecast_rows, path_rows
from nightcast.pipeline.panel.chunk import ChunkFile
from nightcast.pipeline.panel.stage import PANEL, chunk_files
from nightcast.pipeline.prediction import Status
from nightcast.pipeline.project.project import Project
from nightcast.pipeline.publication.checks import find_problems
from nightcast.pipeline.publication.status import status_rows
from nightcast.pipeline.run import Plan, Run
from nightcast.pipeline.screening.stage import SCREENING
from nightcast.pipeline.store.cache import Output, Stage
from nightcast.pipeline.store.records import scan_parts

CHART = "chart.png"
FORECAST_PARTS = "forecast-*.parquet"
PATH_PARTS = "paths-*.parquet"
STATUS_PARTS = "status-*.parquet"
logger = logging.getLogger(__name__)


class Candidate(BaseModel):
    statuses: dict[str, int]  # how many series have each
    problems: list[str]


CANDIDATE = Stage("candidate_forecast", 1, Candidate)


def build_candidate(run: Run) -> Output[Candidate]:
    project, panel, ensemble = run.project, PANEL.output(run), ENSEMBLE.output(run)

    def write(folder: Path) -> Candidate:
        logger.info("Forecasting")
        files = chunk_files(panel, SCREENING.output(run).summary.kept)
        list(run.executor.map(_ChunkForecast(project, run.plan, ensemble, folder), files))
        forecast, status = scan_parts(folder, FORECAST_PARTS), scan_parts(folder, STATUS_PARTS)
        return Candidate(
            statuses=dict(status.group_by("status").len().sort("status").collect().iter_rows()),
            problems=find_problems(forecast, status, panel.summary.rows, project.horizon, project.quantiles),
        )

    return CANDIDATE.build(run, (ensemble.fingerprint, project.quantiles), write)


@dataclass(frozen=True)
class _ChunkForecast:
    project: Project
    plan: Plan
    ensemble: Output[Ensemble]
    folder: Path

    def __call__(self, file: ChunkFile) -> None:
        project, plan, ensemble, chunk = self.project, self.plan, self.ensemble.summary, file.load()
        seed = derive_seed(project.seed, file.index)
        prediction = ensemble.predict(self.ensemble.folder, chunk.history(), chunk.future(), project.device, seed)
        status_rows(chunk, prediction, ensemble.label).write_parquet(self.folder / f"status-{file.name}.parquet")
        made = prediction.status != Status.NOT_FORECAST
        keys, forecast = chunk.keys.filter(made), prediction.take(made)
        rows = forecast_rows(keys, forecast, plan.calendar, plan.cutoff, project.quantiles)
        rows.write_parquet(self.folder / f"forecast-{file.name}.parquet")
        if forecast.paths is not None:
            paths = path_rows(keys, forecast.paths, plan.calendar, plan.cutoff)
            paths.write_parquet(self.folder / f"paths-{file.name}.parquet")
        if file.index == 0:
            from nightcast.pipeline.publication.chart import draw_fan_chart  # slow to import

            draw_fan_chart(chunk, prediction, plan.calendar, plan.cutoff, self.folder / CHART)
