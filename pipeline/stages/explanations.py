"""What each covariate does. One method serves every model: forecast again with the covariate at its usual value."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field

from ..core.forecast_rows import step_rows
from ..core.history import Covariate, Floats, mean_of_present
from ..evaluation.metrics import error_sums, metrics, scoring_scale
from ..evaluation.splits import Window
from ..store.cache import Output, scan_parts
from ..store.catalog import update_catalog
from ..store.records import add_records
from ..store.run import Run
from .cleaning.chunk import CleanChunk, CleanFile
from .cleaning.origin import Origin
from .cleaning.output import CleanPanel
from .ensemble.predictor import Predictor
from .panel.assembly import VARIABLE
from .publish.publication import Publication, PublishedRun
from .screening.stage import Screening
from .training.placement import executor_for

MOST_SERIES, MOST_FORECASTS = 300, 600  # Importance is measured on no more than these.
EFFECT_PARTS = "effects-*.parquet"
IMPORTANCE = {
    "covariate": pl.String,
    "role": pl.String,
    "improvement": pl.Float64,
    "loss_with": pl.Float64,
    "loss_without": pl.Float64,
}
logger = logging.getLogger(__name__)


class Explanations(Output):
    """The importance of each covariate. The folder holds the effects of the known ones."""

    name = "explanations"
    version = 2

    importance: list[tuple[str, str, float, float, float]] = Field(default_factory=list)

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self.importance, IMPORTANCE, orient="row").sort("improvement", descending=True)

    def verdicts(self, screening: Screening) -> pl.DataFrame:
        """Lay each covariate's importance, where it has been measured, beside what screening said of it."""
        decisions = screening.table().select("covariate", "kept", "reason")
        rows = self.table().join(decisions, on="covariate", how="full", coalesce=True, maintain_order="left_right")
        static = pl.col("kept").fill_null(True), pl.col("reason").fill_null("Static covariates are not screened.")
        return rows.select("covariate", "improvement", *static)


def explain(run: Run, folder: Path, publication: Publication) -> Explanations:
    """Explain a publication, and add the result to its views."""
    published, views = PublishedRun.open(run, publication), {}
    panel, kept, predictor = published.panel, published.screening.kept, published.predictor
    if panel.layout.keeping(kept).known:
        logger.info("Working out what each known covariate does to each forecast")
        task = partial(_write_effects, predictor, panel, folder)
        list(executor_for(run, predictor.types).map(task, panel.chunk_files(kept)))
        views["covariate_effects"] = scan_parts(folder, EFFECT_PARTS)
    explanations = Explanations(importance=_importance(published))
    views["covariate_importance"] = explanations.table().lazy()
    add_records(run.store, publication.as_of, publication.kind, publication.number, publication.manifest, views)
    update_catalog(run.store, just_written=True)
    return explanations


def usual_values(values: Floats, covariate: Covariate) -> Floats:
    """Return for each row the commonest category, the commoner state of a flag, or the mean of a number."""
    if covariate.categories:
        counts = np.stack([(values == code).sum(axis=1) for code in range(len(covariate.categories))], axis=1)
        return np.where(counts.any(axis=1), counts.argmax(axis=1), np.nan)
    mean = mean_of_present(values)
    return mean.round() if (np.isin(values, (0, 1)) | np.isnan(values)).all() else mean


def without(name: str | None, origin: Origin) -> Origin:
    """Make a known covariate usual through the horizon, a past one through the history, or a static one unknown."""
    history, future = origin.history, origin.future
    layout, known, past, static = history.layout, future.known.copy(), history.past.copy(), history.static.copy()
    for covariates, seen, changed in ((layout.known, history.known, known), (layout.past, history.past, past)):
        for index in (index for index, covariate in enumerate(covariates) if covariate.name == name):
            changed[..., index] = usual_values(seen[..., index], covariates[index])[:, None]
    static[:, [covariate.name == name for covariate in layout.static]] = np.nan
    return replace(origin.with_known(known), history=replace(history, past=past, static=static))


def _write_effects(predictor: Predictor, panel: CleanPanel, folder: Path, file: CleanFile) -> None:
    chunk, parts = file.load(), []
    origin = chunk.origin()
    baseline = predictor(origin, file.index)
    published = chunk.published_steps(baseline).ravel()
    rows = step_rows(chunk.keys, panel.calendar, panel.cutoff, range(chunk.layout.horizon))
    for covariate in chunk.layout.known:
        effect = (baseline.mean - predictor(without(covariate.name, origin), file.index).mean).ravel().astype(float)
        parts.append(rows.with_columns(covariate=pl.lit(covariate.name), effect=effect).filter(published))
    pl.concat(parts).write_parquet(folder / f"effects-{file.name}.parquet")


def _importance(published: PublishedRun) -> list[tuple[str, str, float, float, float]]:
    """Measure it with the ensemble's members as they were before the backtest, on its newest windows."""
    run, panel, kept = published.run, published.panel, published.screening.kept
    layout = panel.layout.keeping(kept)
    roles = {c.name: role for role in ("known", "past", "static") for c in getattr(layout, role) if c.name != VARIABLE}
    windows = panel.windows[-max(MOST_FORECASTS // min(panel.series, MOST_SERIES), 1) :][-8:]
    if not (roles and windows):
        return []
    logger.info("Measuring how much each covariate improves the backtest")
    blend = published.blending.blend
    folders = {name: published.training.weights(name).folder for name in blend.weights}
    predictor = Predictor(blend, folders, published.ensemble.seed, run.project)
    measure = partial(_loss, predictor, panel.chunk_files(kept, MOST_SERIES), windows)
    loss, *others = executor_for(run, predictor.types).map(measure, [None, *roles])
    pairs = zip(roles.items(), others, strict=True)
    return [(name, role, 1 - loss / other if other else 0.0, loss, other) for (name, role), other in pairs]


def _loss(predictor: Predictor, files: list[CleanFile], windows: tuple[Window, ...], name: str | None) -> float:
    chunk, sums = CleanChunk.concatenate([file.load() for file in files]), []
    for window in windows:
        origin, actual = chunk.origin(window.back), chunk.actuals(window.back, window.steps)
        sums.append(error_sums(actual, predictor(without(name, origin), 0), scoring_scale(origin.history, actual)))
    return pl.concat(sums).filter(pl.col("points") > 0).select(metrics())["sql"].item() or 0.0
