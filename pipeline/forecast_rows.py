"""A prediction as rows of a table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nightcast.pipeline.calendar import Calendar
from nightcast.pipeline.history import Floats
from nightcast.pipeline.prediction import Prediction, quantile_name


def step_rows(keys: pl.DataFrame, calendar: Calendar, cutoff: int, steps: int) -> pl.DataFrame:
    """One row for each key and step after the cutoff."""
    times = pl.DataFrame(
        [calendar.labels([cutoff] * steps).alias("cutoff"), calendar.labels(cutoff + 1 + np.arange(steps))]
    )
    return keys.join(times, how="cross", maintain_order="left_right")


def forecast_rows(
    keys: pl.DataFrame, prediction: Prediction, calendar: Calendar, cutoff: int, levels: Sequence[float]
) -> pl.DataFrame:
    quantiles = prediction.at(levels)
    columns = {quantile_name(level): quantiles[..., index].ravel() for index, level in enumerate(levels)}
    rows = step_rows(keys, calendar, cutoff, prediction.mean.shape[1])
    return rows.with_columns(mean=prediction.mean.ravel().astype(float), **columns)


def path_rows(keys: pl.DataFrame, paths: Floats, calendar: Calendar, cutoff: int) -> pl.DataFrame:
    numbers = pl.DataFrame({"path": np.arange(1, paths.shape[2] + 1, dtype=np.int32)})
    rows = step_rows(keys, calendar, cutoff, paths.shape[1]).join(numbers, how="cross", maintain_order="left_right")
    return rows.with_columns(value=paths.ravel().astype(float))
