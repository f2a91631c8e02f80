"""What every model returns: a mean, quantiles on one grid, and a status for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from statistics import NormalDist
from typing import Self

import numpy as np

from nightcast.pipeline.history import Flags, Floats, Integers

LEVELS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95, 0.975, 0.99)
DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MEDIAN = LEVELS.index(0.5)
NORMAL_SCORES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])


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
    def normal(cls, mean: Floats, deviation: Floats) -> Self:
        return cls.of(mean, mean[..., None] + deviation[..., None] * NORMAL_SCORES)

    @property
    def finite(self) -> Flags:
        """Which rows have a whole forecast."""
        return np.isfinite(self.mean.sum(axis=1) + self.quantiles.sum(axis=(1, 2)))

    def take(self, rows: Flags | Sequence[int]) -> Self:
        paths = None if self.paths is None else self.paths[rows]
        return type(self)(self.mean[rows], self.quantiles[rows], self.status[rows], paths)

    def first(self, steps: int) -> Self:
        """The start of the horizon, without the paths."""
        return type(self)(self.mean[:, :steps], self.quantiles[:, :steps], self.status)

    def at(self, levels: Sequence[float]) -> Floats:
        """Quantiles at any levels. Off the grid they are linear in the normal score, so exact for a normal."""
        scores = np.array([NormalDist().inv_cdf(level) for level in levels])
        left = np.clip(np.searchsorted(NORMAL_SCORES, scores, "right") - 1, 0, len(LEVELS) - 2)
        share = (scores - NORMAL_SCORES[left]) / np.diff(NORMAL_SCORES)[left]
        low, high = self.quantiles[..., left].astype(float), self.quantiles[..., left + 1]
        floor = np.where(self.quantiles[..., :1] >= 0, 0, -np.inf)  # extrapolation must not cross zero
        return np.maximum(low + share * (high - low), floor)


def quantile_name(level: float) -> str:
    """0.05 is `p5`, and 0.025 is `p2_5`."""
    return "p" + f"{level * 100:.8f}".rstrip("0").rstrip(".").replace(".", "_")
