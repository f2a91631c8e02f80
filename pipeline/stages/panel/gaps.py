"""Filling a series' gaps by its source's rules."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...config.source import FillRules
from ...core.history import Flags, Floats

CELLS_AT_ONCE = 4_000_000
STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.nanmean,
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
}


def has_begun(present: Flags) -> Flags:
    return np.logical_or.accumulate(present, axis=1)


def fill_by_rules(values: Floats, rules: FillRules, steps: int, early: int, window: int | None) -> Floats:
    """`values` is series by steps, of which `steps` lie up to the cutoff and `early` before the backtest."""
    present = ~np.isnan(values)
    begun, goes_on = has_begun(present), has_begun(present[:, ::-1])[:, ::-1]
    is_future = np.arange(values.shape[1]) >= steps
    parts = [(rules.middle, goes_on & ~is_future), (rules.back, ~goes_on & ~is_future), (rules.future, is_future)]
    filled = values.copy()
    for rule, part in parts:
        gaps = begun & ~present & part
        if window and rule in STATISTICS and gaps.any():
            filled[gaps] = _of_recent_values(STATISTICS[str(rule)], values, gaps, window)
        else:
            filled = np.where(gaps, _stand_in(rule, values, early), filled)
    return filled.astype(values.dtype)


def fill_horizon(before: Floats, horizon: Floats, rules: FillRules, early: int, window: int | None) -> Floats:
    """Fill the horizon of a backtest window, whose series had the values `before` it."""
    if not window:
        return np.where(np.isnan(horizon), _stand_in(rules.future, before, early), horizon)
    steps = before.shape[1]
    return fill_by_rules(np.hstack([before, horizon]), FillRules(future=rules.future), steps, early, window)[:, steps:]


def _of_recent_values(statistic: Callable[..., Any], values: Floats, gaps: Flags, window: int) -> Floats:
    """Return, for each marked cell, the statistic of its series' last `window` values before it."""
    present = ~np.isnan(values)
    packed = np.take_along_axis(values, np.argsort(~present, axis=1, kind="stable"), axis=1)
    # The window at n holds a series' values up to, but not including, its nth.
    windows = sliding_window_view(np.pad(packed, ((0, 0), (window, 0)), constant_values=np.nan), window, axis=1)
    rows, counts = np.nonzero(gaps)[0], present.cumsum(axis=1)[gaps]
    cuts = np.arange(0, len(rows), CELLS_AT_ONCE // window)[1:]
    batches = zip(np.split(rows, cuts), np.split(counts, cuts), strict=True)
    return np.concatenate([statistic(windows[batch], axis=1) for batch in batches])


def _stand_in(rule: float | str, values: Floats, early: int) -> Floats:
    """A statistic sees nothing of the backtest, unless the series has no earlier value."""
    if not isinstance(rule, str) or rule == "unknown":
        return np.full((len(values), 1), np.nan if rule == "unknown" else rule, values.dtype)
    with warnings.catch_warnings(action="ignore"):  # NumPy warns of series that have no values.
        before, overall = (STATISTICS[rule](part, axis=1, keepdims=True) for part in (values[:, :early], values))
    return np.where(np.isnan(before), overall, before)
