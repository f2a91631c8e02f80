"""The candidate stage, which makes the ensemble's forecast from the cutoff without publishing it."""

import logging
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from ...core.executors import CrashError
from ...core.forecast_rows import forecast_rows
from ...core.history import Floats
from ...core.prediction import quantile_name
from ...evaluation.margins import Margins
from ...store.cache import Output, scan_parts
from ...store.run import Run
from ...store.scoring import scoring_key
from ..cleaning.chunk import CleanFile
from ..cleaning.output import CleanPanel
from ..ensemble.crashes import crashing_members
from ..ensemble.predictor import MemberError, Predictor
from ..ensemble.stage import Ensemble
from ..screening.stage import Screening
from ..training.placement import executor_for
from .baselines import baseline_rows
from .chart import fan_chart
from .fans import Fan, largest, largest_fans
from .status import status_rows
from .validation import plausibility_sums

CHART = "chart.svg"
FORECAST_PARTS = "forecast-*.parquet"
MARGINS = "margins-{:05}.safetensors"
BASELINE_PARTS = "baselines-*.parquet"
STATUS_PARTS = "status-*.parquet"
CHARTED_LEVELS = (0.1, 0.5, 0.9)  # Charts need these, whatever the project publishes.

logger = logging.getLogger(__name__)


class Candidate(Output):
    """A forecast that has yet to be checked. The folder holds its parts and its chart."""

    name = "candidate"
    version = 4

    quantiles: tuple[float, ...]
    statuses: dict[str, int]  # This many series have each status.
    points: int  # The forecast should have this many rows.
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

    def margins(self, chunk: int) -> Margins:
        return Margins.load(self.folder / MARGINS.format(chunk))

    def as_published(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Drop the quantiles that the project has not asked for."""
        return rows.drop(quantile_name(level) for level in self.levels if level not in self.quantiles)


def build_candidate(run: Run, folder: Path, panel: CleanPanel, screening: Screening, ensemble: Ensemble) -> Candidate:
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
        except CrashError:
            if not (crashed := crashing_members(run, predictor, panel.chunk_files(screening.kept))):
                raise
            failed |= crashed
    points, sums, fans = zip(*parts, strict=True)
    (folder / CHART).write_text(fan_chart(largest(chain(*fans)), panel.calendar, panel.cutoff), "utf-8")
    statuses = scan_parts(folder, STATUS_PARTS).group_by("status").len().sort("status").collect()
    return Candidate(
        quantiles=run.project.quantiles,
        statuses=dict(statuses.iter_rows()),
        points=sum(points),
        failed=failed,
        plausibility=np.sum(sums, axis=0).tolist(),
    )


def _forecast_chunk(
    predictor: Predictor, panel: CleanPanel, levels: list[float], folder: Path, file: CleanFile
) -> tuple[int, Floats, list[Fan]]:
    def write(rows: pl.DataFrame, parts: str) -> None:
        rows.write_parquet(folder / parts.replace("*", file.name))

    chunk = file.load()
    origin, steps = chunk.origin(), range(chunk.layout.horizon)
    prediction = predictor(origin, file.index)
    published, present = chunk.published_steps(prediction), chunk.forecast_steps(prediction)
    Margins.of(prediction, present, origin.history.target).save(folder / MARGINS.format(file.index))
    keys = chunk.keys.select(scoring_key(panel.ids))
    write(baseline_rows(keys, origin, prediction, published, panel.cutoff), BASELINE_PARTS)
    write(status_rows(chunk, prediction, predictor.label), STATUS_PARTS)

    rows = forecast_rows(chunk.keys, prediction, panel.calendar, panel.cutoff, steps, levels)
    write(rows.filter(published.ravel()), FORECAST_PARTS)
    return int(published.sum()), plausibility_sums(origin, prediction), largest_fans(chunk, prediction)
