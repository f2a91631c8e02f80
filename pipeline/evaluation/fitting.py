"""Choose a blend's weights and calibration factors from the members' backtest predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ..core.history import Flags, Floats, Integers
from ..core.prediction import DECILES, LEVELS, MEDIAN
from .blend import Blend
from .metrics import DECILE_POSITIONS, quantile_loss

GREEDY_ROUNDS = 12
PRIOR_SHARPNESS = 6  # A member with 12% more loss than the best gets half its prior weight.
PRIOR_WINDOWS = 16.0  # The prior counts for as much as this many windows.
PRIOR_WEIGHTS = {"seasonal_naive": 0.25}  # It seldom stays ahead of the other models, which count for 1.
SMALLEST_WEIGHT = 0.04
# Leaving the intervals as they are counts for so many windows of all the series, and so many of a single one.
CALIBRATION_PRIOR_WINDOWS, CALIBRATION_PRIOR_SERIES = 0.5, 10
CALIBRATION_PRIOR_MISSES = 5
LUMPY_SHARE, PRIOR_LUMPS = 0.25, 20
FACTOR_LIMITS = (0.5, 3.0)


@dataclass(frozen=True)
class BacktestPredictions:
    """Each point of the backtest has an actual, and what each member forecast for it."""

    quantiles: Floats  # They are shaped (points, members, LEVELS).
    means: Floats  # They are shaped (points, members).
    actual: Floats
    scale: Floats
    signed: Flags  # It is set where the series had been negative.
    window: Integers
    period: Integers
    series: Integers

    def take(self, points: Flags | Integers) -> Self:
        return type(self)(*(getattr(self, field.name)[points] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def fit_blend(names: Sequence[str], backtest: BacktestPredictions, calibrate: bool) -> Blend:
    """Fit the members' weights and, if `calibrate` is set, the calibration factors.

    Few windows can mislead, so the fewer there are, the nearer the result stays to a cautious default.
    """
    if not len(backtest.actual):
        return Blend.equal(names)
    windows = len(np.unique(backtest.window))
    weights = _weights(names, backtest, trust=windows / (windows + PRIOR_WINDOWS))
    blend = Blend(weights={name: float(weight) for name, weight in zip(names, weights, strict=True) if weight})
    if not calibrate:
        return blend
    prior_windows = CALIBRATION_PRIOR_WINDOWS + CALIBRATION_PRIOR_SERIES / len(np.unique(backtest.series))
    quantiles, trust = weights @ backtest.quantiles, windows / (windows + prior_windows)
    skew = _skew(backtest.means @ weights, quantiles[:, MEDIAN], backtest) ** trust
    return Blend(
        weights=blend.weights, calibration_factors=_calibration_factors(quantiles, backtest, trust), mean_factor=skew
    )


def _weights(names: Sequence[str], backtest: BacktestPredictions, trust: float) -> Floats:
    """Mix greedy selection with replacement (Caruana et al., 2004) with weights by each member's own loss."""
    members = (backtest.quantiles[..., DECILE_POSITIONS] / backtest.scale[:, None, None]).transpose(1, 0, 2)
    actual, picks = backtest.actual / backtest.scale, np.zeros(len(members))
    window = np.unique(backtest.window, return_inverse=True)[1]

    def losses(candidates: Floats) -> Floats:
        """Return each candidate's geometric mean loss over the windows, so that one wild window does not decide."""
        sums = [np.bincount(window, loss) for loss in quantile_loss(actual, candidates, DECILES)]
        return np.exp(np.log(np.array(sums) + 1e-3 * np.bincount(window)).mean(axis=1))

    total = np.zeros_like(members[0])
    for count in range(1, GREEDY_ROUNDS + 1):
        best = losses((total + members) / count).argmin()
        total += members[best]
        picks[best] += 1
    own = losses(members)
    prior = (own.min() / own) ** PRIOR_SHARPNESS * [PRIOR_WEIGHTS.get(name, 1) for name in names]
    weights = trust * picks / picks.sum() + (1 - trust) * prior / prior.sum()
    weights[weights < min(SMALLEST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()


def _skew(mean: Floats, median: Floats, backtest: BacktestPredictions) -> float:
    """Return the factor on the mean's distance from the median that makes lumpy demand add up, or else 1.

    The mean of lumpy demand lies far out in its tail, where models are least sure.
    """
    claimed, found = (((values - median) / backtest.scale).sum() for values in (mean, backtest.actual))
    lumpy = claimed > LUMPY_SHARE * np.abs(mean / backtest.scale).sum()
    lumps = (backtest.actual > mean).sum()
    return float(np.clip(found / claimed, 1 / 3, 3) ** (lumps / (lumps + PRIOR_LUMPS))) if lumpy else 1.0


def _calibration_factors(quantiles: Floats, backtest: BacktestPredictions, trust: float) -> tuple[float, ...]:
    """Return, for each level, the factor at which its central interval misses as often as it should.

    Both ends get the same factor, since a lopsided miss is mostly the luck of one season. An end that lies
    on the median or on zero cannot be moved, so it is left out.
    """
    median = quantiles[:, MEDIAN, None]
    reach = quantiles - median
    movable = (np.abs(reach) > 1e-3 * backtest.scale[:, None]) & (backtest.signed[:, None] | (quantiles > 0))
    needed = (backtest.actual[:, None] - median) / np.where(movable, reach, np.nan)
    calibration_factors = np.ones(len(LEVELS))
    for low, level in enumerate(LEVELS[:MEDIAN]):
        ends = [low, -1 - low]
        if len(both := needed[:, ends][movable[:, ends]]):
            misses = level * len(both)
            factor = np.clip(np.quantile(both, 1 - level), *FACTOR_LIMITS)
            calibration_factors[ends] = factor ** (trust * misses / (misses + CALIBRATION_PRIOR_MISSES))
    return tuple(calibration_factors.tolist())
