"""Define what every model returns: a mean, quantiles on one grid, and a status for each row."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from statistics import NormalDist
from typing import Self

import numpy as np

from .history import Flags, Floats, Integers

LEVELS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95, 0.975, 0.99)
DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MEDIAN = LEVELS.index(0.5)
NORMAL_SCORES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
# The share of probability nearest to each level, which turns quantiles into a mean.
LEVEL_WEIGHTS = np.diff([0, *np.convolve(LEVELS, [0.5, 0.5], "valid"), 1])


class Status(IntEnum):
    """A status says how a row was forecast. They run from the most usual way to the least."""

    FORECAST = 0
    SHORT_HISTORY = 1
    CONSTANT = 2
    FALLBACK = 3
    COLD_START = 4
    NOT_FORECAST = 5


@dataclass(frozen=True)
class Prediction:
    """A prediction holds a forecast for each row of a `History`, in the same order and in the data's units.

    Make one with `of`, `normal` or `blank`. Leave NaN in a row that the model cannot forecast: if the row has
    observations, postprocessing gives it seasonal naive. Postprocessing also sorts the quantiles and sets the status.

    Attributes:
        mean: The expected value, shaped (rows, horizon).
        quantiles: The quantiles at `LEVELS`, which run from 0.01 to 0.99, shaped (rows, horizon, len(LEVELS)).
        status: The `Status` of each row, shaped (rows,).
        bounds: The lowest and highest possible value, shaped (rows, horizon, 2). Postprocessing sets them.
    """

    mean: Floats
    quantiles: Floats
    status: Integers
    bounds: Floats | None = None

    @classmethod
    def of(cls, mean: Floats, quantiles: Floats) -> Self:
        """Make a prediction from a mean and quantiles, which are copied as float32.

        Args:
            mean: The expected value, shaped (rows, horizon).
            quantiles: The quantiles at `LEVELS`, shaped (rows, horizon, len(LEVELS)).
                `interpolate_quantiles` makes them from other levels.
        """
        status = np.full(len(mean), Status.FORECAST, np.int8)
        return cls(mean.astype(np.float32), quantiles.astype(np.float32), status)

    @classmethod
    def blank(cls, rows: int, horizon: int) -> Self:
        """Make a prediction that is all NaN, for a model to fill in row by row.

        Args:
            rows: How many rows the history has.
            horizon: How many steps to forecast, which is `layout.horizon`.
        """
        mean = np.full((rows, horizon), np.nan, np.float32)
        quantiles = np.full((rows, horizon, len(LEVELS)), np.nan, np.float32)
        return cls.of(mean, quantiles)

    @classmethod
    def normal(cls, mean: Floats, deviation: Floats) -> Self:
        """Make a prediction in which each step has a normal distribution.

        Args:
            mean: The expected value, shaped (rows, horizon).
            deviation: The standard deviation, as an array that broadcasts against `mean`.
        """
        mean, deviation, scores = (values.astype(np.float32) for values in (mean, deviation, NORMAL_SCORES))
        return cls.of(mean, mean[..., None] + deviation[..., None] * scores)

    @property
    def finite(self) -> Flags:
        """Return a mask of the rows whose mean and quantiles are finite at every step."""
        return np.isfinite(self.mean.sum(axis=1) + self.quantiles.sum(axis=(1, 2)))

    def take(self, rows: Flags | Sequence[int]) -> Self:
        """Return the prediction for the rows that a mask or a sequence of positions selects."""
        bounds = None if self.bounds is None else self.bounds[rows]
        return type(self)(self.mean[rows], self.quantiles[rows], self.status[rows], bounds)

    def mapped(self, change: Callable[[Floats], Floats]) -> Self:
        """Apply one change to the mean and the quantiles. It gets each with three axes: rows, steps and values."""
        return type(self)(change(self.mean[..., None])[..., 0], change(self.quantiles), self.status)

    def overwritten(self, rows: Flags, other: "Prediction") -> "Prediction":
        """Return a copy with `other` in the given rows."""
        merged = copy.deepcopy(self)
        merged.mean[rows], merged.quantiles[rows], merged.status[rows] = other.mean, other.quantiles, other.status
        return merged

    def at(self, levels: Sequence[float]) -> Floats:
        """Return the quantiles at any levels between 0 and 1, shaped (rows, horizon, len(levels))."""
        values = interpolate_quantiles(self.quantiles, LEVELS, levels)
        return values if self.bounds is None else values.clip(self.bounds[..., :1], self.bounds[..., 1:])


def interpolate_quantiles(quantiles: Floats, given: Sequence[float], wanted: Sequence[float]) -> Floats:
    """Turn quantiles at the `given` levels, on the last axis, into quantiles at the `wanted` ones.

    Between and beyond the given levels they are linear in the normal score, which is exact for a normal distribution.
    """
    grid, scores = (np.array([NormalDist().inv_cdf(level) for level in levels]) for levels in (given, wanted))
    left = np.clip(np.searchsorted(grid, scores, "right") - 1, 0, len(grid) - 2)
    low, high = quantiles[..., left].astype(float), quantiles[..., left + 1]
    return low + (scores - grid[left]) / np.diff(grid)[left] * (high - low)


def quantile_name(level: float) -> str:
    """Return the name of a level's column: 0.05 is `p5`, and 0.025 is `p2_5`."""
    return "p" + f"{level * 100:.8f}".rstrip("0").rstrip(".").replace(".", "_")
