"""Filling a series' gaps by its source's rules."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...config.source import FillRules
from ...core.history import Flags, Floats

STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.nanmean,
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
}


def has_begun(present: Flags) -> Flags:
    return np.logical_or.accumulate(present, axis=1)


def fill_by_rules(values: Floats, rules: FillRules, steps: int, early: int) -> Floats:
    """`values` is series by steps, of which `steps` lie up to the cutoff and `early` before the backtest."""
    present = ~np.isnan(values)
    begun, goes_on = has_begun(present), has_begun(present[:, ::-1])[:, ::-1]
    is_future = np.arange(values.shape[1]) >= steps
    parts = [(rules.middle, goes_on & ~is_future), (rules.back, ~goes_on & ~is_future), (rules.future, is_future)]
    filled = values
    for rule, part in parts:
        filled = np.where(begun & ~present & part, stand_in(rule, values, early), filled)
    return filled.astype(values.dtype)


def stand_in(rule: float | str, values: Floats, early: int) -> Floats:
    """A statistic sees nothing of the backtest, unless the series has no earlier value."""
    if not isinstance(rule, str) or rule == "unknown":
        return np.full((len(values), 1), np.nan if rule == "unknown" else rule, values.dtype)
    with warnings.catch_warnings(action="ignore"):  # NumPy warns of series that have no values.
        before, overall = (STATISTICS[rule](part, axis=1, keepdims=True) for part in (values[:, :early], values))
    return np.where(np.isnan(before), overall, before)
