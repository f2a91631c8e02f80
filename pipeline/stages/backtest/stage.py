"""The backtest stage: each fitted model, and then their blend, forecasts each window from what was known before it."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from ...core.errors import counted
from ...core.fingerprint import derive_seed
from ...core.prediction import Status
from ...evaluation.blend import Blend
from ...evaluation.fitting import fit_blend
from ...evaluation.metrics import metric_table
from ...models.postprocessing import postprocess
from ...models.registry import load_model
from ...store.cache import Output, Stage
from ...store.records import add_record, scan_parts
from ...store.run import Run
from ..panel.chunk import ChunkFile
from ..panel.labels import key_columns
from ..panel.stage import PANEL, chunk_files
from ..screening.stage import SCREENING
from ..training.outcomes import Outcomes
from ..training.placement import executor_for
from ..training.selection import BLEND, publishable
from ..training.stage import MODELS, WEIGHTS
from .blending import BlendBacktest, cross_fit, sample_predictions
from .scorer import Scorer, save_predictions

logger = logging.getLogger(__name__)


class Scores(BaseModel):
    """One model's backtest. Its folder holds `rows-*` and `sums-*` for each chunk."""

    model: str


class Backtest(Outcomes):
    blend: Blend  # fitted on all windows
    tested_as: str  # the name under which the scores hold what is to be published


SCORES = Stage("scores", 1, Scores)
BACKTEST = Stage("backtest", 1, Backtest)


def run_backtest(run: Run) -> Output[Backtest]:
    models = MODELS.output(run).summary
    outcomes = Outcomes(failed=models.failed)
    for name, weights in models.done.items():
        with outcomes.attempt(name, run.project):
            outcomes.done[name] = _backtest_model(run, name, weights).fingerprint
    outcomes.require_any(run.project)
    members = {name: key for name, key in outcomes.done.items() if publishable(run.project, name)}

    def write(folder: Path) -> Backtest:
        blend = _backtest_blend(run, members, folder)
        tested_as = BLEND if any(folder.glob("sums-*")) else next(iter(members))
        return Backtest(blend=blend, tested_as=tested_as, **outcomes.model_dump())

    backtest = BACKTEST.build(run, (outcomes, members, run.project.calibrates), write)
    if PANEL.output(run).summary.windows:
        add_record(run, "backtest_forecasts", scan_scores(run, "rows"))
        add_record(run, "backtest_metrics", metric_table(scan_scores(run, "sums")))
    return backtest


def scan_scores(run: Run, kind: str) -> pl.LazyFrame:
    backtest, pattern = BACKTEST.output(run), f"{kind}-*.parquet"
    folders = [*(SCORES.open(run.store, key).folder for key in backtest.summary.done.values()), backtest.folder]
    return pl.concat(scan_parts(folder, pattern) for folder in folders if any(folder.glob(pattern)))


def tested_points(run: Run, *others: str) -> pl.LazyFrame:
    """The backtest's rows that have an actual, with their `scale`: for what is published, and any other models."""
    keys, models = (
        [*key_columns(run.project), "model", "backtest_window"],
        [BACKTEST.output(run).summary.tested_as, *others],
    )
    points = scan_scores(run, "rows").filter(pl.col("model").is_in(models), pl.col("actual").is_not_null())
    return points.join(scan_scores(run, "sums").select(*keys, "scale"), on=keys, maintain_order="left")


def _sample(run: Run, kept: tuple[str, ...]) -> list[ChunkFile]:
    return chunk_files(PANEL.output(run), kept, most=run.project.sampled_series)


def _backtest_model(run: Run, name: str, weights: str) -> Output[Scores]:
    scorer, files = Scorer.of(run, name), _sample(run, SCREENING.output(run).summary.kept)

    def write(folder: Path) -> Scores:
        if scorer.windows:
            logger.info("Backtesting %s on %s", name, counted(len(scorer.windows), "window"))
            fitted = WEIGHTS.open(run.store, weights)
            task = partial(_backtest_chunk, scorer, fitted.folder, run.project.device, run.project.seed, folder)
            list(executor_for(run, [fitted.summary.spec.type]).map(task, files))
        return Scores(model=name)

    return SCORES.build(run, (run.plan.fingerprint, name, weights), write, slot=name)


def _backtest_chunk(scorer: Scorer, saved: Path, device: str, seed: int, folder: Path, file: ChunkFile) -> None:
    chunk, model, predictions = file.load(), load_model(saved, device), []
    for window in scorer.windows:
        history, future = chunk.history(window.back), chunk.future(window.back)
        prediction = model.predict(history, future, derive_seed(seed, scorer.model, file.index, window))
        predictions.append(replace(postprocess(prediction, history), paths=None))
    if fallbacks := (predictions[-1].status == Status.FALLBACK).sum():
        logger.warning("%s fell back to seasonal naive on %s series", scorer.model, f"{fallbacks:,}")
    scorer.write(chunk, predictions, folder, file.name)
    save_predictions(predictions, folder, file.name)


def _backtest_blend(run: Run, members: dict[str, str], folder: Path) -> Blend:
    scorer, files = Scorer.of(run, BLEND), _sample(run, kept=())
    names, calibrate = list(members), run.project.calibrates
    if not scorer.windows or (len(names) == 1 and not calibrate):
        return Blend.equal(names)
    folders = {name: SCORES.open(run.store, key).folder for name, key in members.items()}
    evidence = sample_predictions(files, folders, scorer.windows)
    blends = cross_fit(names, evidence, scorer.windows, calibrate)
    list(run.executor.map(BlendBacktest(scorer, folders, blends, folder), files))
    return fit_blend(names, evidence, calibrate)
