"""The backtest stage, in which each fitted model forecasts each window from what was known before it."""

import logging
from functools import partial
from pathlib import Path

from ...config.project import Project
from ...core.errors import counted
from ...core.fingerprint import derive_seed
from ...core.prediction import Status
from ...models.registry import load_model
from ...store.cache import Output, cached
from ...store.run import Run
from ..cleaning.chunk import CleanFile
from ..cleaning.output import CleanPanel
from ..screening.stage import Screening
from ..training.fitting import Weights
from ..training.outcomes import Outcomes
from ..training.placement import executor_for
from ..training.stage import Training
from .scorer import Scorer, save_predictions

logger = logging.getLogger(__name__)


class Scores(Output):
    """One model's backtest. The folder holds its predictions, rows and sums for each chunk."""

    name = "scores"
    version = 2


class Backtest(Outcomes):
    """The scores of each model."""

    name = "backtest"
    version = 2

    def scores(self, model: str) -> Scores:
        return self.other(Scores, self.done[model])


def run_backtest(run: Run, panel: CleanPanel, screening: Screening, training: Training) -> Backtest:
    project, backtest = run.project, Backtest(failed=dict(training.failed))
    files = panel.chunk_files(screening.kept, most=project.sampled_series)
    for name, weights in training.done.items():
        scorer = Scorer.of(name, panel, project.quantiles)
        inputs = panel.digest, screening.kept, project.sampled_series, project.seed, scorer, weights
        with backtest.attempt(name, project):
            write = partial(_score, run, scorer, training.weights(name), files)
            backtest.done[name] = cached(run.store, Scores, inputs, write).key
    backtest.require_any(project)
    return backtest


def _score(run: Run, scorer: Scorer, weights: Weights, files: list[CleanFile], folder: Path) -> Scores:
    if scorer.windows:
        logger.info("Backtesting %s on %s", scorer.model, counted(len(scorer.windows), "window"))
        task = partial(_score_chunk, run.project, scorer, weights.folder, folder)
        list(executor_for(run, [weights.spec.type]).map(task, files))
    return Scores()


def _score_chunk(project: Project, scorer: Scorer, saved: Path, folder: Path, file: CleanFile) -> None:
    chunk, model, predictions = file.load(), load_model(saved, project.device, project.folder), []
    for window in scorer.windows:
        seed = derive_seed(project.seed, scorer.model, file.index, window)
        prediction = chunk.origin(window.back).forecast(model, seed)
        predictions.append(prediction)
    if fallbacks := (predictions[-1].status == Status.FALLBACK).sum():
        logger.warning("%s fell back to seasonal naive on %s series", scorer.model, f"{fallbacks:,}")
    scorer.write(chunk, predictions, folder, file.name)
    save_predictions(predictions, folder, file.name)
