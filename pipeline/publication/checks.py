"""What a candidate must satisfy before it is published."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from nightcast.pipeline.errors import counted
from nightcast.pipeline.prediction import Status, quantile_name


def find_problems(
    forecast: pl.LazyFrame, status: pl.LazyFrame, rows: int, horizon: int, levels: Sequence[float]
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
        f"it has {counted(written, 'row')} instead of {series * horizon:,}": written != series * horizon,
        "no series has a forecast": not series,
        f"{counted(not_finite, 'row')} with a value that is not finite": not_finite,
        f"{counted(unordered, 'row')} with quantiles out of order": unordered,
    }
    return [problem for problem, found in problems.items() if found]
