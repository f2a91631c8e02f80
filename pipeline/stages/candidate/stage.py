"""The candidate stage: the ensemble's forecast from the cutoff, checked but not yet published."""

import logging
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

from ...config.project import Project
from ...core.forecast_rows import forecast_rows, path_rows
from ...core.history import Floats
from ...core.prediction import Status, quantile_name
from ...store.cache import Output, Stage
from ...store.check_report import CheckResults
from ...store.records import scan_parts
from ...store.run import Plan, Run
from ..ensemble.predictor import Ensemble, MemberError, Predictor
from ..ensemble.stage import ENSEMBLE
from ..panel.chunk import ChunkFile
from ..panel.stage import PANEL, chunk_files
from ..screening.stage import SCREENING
from ..training.placement import executor_for
from .baselines import yardstick_rows
from .fans import Fan, largest, largest_fans
from .status import status_rows
from .validation import find_problems, implausibilities, plausibility_sums

CHART = "chart.png"
FORECAST_PARTS = "forecast-*.parquet"
PATH_PARTS = "paths-*.parquet"
YARDSTICK_PARTS = "yardsticks-*.parquet"
STATUS_PARTS = "status-*.parquet"
logger = logging.getLogger(__name__)


class Candidate(BaseModel):
    statuses: dict[str, int]  # how many series have each
    failed: dict[str, str]  # the models that failed after their backtest
    findings: CheckResults


CANDIDATE = Stage("candidate_forecast", 2, Candidate)


def build_candidate(run: Run) -> Output[Candidate]:
    project, panel, ensemble = run.project, PANEL.output(run), ENSEMBLE.output(run)

    def write(folder: Path, chosen: Ensemble) -> Candidate:
        files, layout = chunk_files(panel, SCREENING.output(run).summary.kept), panel.summary.layout
        predictor = Predictor(chosen, ensemble.folder, project)
        try:
            task = partial(_forecast_chunk, predictor, run.plan, folder)
            sums, fans = zip(*executor_for(run, predictor.types).map(task, files), strict=True)
        except MemberError as error:
            return write(folder, chosen.without(error.args[0]))
        from .chart import draw_fan_chart  # slow to import

        draw_fan_chart(largest(chain(*fans)), run.plan.calendar, run.plan.cutoff, folder / CHART)
        forecast, status = scan_parts(folder, FORECAST_PARTS), scan_parts(folder, STATUS_PARTS)
        problems = find_problems(forecast, status, panel.summary.rows, layout.horizon - layout.gap, project.quantiles)
        findings = {
            "candidate_is_sound": problems and f"The candidate is not sound: {'; '.join(problems)}.",
            "candidate_is_plausible": " ".join(implausibilities(np.sum(sums, axis=0))),
        }
        return Candidate(
            statuses=dict(status.group_by("status").len().sort("status").collect().iter_rows()),
            failed=chosen.failed,
            findings={name: why for name, why in findings.items() if why},
        )

    logger.info("Forecasting")
    return CANDIDATE.build(run, (ensemble.fingerprint, project.quantiles), partial(write, chosen=ensemble.summary))


def published_predictor(run: Run) -> Predictor:
    """Without any member that failed on the candidate."""
    ensemble, failed = ENSEMBLE.output(run), CANDIDATE.output(run).summary.failed
    chosen = ensemble.summary if failed == ensemble.summary.failed else ensemble.summary.without(failed)
    return Predictor(chosen, ensemble.folder, run.project)


def candidate_levels(project: Project) -> list[float]:
    """Charts and totals need these three, whatever the project publishes."""
    return sorted({0.1, 0.5, 0.9, *project.quantiles})


def candidate_rows(run: Run) -> pl.LazyFrame:
    return scan_parts(CANDIDATE.output(run).folder, FORECAST_PARTS)


def as_published(rows: pl.LazyFrame, project: Project) -> pl.LazyFrame:
    return rows.drop(quantile_name(level) for level in candidate_levels(project) if level not in project.quantiles)


def _forecast_chunk(predictor: Predictor, plan: Plan, folder: Path, file: ChunkFile) -> tuple[Floats, list[Fan]]:
    chunk = file.load()
    history, steps = chunk.history(), range(chunk.layout.gap, chunk.layout.horizon)
    prediction = predictor(history, chunk.future(), file.index)
    yardstick_rows(chunk.keys, history, prediction, plan.cutoff).write_parquet(
        folder / f"yardsticks-{file.name}.parquet"
    )
    status_rows(chunk, prediction, predictor.ensemble.label).write_parquet(folder / f"status-{file.name}.parquet")
    made = prediction.status != Status.NOT_FORECAST
    keys, forecast = chunk.keys.filter(made), prediction.take(made)
    rows = forecast_rows(keys, forecast, plan.calendar, plan.cutoff, steps, candidate_levels(predictor.project))
    rows.write_parquet(folder / f"forecast-{file.name}.parquet")
    if forecast.paths is not None:
        paths = path_rows(keys, forecast.paths, plan.calendar, plan.cutoff, steps)
        paths.write_parquet(folder / f"paths-{file.name}.parquet")
    return plausibility_sums(history, prediction), largest_fans(chunk, prediction)
