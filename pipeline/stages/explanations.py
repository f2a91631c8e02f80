"""What each covariate does. One method serves every model: forecast again with the covariate at its usual value."""

import logging
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

from ..core.forecast_rows import step_rows
from ..core.history import Covariate, Floats, Future, History, mean_of_present
from ..evaluation.metrics import error_sums, metrics, naive_error
from ..evaluation.splits import Window
from ..store.cache import Output, Stage
from ..store.records import add_to_publication, scan_parts
from ..store.run import Plan, Run
from .backtest.stage import BACKTEST
from .candidate.stage import CANDIDATE, published_predictor
from .ensemble.predictor import Ensemble, Predictor, member_folder
from .panel.assembly import VARIABLE
from .panel.chunk import Chunk, ChunkFile
from .panel.stage import PANEL, chunk_files
from .screening.stage import SCREENING
from .training.placement import executor_for
from .training.stage import MODELS, WEIGHTS

MOST_SERIES, MOST_FORECASTS = 300, 600  # on which importance is measured
EFFECT_PARTS = "effects-*.parquet"
IMPORTANCE = {
    "covariate": pl.String,
    "role": pl.String,
    "improvement": pl.Float64,
    "loss_with": pl.Float64,
    "loss_without": pl.Float64,
}
logger = logging.getLogger(__name__)


class Explanations(BaseModel):
    importance: list[tuple[str, str, float, float, float]]

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self.importance, IMPORTANCE, orient="row").sort("improvement", descending=True)


EXPLANATIONS = Stage("explanations", 1, Explanations)


def explain(run: Run) -> Output[Explanations]:
    def write(folder: Path) -> Explanations:
        files, predictor = chunk_files(PANEL.output(run), SCREENING.output(run).summary.kept), published_predictor(run)
        if files[0].layout.keeping(files[0].kept or ()).known:
            logger.info("Working out what each known covariate does to each forecast")
            list(executor_for(run, predictor.types).map(partial(_write_effects, predictor, run.plan, folder), files))
        return Explanations(importance=_importance(run))

    output = EXPLANATIONS.build(run, CANDIDATE.output(run).fingerprint, write)
    add_to_publication(run, "covariate_importance", output.summary.table().lazy())
    if any(output.folder.glob(EFFECT_PARTS)):
        add_to_publication(run, "covariate_effects", scan_parts(output.folder, EFFECT_PARTS))
    return output


def verdicts(run: Run) -> pl.DataFrame:
    """Each covariate's importance, where it has been measured, beside what screening said of it."""
    measured = EXPLANATIONS.output(run).summary if EXPLANATIONS.is_built(run) else Explanations(importance=[])
    decisions = SCREENING.output(run).summary.table().select("covariate", "kept", "reason")
    rows = measured.table().join(decisions, on="covariate", how="full", coalesce=True, maintain_order="left_right")
    static = pl.col("kept").fill_null(True), pl.col("reason").fill_null("Static covariates are not screened.")
    return rows.select("covariate", "improvement", *static)


def usual_values(values: Floats, covariate: Covariate) -> Floats:
    """For each row: the commonest category, the commoner state of a flag, or the mean of a number."""
    if covariate.categories:
        counts = np.stack([(values == code).sum(axis=1) for code in range(len(covariate.categories))], axis=1)
        return np.where(counts.any(axis=1), counts.argmax(axis=1), np.nan)
    mean = mean_of_present(values)
    return mean.round() if (np.isin(values, (0, 1)) | np.isnan(values)).all() else mean


def without(name: str | None, history: History, future: Future) -> tuple[History, Future]:
    """A known covariate is usual through the horizon, a past one through the history, and a static one unknown."""
    layout, known, past, static = history.layout, future.known.copy(), history.past.copy(), history.static.copy()
    for covariates, seen, changed in ((layout.known, history.known, known), (layout.past, history.past, past)):
        for index in (index for index, covariate in enumerate(covariates) if covariate.name == name):
            changed[..., index] = usual_values(seen[..., index], covariates[index])[:, None]
    static[:, [covariate.name == name for covariate in layout.static]] = np.nan
    return replace(history, past=past, static=static), replace(future, known=known)


def _write_effects(predictor: Predictor, plan: Plan, folder: Path, file: ChunkFile) -> None:
    chunk, parts = file.load(), []
    history, future, steps = chunk.history(), chunk.future(), range(chunk.layout.gap, chunk.layout.horizon)
    baseline, rows = (
        predictor(history, future, file.index).mean,
        step_rows(chunk.keys, plan.calendar, plan.cutoff, steps),
    )
    for covariate in chunk.layout.known:
        effect = baseline - predictor(*without(covariate.name, history, future), file.index).mean
        parts.append(rows.with_columns(covariate=pl.lit(covariate.name), effect=effect[:, steps].ravel().astype(float)))
    pl.concat(parts).drop_nans("effect").write_parquet(folder / f"effects-{file.name}.parquet")


def _importance(run: Run) -> list[tuple[str, str, float, float, float]]:
    """By the ensemble's members as they were before the backtest, on its newest windows."""
    panel, kept = PANEL.output(run), SCREENING.output(run).summary.kept
    layout = panel.summary.layout.keeping(kept)
    roles = {c.name: role for role in ("known", "past", "static") for c in getattr(layout, role) if c.name != VARIABLE}
    windows = panel.summary.windows[-max(MOST_FORECASTS // min(panel.summary.series, MOST_SERIES), 1) :][-8:]
    if not (roles and windows):
        return []
    logger.info("Measuring how much each covariate improves the backtest")
    ensemble, weights = Ensemble(blend=BACKTEST.output(run).summary.blend), MODELS.output(run).summary.done
    with run.store.scratch() as folder:
        for name in ensemble.members:
            shutil.copytree(WEIGHTS.open(run.store, weights[name]).folder, member_folder(folder, name))
        predictor = Predictor(ensemble, folder, run.project)
        measure = partial(_loss, predictor, chunk_files(panel, kept, MOST_SERIES), windows)
        loss, *others = executor_for(run, predictor.types).map(measure, [None, *roles])
    pairs = zip(roles.items(), others, strict=True)
    return [(name, role, 1 - loss / other if other else 0.0, loss, other) for (name, role), other in pairs]


def _loss(predictor: Predictor, files: list[ChunkFile], windows: tuple[Window, ...], name: str | None) -> float:
    chunk, sums = Chunk.concatenate([file.load() for file in files]), []
    for window in windows:
        history = chunk.history(window.back)
        prediction = predictor(*without(name, history, chunk.future(window.back)), 0)
        sums.append(error_sums(chunk.actuals(window.back, window.steps), prediction, naive_error(history)))
    return pl.concat(sums).filter(pl.col("points") > 0).select(metrics())["sql"].item() or 0.0
