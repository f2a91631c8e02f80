"""The candidate stage, which makes the ensemble's forecast from the cutoff without publishing it."""

import logging
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from ...core.forecast_rows import forecast_rows, path_rows
from ...core.history import Floats
from ...core.prediction import Status, quantile_name
from ...store.cache import Output, scan_parts
from ...store.run import Run
from ..ensemble.predictor import MemberError, Predictor
from ..ensemble.stage import Ensemble
from ..panel.chunk import ChunkFile
from ..panel.output import Panel
from ..screening.stage import Screening
from ..training.placement import executor_for
from .baselines import baseline_rows
from .fans import Fan, largest, largest_fans
from .status import status_rows
from .validation import plausibility_sums

CHART = "chart.png"
FORECAST_PARTS = "forecast-*.parquet"
PATH_PARTS = "paths-*.parquet"
BASELINE_PARTS = "baselines-*.parquet"
STATUS_PARTS = "status-*.parquet"
CHARTED_LEVELS = (0.1, 0.5, 0.9)  # Charts and totals need these, whatever the project publishes.

logger = logging.getLogger(__name__)


class Candidate(Output):
    """A forecast that has yet to be checked. The folder holds its parts and its chart."""

    name = "candidate"

    quantiles: tuple[float, ...]
    statuses: dict[str, int]  # This many series have each status.
    failed: dict[str, str]  # These models failed after their backtest.
    plausibility: tuple[float, ...]

    @property
    def is_reusable(self) -> bool:
        return not self.failed

    @property
    def levels(self) -> list[float]:
        return sorted({*CHARTED_LEVELS, *self.quantiles})

    def rows(self) -> pl.LazyFrame:
        return self.scan(FORECAST_PARTS)

    def as_published(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Drop the quantiles that the project has not asked for."""
        return rows.drop(quantile_name(level) for level in self.levels if level not in self.quantiles)


def build_candidate(run: Run, folder: Path, panel: Panel, screening: Screening, ensemble: Ensemble) -> Candidate:
    from .chart import draw_fan_chart  # Matplotlib is slow to import.

    logger.info("Forecasting")
    failed, levels = dict(ensemble.failed), sorted({*CHARTED_LEVELS, *run.project.quantiles})
    while True:
        predictor = ensemble.predictor(run.project).without(failed)
        task = partial(_forecast_chunk, predictor, panel, levels, folder)
        try:
            parts = list(executor_for(run, predictor.types).map(task, panel.chunk_files(screening.kept)))
            break
        except MemberError as error:
            failed |= error.args[0]
    sums, fans = zip(*parts, strict=True)
    draw_fan_chart(largest(chain(*fans)), panel.calendar, panel.cutoff, folder / CHART)
    statuses = scan_parts(folder, STATUS_PARTS).group_by("status").len().sort("status").collect()
    return Candidate(
        quantiles=run.project.quantiles,
        statuses=dict(statuses.iter_rows()),
        failed=failed,
        plausibility=np.sum(sums, axis=0).tolist(),
    )


def _forecast_chunk(
    predictor: Predictor, panel: Panel, levels: list[float], folder: Path, file: ChunkFile
) -> tuple[Floats, list[Fan]]:
    def write(rows: pl.DataFrame, parts: str) -> None:
        rows.write_parquet(folder / parts.replace("*", file.name))

    chunk = file.load()
    history, steps = chunk.history(), range(chunk.layout.gap, chunk.layout.horizon)
    prediction = predictor(history, chunk.future(), file.index)
    write(baseline_rows(chunk.keys, history, prediction, panel.cutoff), BASELINE_PARTS)
    write(status_rows(chunk, prediction, predictor.label), STATUS_PARTS)

    made = prediction.status != Status.NOT_FORECAST
    keys, forecast = chunk.keys.filter(made), prediction.take(made)
    write(forecast_rows(keys, forecast, panel.calendar, panel.cutoff, steps, levels), FORECAST_PARTS)
    if forecast.paths is not None:
        write(path_rows(keys, forecast.paths, panel.calendar, panel.cutoff, steps), PATH_PARTS)
    return plausibility_sums(history, prediction), largest_fans(chunk, prediction)
