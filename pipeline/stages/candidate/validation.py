"""What a candidate must satisfy before it is published."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from ...core.errors import counted
from ...core.history import Floats, mean_of_present
from ...core.prediction import Prediction, Status, quantile_name
from ..cleaning.origin import Origin

FEWEST_VALUES = 12
TOO_HIGH, TOO_LOW = 5, 0.05  # These are multiples of the highest value, and of the lowest mean over a horizon.
INTERMITTENT = 0.3  # With this share of zeros, a forecast of none is plausible.
MOST_IMPLAUSIBLE = 0.25  # This is a share of the series.


def find_problems(
    forecast: pl.LazyFrame, status: pl.LazyFrame, rows: int, points: int, levels: Sequence[float]
) -> list[str]:
    """Check the stored tables themselves: complete, finite and ordered."""
    quantiles = [pl.col(quantile_name(level)) for level in levels]
    crossed = pl.any_horizontal(False, *(low > high for low, high in pairwise(quantiles)))
    finite = pl.all_horizontal(value.is_finite().fill_null(False) for value in (pl.col("mean"), *quantiles))
    written, not_finite, unordered = forecast.select(pl.len(), a=(~finite).sum(), b=crossed.sum()).collect().row(0)
    is_forecast = pl.col("status") != Status.NOT_FORECAST.name.lower()
    accounted_for, series = status.select(pl.len(), is_forecast.sum()).collect().row(0)
    problems = {
        f"it accounts for {accounted_for:,} of {rows:,} series": accounted_for != rows,
        f"it has {counted(written, 'row')} instead of {points:,}": written != points,
        "no series has a forecast": not series,
        f"{counted(not_finite, 'row')} with a value that is not finite": not_finite,
        f"{counted(unordered, 'row')} with quantiles out of order": unordered,
    }
    return [problem for problem, found in problems.items() if found]


def plausibility_sums(origin: Origin, prediction: Prediction) -> Floats:
    """Count the series that can be judged, are too high and are too low, and add up forecasts and highest values."""
    history = origin.history
    sizes, horizon = np.abs(history.target), history.layout.horizon
    is_ordinary = origin.factors[:, -horizon:] == 1  # A closure or an event is meant to be out of the ordinary.
    forecast = mean_of_present(np.where(is_ordinary, np.abs(prediction.mean), np.nan))
    highest = np.fmax.reduce(sizes, axis=1)
    blocks = np.array_split(sizes, range(sizes.shape[1] % horizon or horizon, sizes.shape[1], horizon), axis=1)
    lowest = np.fmin.reduce([mean_of_present(block) for block in blocks[-1000:]])
    lowest[(sizes == 0).sum(axis=1) > INTERMITTENT * history.counts] = 0
    judged = (history.counts >= FEWEST_VALUES) & (highest > 0) & np.isfinite(forecast)
    terms = [judged, forecast > TOO_HIGH * highest, forecast < TOO_LOW * lowest, forecast, highest]
    return np.array([term[judged].sum() for term in terms])


def implausibilities(sums: Sequence[float]) -> Iterator[str]:
    series, high, low, forecast, highest = sums
    if high > MOST_IMPLAUSIBLE * series or forecast > TOO_HIGH * highest:
        yield f"The forecast is over {TOO_HIGH} times the highest value so far in {high:,.0f} of {series:,.0f} series."
    if low > MOST_IMPLAUSIBLE * series:
        yield f"The forecast is under {TOO_LOW:.0%} of the lowest level so far in {low:,.0f} of {series:,.0f} series."
