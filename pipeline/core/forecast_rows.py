"""Turn a prediction into the rows of a table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from .calendar import Calendar
from .history import Floats
from .prediction import Prediction, quantile_name


def step_rows(keys: pl.DataFrame, calendar: Calendar, cutoff: int, steps: range) -> pl.DataFrame:
    """Return one row for each key and step. Step 0 is the period after the cutoff."""
    times = [calendar.labels([cutoff] * len(steps)).alias("cutoff"), calendar.labels(cutoff + 1 + np.array(steps))]
    return keys.join(pl.DataFrame(times), how="cross", maintain_order="left_right")


def forecast_rows(
    keys: pl.DataFrame, prediction: Prediction, calendar: Calendar, cutoff: int, steps: range, levels: Sequence[float]
) -> pl.DataFrame:
    quantiles = prediction.at(levels)[:, steps]
    columns = {quantile_name(level): quantiles[..., index].ravel() for index, level in enumerate(levels)}
    mean = prediction.mean[:, steps].ravel().astype(float)
    return step_rows(keys, calendar, cutoff, steps).with_columns(mean=mean, **columns)


def path_rows(keys: pl.DataFrame, paths: Floats, calendar: Calendar, cutoff: int, steps: range) -> pl.DataFrame:
    numbers = pl.DataFrame({"path": np.arange(1, paths.shape[2] + 1, dtype=np.int32)})
    rows = step_rows(keys, calendar, cutoff, steps).join(numbers, how="cross", maintain_order="left_right")
    return rows.with_columns(value=paths[:, steps].ravel().astype(float))
