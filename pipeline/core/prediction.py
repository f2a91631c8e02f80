"""What every model returns: a mean, quantiles on one grid, and a status for each row."""

import copy
from collections.abc import Sequence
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
    """How a row was forecast, from the most usual way to the least."""

    FORECAST = 0
    SHORT_HISTORY = 1
    CONSTANT = 2
    FALLBACK = 3
    COLD_START = 4
    NOT_FORECAST = 5


@dataclass(frozen=True)
class Prediction:
    mean: Floats  # rows, horizon
    quantiles: Floats  # rows, horizon, LEVELS
    status: Integers  # rows
    paths: Floats | None = None  # rows, horizon, samples

    @classmethod
    def of(cls, mean: Floats, quantiles: Floats, paths: Floats | None = None) -> Self:
        status = np.full(len(mean), Status.FORECAST, np.int8)
        return cls(mean.astype(np.float32), quantiles.astype(np.float32), status, paths)

    @classmethod
    def blank(cls, rows: int, horizon: int, paths: int = 0) -> Self:
        """All NaN, for a local model to fill in row by row."""
        mean = np.full((rows, horizon), np.nan, np.float32)
        quantiles = np.full((rows, horizon, len(LEVELS)), np.nan, np.float32)
        drawn = np.full((rows, horizon, paths), np.nan, np.float32) if paths else None
        return cls.of(mean, quantiles, drawn)

    @classmethod
    def normal(cls, mean: Floats, deviation: Floats) -> Self:
        return cls.of(mean, mean[..., None] + deviation[..., None] * NORMAL_SCORES)

    @property
    def finite(self) -> Flags:
        """Which rows have a whole forecast."""
        return np.isfinite(self.mean.sum(axis=1) + self.quantiles.sum(axis=(1, 2)))

    def take(self, rows: Flags | Sequence[int]) -> Self:
        paths = None if self.paths is None else self.paths[rows]
        return type(self)(self.mean[rows], self.quantiles[rows], self.status[rows], paths)

    def overwritten(self, rows: Flags, other: "Prediction") -> "Prediction":
        """A copy with `other` in the given rows. Its mean stands in for their paths."""
        merged = copy.deepcopy(self)
        merged.mean[rows], merged.quantiles[rows], merged.status[rows] = other.mean, other.quantiles, other.status
        if merged.paths is not None:
            merged.paths[rows] = other.mean[..., None]
        return merged

    def at(self, levels: Sequence[float]) -> Floats:
        floor = np.where(self.quantiles[..., :1] >= 0, 0, -np.inf)  # extrapolation must not cross zero
        return np.maximum(interpolate_quantiles(self.quantiles, LEVELS, levels), floor)


def interpolate_quantiles(quantiles: Floats, given: Sequence[float], wanted: Sequence[float]) -> Floats:
    """Between and beyond the `given` levels they are linear in the normal score, so exact for a normal."""
    grid, scores = (np.array([NormalDist().inv_cdf(level) for level in levels]) for levels in (given, wanted))
    left = np.clip(np.searchsorted(grid, scores, "right") - 1, 0, len(grid) - 2)
    low, high = quantiles[..., left].astype(float), quantiles[..., left + 1]
    return low + (scores - grid[left]) / np.diff(grid)[left] * (high - low)


def quantile_name(level: float) -> str:
    """0.05 is `p5`, and 0.025 is `p2_5`."""
    return "p" + f"{level * 100:.8f}".rstrip("0").rstrip(".").replace(".", "_")
