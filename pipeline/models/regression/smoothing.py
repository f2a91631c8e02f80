"""Forecast as a weighted mean of moving averages. All series share the weights for each distance ahead."""

from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.optimize import nnls
from scipy.signal import lfilter

from ...core.errors import NightcastError
from ...core.history import Floats, Integers, Layout, by_season, mean_of_present
from ...core.prediction import LEVELS, MEDIAN, NORMAL_SCORES

HALF_LIVES = (0.3, 1, 2.5, 6, 15, 50, 200, 2000)
SEASONAL_HALF_LIVES = (1, 6)  # These are in seasons.
POINTS = 4000  # The weights for each distance are fitted on this many.
PRIOR_POINTS = 3  # Even weights count for this many independent points.
PRIOR_ERRORS = 10  # A normal shape counts for this many independent errors.
SHORTEST_HISTORY = 4


def moving_average(values: Floats, half_life: float) -> Floats:
    """Return the exponentially weighted mean of the values present along axis 1, up to each step."""
    decay, present = 0.5 ** (1 / half_life), ~np.isnan(values)
    sums, weights = (lfilter([1], [1, -decay], part, axis=1) for part in (np.nan_to_num(values), present))
    if present.all():
        return (sums / weights).astype(values.dtype)
    # After a long gap the weights are too small to divide by, so the last mean is carried on.
    last = np.maximum.accumulate(np.where(present, np.indices(values.shape)[1], 0), axis=1)
    return np.take_along_axis(sums / np.where(weights > 1e-9, weights, np.nan), last, axis=1).astype(values.dtype)


class Averages:
    """What is known at each step of some series: their levels, their seasonal deviations and their volatility."""

    def __init__(self, values: Floats, layout: Layout) -> None:
        self.values = values
        self._levels = np.stack([moving_average(values, half_life) for half_life in HALF_LIVES], axis=2)
        self._seasonal = [
            (season, _seasonal_average(values - moving_average(values, season / 2), season, half_life))
            for season in layout.seasons
            for half_life in SEASONAL_HALF_LIVES
        ]
        misses = np.abs(values[:, 1:] - moving_average(values, max(layout.horizon / 4, 1))[:, :-1])
        misses = np.pad(misses, [(0, 0), (1, 0)], constant_values=np.nan)
        recent = moving_average(misses, max(layout.horizon, 2 * min(layout.seasons, default=1), 10))
        usual = mean_of_present(misses)[:, None]
        self.volatility = np.maximum(np.where(np.isnan(recent), usual, (recent + usual) / 2), 1e-6)

    def inputs(self, rows: Integers, origins: Integers, ahead: Integers) -> Floats:
        """Return the levels at each origin, and then the seasonal deviations of the step `ahead` of it."""
        columns = [self._levels[rows, origins]]
        for season, averages in self._seasonal:
            latest = origins + (ahead - 1) % season + 1 - season
            columns.append(np.where(latest >= 0, np.nan_to_num(averages[rows, latest.clip(0)]), 0)[..., None])
        return np.concatenate(columns, axis=-1)


def _seasonal_average(values: Floats, season: int, half_life: float) -> Floats:
    return moving_average(by_season(values, season), half_life).reshape(len(values), -1)[:, -values.shape[1] :]


class Smoother(BaseModel, frozen=True):
    """Each of the distances has its weights and the quantiles of its errors. Those between are interpolated."""

    distances: list[int]
    weights: list[list[float]]
    errors: list[list[float]]

    @classmethod
    def fit(cls, values: Floats, layout: Layout, seed: int) -> Self:
        averages, random = Averages(values, layout), np.random.default_rng(seed)
        present = ~np.isnan(values)
        seen = present.cumsum(axis=1)
        reach = min(layout.horizon, max(int(seen.max()) // 2, 1))
        distances, weights, errors = [], [], []
        for distance in np.unique(np.geomspace(1, reach, 2 + int(np.log2(reach))).round().astype(int)).tolist():
            is_usable = present[:, distance:] & (seen[:, :-distance] >= min(SHORTEST_HISTORY, seen.max() - distance))
            if not len(cells := np.argwhere(is_usable)):  # No two values lie this far apart.
                continue
            rows, origins = random.permutation(cells)[:POINTS].T
            scale = averages.volatility[rows, origins]
            inputs, actual = averages.inputs(rows, origins, np.array(distance)), values[rows, origins + distance]
            independent = min(len(cells) / distance, len(rows))
            own = _weights(inputs, actual, scale, independent)
            distances.append(distance)
            weights.append(own.tolist())
            errors.append(_error_quantiles((actual - inputs @ own) / scale, independent).tolist())
        if not distances:
            raise NightcastError("the observations lie too far apart to learn from")
        return cls(distances=distances, weights=weights, errors=errors)

    def quantiles(self, values: Floats, layout: Layout, widening: float) -> Floats:
        averages, ahead = Averages(values, layout), np.arange(1, layout.horizon + 1)
        weights, errors = (
            np.stack([np.interp(np.log(ahead), np.log(self.distances), column) for column in np.array(table).T], axis=1)
            for table in (self.weights, self.errors)
        )
        errors *= widening * np.sqrt(np.maximum(ahead / self.distances[-1], 1))[:, None]
        rows, ahead = np.broadcast_arrays(np.arange(len(values))[:, None], ahead)
        centre = (averages.inputs(rows, np.full_like(rows, values.shape[1] - 1), ahead) * weights).sum(axis=2)
        return centre[..., None] + averages.volatility[:, -1, None, None] * errors


def _weights(inputs: Floats, actual: Floats, scale: Floats, independent: float) -> Floats:
    """Fit weights that are not negative, of which those of the levels add up to one, to the absolute error."""
    is_level = np.arange(inputs.shape[1]) < len(HALF_LIVES)
    prior = is_level / len(HALF_LIVES)
    design = (inputs - actual[:, None] * is_level) / scale[:, None]  # Its product with the weights is the error.
    weights = prior
    for _ in range(3):
        weighted = design / np.sqrt(np.maximum(np.abs(design @ weights), 0.3))[:, None]
        size = np.sqrt(np.square(weighted @ prior).sum()) + 1e-6
        pull = size * np.sqrt(PRIOR_POINTS / independent)
        system = np.vstack([weighted, pull * np.eye(len(prior)), 100 * size * is_level])
        weights, _ = nnls(system, np.concatenate([np.zeros(len(design)), pull * prior, [100 * size]]))
    return np.where(is_level, weights / weights[is_level].sum(), weights)


def _error_quantiles(errors: Floats, independent: float) -> Floats:
    """Take the quantiles about the median, since a past drift need not go on, and draw them towards a normal shape."""
    found = np.quantile(errors, LEVELS)
    normal, trust = (
        NORMAL_SCORES * np.abs(errors).mean() * np.sqrt(np.pi / 2),
        independent / (independent + PRIOR_ERRORS),
    )
    return trust * (found - found[MEDIAN]) + (1 - trust) * normal
