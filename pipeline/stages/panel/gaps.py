"""Filling a series' gaps by its source's rules, and telling which series have ended."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...config.source import FillRules
from ...core.history import Flags, Floats, Integers

STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.nanmean,
    "median": np.nanmedian,
    "min": np.nanmin,
    "max": np.nanmax,
}
SHORTEST_SILENCE = 12  # periods
SILENCE_IN_HORIZONS, SILENCE_IN_GAPS = 2, 3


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
    return filled.astype(np.float32)


def stand_in(rule: float | str, values: Floats, early: int) -> Floats:
    """A statistic sees nothing of the backtest, unless the series has no earlier value."""
    if not isinstance(rule, str) or rule == "unknown":
        return np.full((len(values), 1), np.nan if rule == "unknown" else rule, np.float32)
    with warnings.catch_warnings(action="ignore"):  # of series that have no values
        before, overall = (STATISTICS[rule](part, axis=1, keepdims=True) for part in (values[:, :early], values))
    return np.where(np.isnan(before), overall, before)


def silence_of_ended(given: Flags, horizon: int) -> Integers:
    """For each row, the periods since its last value if they are far more than it has ever paused for; or else 0."""
    steps = np.arange(given.shape[1], dtype=np.int32)
    silence, pause = given[:, ::-1].argmax(axis=1), np.zeros(len(given))
    quiet = silence > max(SHORTEST_SILENCE, SILENCE_IN_HORIZONS * horizon)
    own = given[quiet]
    waited = (steps - np.maximum.accumulate(np.where(own, steps, 0), axis=1)) * has_begun(own)
    pause[quiet] = (waited[:, :-1] * own[:, 1:]).max(axis=1, initial=0)
    return np.where(quiet & (silence > SILENCE_IN_GAPS * pause), silence, 0)
