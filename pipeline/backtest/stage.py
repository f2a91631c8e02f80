"""The backtest stage: each fitted model forecasts each window from what was known before it."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

from nightcast.pipeline.backtest.metrics import error_sums, metric_table, naive_error
from nightcast.pipeline.backtest.schedule import Window
from nightcast.pipeline.calendar import Calendar
from nightcast.pipeline.errors import counted
from nightcast.pipeline.fingerprint import derive_seed
from nightcast.pipeline.forecast_rows import forecast_rows
from nightcast.pipeline.models.registry import load_model
from nightcast.pipeline.models.safeguards import safeguarded
from nightcast.pipeline.models.stage import MODELS, WEIGHTS, Outcomes
from nightcast.pipeline.panel.chunk import Chunk, ChunkFile
from nightcast.pipeline.panel.stage import PANEL, chunk_files
from nightcast.pipeline.prediction import DECILES, Prediction
from nightcast.pipeline.run import Run
from nightcast.pipeline.screening.stage import SCREENING
from nightcast.pipeline.store.cache import Output, Stage
from nightcast.pipeline.store.records import add_record, scan_parts

logger = logging.getLogger(__name__)


class Scores(BaseModel):
    """One model's backtest. Its folder holds `rows-*` and `sums-*` for each window and chunk."""

    model: str


SCORES = Stage("scores", 1, Scores)
BACKTEST = Stage("backtest", 1, Outcomes)


@dataclass(frozen=True)
class Scorer:
    model: str
    windows: tuple[Window, ...]
    calendar: Calendar
    cutoff: int
    levels: tuple[float, ...]

    @classmethod
    def of(cls, run: Run, model: str) -> "Scorer":
        levels = tuple(sorted({*DECILES, *run.project.quantiles}))
        return cls(model, PANEL.output(run).summary.windows, run.plan.calendar, run.plan.cutoff, levels)

    def write(self, chunk: Chunk, predictions: list[Prediction], folder: Path, name: str) -> None:
        """Series with no history at a window's origin are left out, so all models face the same points."""
        rows, sums = [], []
        for number, (window, prediction) in enumerate(zip(self.windows, predictions, strict=True), 1):
            history, origin = chunk.history(window.back), self.cutoff - window.back
            actual = np.where(
                history.observed.any(axis=1, keepdims=True), chunk.actuals(window.back, window.steps), np.nan
            )
            keys = chunk.keys.with_columns(model=pl.lit(self.model), backtest_window=number)
            forecasts = forecast_rows(keys, prediction.first(window.steps), self.calendar, origin, self.levels)
            forecasts = forecasts.with_columns(actual=pl.Series(actual.ravel(), dtype=pl.Float64).fill_nan(None))
            rows.append(forecasts.filter(np.repeat(history.observed.any(axis=1), window.steps)))
            errors = keys.hstack(error_sums(actual, prediction, naive_error(history)))
            sums.append(
                errors.with_columns(cutoff=self.calendar.labels([origin] * len(keys))).filter(pl.col("points") > 0)
            )
        pl.concat(rows).write_parquet(folder / f"rows-{name}.parquet")
        pl.concat(sums).write_parquet(folder / f"sums-{name}.parquet")


def run_backtest(run: Run) -> Output[Outcomes]:
    models = MODELS.output(run).summary
    outcomes = Outcomes(failed=models.failed)
    for name, weights in models.done.items():
        with outcomes.attempt(name):
            outcomes.done[name] = _backtest_model(run, name, weights).fingerprint
    outcomes.require_any(run)
    backtest = BACKTEST.build(run, outcomes, lambda _: outcomes)
    if PANEL.output(run).summary.windows:
        add_record(run, "backtest_forecasts", scan_scores(run, "rows"))
        add_record(run, "backtest_metrics", metric_table(scan_scores(run, "sums")))
    return backtest


def scan_scores(run: Run, kind: str) -> pl.LazyFrame:
    folders = (SCORES.open(run.store, key).folder for key in BACKTEST.output(run).summary.done.values())
    return pl.concat(scan_parts(folder, f"{kind}-*.parquet") for folder in folders)


def _backtest_model(run: Run, name: str, weights: str) -> Output[Scores]:
    scorer, files = Scorer.of(run, name), chunk_files(PANEL.output(run), SCREENING.output(run).summary.kept)

    def write(folder: Path) -> Scores:
        if scorer.windows:
            logger.info("Backtesting %s on %s", name, counted(len(scorer.windows), "window"))
            saved = WEIGHTS.open(run.store, weights).folder
            task = partial(_backtest_chunk, scorer, saved, run.project.device, run.project.seed, folder)
            list(run.executor.map(task, files))
        return Scores(model=name)

    return SCORES.build(run, (name, weights, scorer.levels), write, slot=name)


def _backtest_chunk(scorer: Scorer, saved: Path, device: str, seed: int, folder: Path, file: ChunkFile) -> None:
    chunk, model, predictions = file.load(), load_model(saved, device), []
    for window in scorer.windows:
        history = chunk.history(window.back)
        prediction = model.predict(
            history, chunk.future(window.back), derive_seed(seed, scorer.model, file.index, window)
        )
        predictions.append(safeguarded(prediction, history))
    scorer.write(chunk, predictions, folder, file.name)
