"""Estimate what the calendar and the known covariates add to each series, under penalties that all series share."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Self

import numpy as np

from ....core.history import Floats, Future, History, Integers
from ....core.progress import with_progress
from .design import TREND, Design, build_design
from .solving import Moments, Penalties, choose_penalties

SHORTEST_HISTORY, LONGEST_HISTORY = 4, 20_000
MOST_FITTED_SERIES, MOST_FITTED_VALUES = 60, 60_000


@dataclass(frozen=True)
class _Series:
    """One series' regression, from its first value on. Its target is standardised, so that penalties carry over."""

    design: Design
    moments: Moments
    scale: float

    @classmethod
    def of(cls, history: History, future: Future, row: int, groups: Container[str] | None) -> Self:
        layout = history.layout
        start = max(int(np.isnan(history.target[row]).argmin()), history.target.shape[1] - LONGEST_HISTORY)
        values = history.target[row, start:].astype(np.float64)
        scale = float(np.nanstd(values)) or 1.0
        phases = np.concatenate([history.phases[start:], future.phases])
        known = np.concatenate([history.known[row, start:], future.known[row]])
        design = build_design(layout, phases, known, len(values), groups)
        block = min(max(2 * layout.horizon, 4 * min(layout.season, 48), 12), max(len(values) // 5, 4))
        return cls(design, Moments.of(design, (values - np.nanmean(values)) / scale, block), scale)


def fit_penalties(history: History, seed: int) -> Penalties:
    """Choose the penalties on a sample of the series."""
    rows, no_future = _rows(history), Future(history.known[:, :0], history.phases[:0])
    if not len(rows):
        return {}
    most = min(max(MOST_FITTED_VALUES // int(history.counts[rows].mean()), 4), MOST_FITTED_SERIES)
    chosen = np.random.default_rng(seed).permutation(rows)[:most]
    return choose_penalties([_Series.of(history, no_future, row, None).moments for row in chosen])


def effects(history: History, future: Future, penalties: Penalties) -> Floats:
    """Return the regression's part of each row, over the history and then the horizon.

    The trend is fitted only so that it does not pass for an effect. Whether it goes on is for the network to judge.
    """
    fitted = np.zeros((len(history.target), len(history.phases) + len(future.phases)), np.float32)
    for row in with_progress(_rows(history) if penalties else [], "series"):
        series = _Series.of(history, future, row, penalties)
        if series.design:
            columns = np.hstack(list(series.design.values()))
            coefficients = series.moments.coefficients(penalties) * (np.array(series.moments.groups) != TREND)
            fitted[row, -len(columns) :] = columns @ (series.scale * coefficients).astype(np.float32)
    return fitted


def _rows(history: History) -> Integers:
    return np.flatnonzero(history.observed[:, -LONGEST_HISTORY:].sum(axis=1) >= SHORTEST_HISTORY)
