"""The `series_status` view: how each series was forecast, or why it was not."""

import numpy as np
import polars as pl

from ...core.errors import counted
from ...core.history import Covariate
from ...core.prediction import Prediction, Status
from ..cleaning.chunk import CleanChunk

EXPLANATIONS = {
    Status.FORECAST: "Forecast from its history.",
    Status.SHORT_HISTORY: "Forecast from a very short history.",
    Status.CONSTANT: "Its history is one constant value, which is carried forward.",
    Status.FALLBACK: "The model failed on it, so seasonal naive was used.",
    Status.COLD_START: "It has no history, so it was forecast from its covariates and from similar series.",
    Status.NOT_FORECAST: "It has no history, and the chosen models need some.",
}
ENDED = "It has ended, so it adds nothing to any total. The view `cleaned_periods` says since when."


def status_rows(chunk: CleanChunk, prediction: Prediction, model: str) -> pl.DataFrame:
    codes, has_ended = pl.Series(prediction.status), pl.Series(chunk.has_ended)
    names = {int(status): status.name.lower() for status in Status}
    details = {int(status): text for status, text in EXPLANATIONS.items()}
    return chunk.keys.with_columns(
        status=pl.when(has_ended).then(pl.lit("ended")).otherwise(codes.replace_strict(names)),
        model=pl.when(codes != Status.NOT_FORECAST).then(pl.lit(model)),
        detail=pl.when(has_ended).then(pl.lit(ENDED)).otherwise(codes.replace_strict(details)),
        observations=chunk.given.sum(axis=1),
        filled=_filled(chunk),
    )


def _filled(chunk: CleanChunk) -> pl.Series:
    """Say which covariates had gaps in the horizon or beside a target, and what stood in."""
    layout, observed = chunk.layout, ~np.isnan(chunk.target)[..., None]
    gaps = [
        (layout.known, np.isnan(chunk.horizon_known()), "future", "its usual value for the point of the season"),
        (layout.known, np.isnan(chunk.known[:, : observed.shape[1]]) & observed, "past", "its mean"),
        (layout.past, np.isnan(chunk.past) & observed, "past", "its mean"),
    ]
    targets = pl.Series(chunk.filled.sum(axis=1))
    texts = {count: f"target: {counted(count, 'period')} filled" for count in targets.unique() if count}
    notes = [targets.replace_strict(texts, default=None, return_dtype=pl.String)]
    for covariates, missing, when, default in gaps:
        for covariate, counts in zip(covariates, missing.sum(axis=1).T, strict=True):
            what = f"filled with {_fill(covariate, default)}"
            distinct = np.unique(counts[counts > 0]).tolist()
            texts = {count: f"{covariate.name}: {counted(count, f'{when} period')} {what}" for count in distinct}
            notes.append(pl.Series(counts).replace_strict(texts, default=None, return_dtype=pl.String))
    return pl.select(pl.concat_str(notes, separator="; ", ignore_nulls=True).replace("", None)).to_series()


def _fill(covariate: Covariate, default: str) -> str:
    if covariate.fill is None:
        return default
    return covariate.categories[int(covariate.fill)] if covariate.categories else f"{covariate.fill:g}"
