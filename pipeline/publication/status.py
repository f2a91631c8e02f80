"""The `series_status` view: how each series was forecast, or why it was not."""

import numpy as np
import polars as pl

from nightcast.pipeline.errors import counted
from nightcast.pipeline.history import Covariate
from nightcast.pipeline.panel.chunk import Chunk
from nightcast.pipeline.prediction import Prediction, Status

EXPLANATIONS = {
    Status.FORECAST: "Forecast from its history.",
    Status.SHORT_HISTORY: "Forecast from a very short history.",
    Status.CONSTANT: "Its history is one constant value, which is carried forward.",
    Status.FALLBACK: "The model failed on it, so seasonal naive was used.",
    Status.COLD_START: "It has no history, so it was forecast from its covariates and from similar series.",
    Status.NOT_FORECAST: "It has no history, and the chosen models need some.",
}


def status_rows(chunk: Chunk, prediction: Prediction, model: str) -> pl.DataFrame:
    observed, codes = ~np.isnan(chunk.target), pl.Series(prediction.status)
    return chunk.keys.with_columns(
        status=codes.replace_strict({int(status): status.name.lower() for status in Status}),
        model=pl.when(codes != Status.NOT_FORECAST).then(pl.lit(model)),
        detail=codes.replace_strict({int(status): text for status, text in EXPLANATIONS.items()}),
        observations=observed.sum(axis=1),
        filled=_filled(chunk),
    )


def _filled(chunk: Chunk) -> pl.Series:
    """Which covariates had gaps in the horizon or beside a target, and what stood in."""
    layout, observed = chunk.layout, ~np.isnan(chunk.target)[..., None]
    gaps = [
        (layout.known, np.isnan(chunk.horizon_known()), "future", "its usual value for the point of the season"),
        (layout.known, np.isnan(chunk.known[:, : observed.shape[1]]) & observed, "past", "its mean"),
        (layout.past, np.isnan(chunk.past) & observed, "past", "its mean"),
    ]
    notes = [pl.Series([None] * len(chunk.keys), dtype=pl.String)]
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
