"""The distribution of each series at each step, as equally likely values that paths are dealt from."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from ..core.history import Flags, Floats, Integers, is_whole
from ..core.prediction import LEVELS, MEDIAN, Prediction, interpolate_quantiles

TAIL_STRETCH = (-0.5, 1.0)  # To meet the mean, the upper tail may become half or twice as long.
MOST_WIDENING = 4  # A slow seller that is raised a hundredfold does not get lumps of a hundred times the size.


@dataclass(frozen=True)
class Margins:
    """The arrays' first axes are rows and steps. Where there is no forecast, all values are zero."""

    mean: Floats
    quantiles: Floats
    bounds: Floats
    present: Flags
    is_count: Flags  # It is set for each row whose values are whole numbers.

    @classmethod
    def of(cls, prediction: Prediction, present: Flags, history: Floats) -> Self:
        assert prediction.bounds is not None
        quantiles, bounds = (
            np.where(present[..., None], each, 0) for each in (prediction.quantiles, prediction.bounds)
        )
        has_fractions = ~is_whole(history)
        has_fractions[np.isnan(history).all(axis=1)] = has_fractions.any()  # A new series is like its neighbours.
        return cls(np.where(present, prediction.mean, 0), quantiles, bounds, present, ~has_fractions)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        save_file({field.name: np.ascontiguousarray(getattr(self, field.name)) for field in fields(self)}, path)

    def take(self, rows: Integers | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def prediction(self) -> Prediction:
        return Prediction(self.mean, self.quantiles, np.zeros(len(self.mean), np.int8), bounds=self.bounds)

    def moved_to(self, mean: Floats) -> Self:
        """Scale each distribution to a new mean. What scaling cannot do, as from zero, a shift does."""
        ratio = np.divide(mean, self.mean, out=np.ones_like(mean), where=mean * self.mean > 0)
        scale = np.where((mean == 0) & (self.mean != 0), 0, np.minimum(ratio, MOST_WIDENING))[..., None]
        shift = mean[..., None] - scale * self.mean[..., None]
        bounds = self.bounds * np.where(scale > 0, scale, 1) + shift
        return replace(self, mean=mean, quantiles=self.quantiles * scale + shift, bounds=bounds)

    def values(self, count: int, top_level: float) -> Floats:
        """Return `count` equally likely values in rising order, shaped (rows, steps, count).

        A sum of many series lies near the sum of their means, so these values must have the forecast's own mean.
        The tail beyond `top_level` gives way first, since no published quantile lies there.
        """
        levels, dtype = [*((np.arange(count) + 0.5) / count), top_level], self.quantiles.dtype
        median, mean = self.quantiles[..., MEDIAN, None], self.mean[..., None]
        low, high = np.split(self.bounds.astype(dtype), 2, axis=2)
        weights = interpolate_quantiles(np.eye(len(LEVELS)), LEVELS, levels).astype(dtype)
        grid = (np.tensordot(self.quantiles - median, weights, 1) + median).clip(low, high)
        values, tail = grid[..., :-1], np.maximum(grid[..., :-1] - grid[..., -1:], 0)
        values = values + tail * _ratio(mean - _mean(values), _mean(tail)).clip(*TAIL_STRETCH)
        # Demand that is rarer than the highest level shows only in the mean.
        values[..., -1:] += np.where(values[..., -1:] == low, count * (mean - low.clip(min=values[..., :1])), 0)
        found, floor = _mean(values), np.where(np.isfinite(low), low, 0)
        factor = np.where(np.isfinite(low), _ratio(mean - floor, found - floor), 1)
        values = ((values - found) * factor + mean).clip(low, high)
        values[self.is_count] = _whole(values[self.is_count])
        return values


def _mean(values: Floats) -> Floats:
    return values.mean(axis=2, keepdims=True)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def _whole(values: Floats) -> Floats:
    """Round to whole numbers. Each fraction is carried on to the next value, which keeps the mean."""
    floors = np.floor(values)
    carried = np.floor(np.cumsum(values - floors, axis=2) + 0.5)
    floors += carried
    floors[..., 1:] -= carried[..., :-1]
    return np.sort(floors, axis=2)
