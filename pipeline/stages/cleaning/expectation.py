"""A robust expectation of each value, from its series' own level and seasons, and how far the value lies from it."""

from functools import cached_property

import numpy as np

from ...core.history import Flags, Floats, Integers, is_whole, mean_of_present
from ...models.bounds import is_signed
from .arrays import at_steps, median_of, row_quantiles
from .timeline import Timeline

SEASONS = 5  # The median of this many is not moved by two odd ones.
COUNT_ALLOWANCE = 3  # Counts that differ by this many units differ by chance.
SIZE_ALLOWANCE = 0.002  # For other values it is this share of their typical size.
SMALLEST_EFFECT = 0.2


class Expectation:
    """Deviations are logarithms of ratios, so that one threshold serves series of every size."""

    def __init__(self, values: Floats, known: Floats, timeline: Timeline) -> None:
        self.values, self._known, self._timeline = values, known, timeline
        self._season = timeline.season(values.shape[1])
        (self.typical,) = row_quantiles(np.abs(np.where(values == 0, np.nan, values)), 0.5)
        self.is_count = is_whole(values)[:, None]
        self.allowance = np.maximum(np.float32(COUNT_ALLOWANCE) * self.is_count, SIZE_ALLOWANCE * self.typical)
        self.is_signed = is_signed(values)[:, None]  # Ratios mean nothing for such a series.

    @cached_property
    def before(self) -> Floats:
        """The median of the last seasons at the same point; for a series' first seasons, that of the next."""
        earlier = [self._seasons_later(self.values, -back) for back in range(1, SEASONS + 1)]
        before = median_of(earlier, fewest=2)
        steps = np.flatnonzero(np.isnan(before).any(axis=0))
        later = (self._seasons_later(self.values, ahead, steps) for ahead in range(1, SEASONS))
        others = median_of([earlier[0][:, steps], *later])
        before[:, steps] = np.where(np.isnan(before[:, steps]), others, before[:, steps])
        return before

    @cached_property
    def around(self) -> Floats:
        """A median over the seasons on both sides, which an event of several weeks does not move."""
        reach = SEASONS // 2
        centred = median_of([self._seasons_later(self.values, lag) for lag in range(-reach, reach + 1)], fewest=2)
        return median_of([self._seasons_later(centred, lag) for lag in (-SEASONS, 0, SEASONS)])

    @cached_property
    def deviations(self) -> Floats:
        """How far each value lies above (positive) or below (negative) what came before, beyond its covariates."""
        values, expected, typical = (
            self.values,
            np.where(np.isnan(self.before), self.typical, self.before),
            self.typical,
        )
        # A sale of the usual size is no surprise, however rarely it comes.
        size = np.maximum(np.abs(expected), typical) + self.allowance
        usual = np.where(self.is_signed, expected, np.maximum(expected, typical))
        rise = np.log1p(np.maximum(values - usual, 0) / size)
        fall = np.log1p(np.maximum(expected - values, 0) / size)
        shortfall = np.log((np.maximum(expected, 0) + self.allowance) / (np.maximum(values, 0) + self.allowance))
        fall = np.where(self.is_signed, fall, np.maximum(fall, shortfall))
        return self.unexplained(rise - fall, tells=(expected != 0) | (values != 0))

    def unexplained(self, deviations: Floats, tells: Flags) -> Floats:
        """Take from each deviation what usually goes with an unusual value of a known covariate at that step."""
        tells = tells & ~np.isnan(deviations)
        effects = np.zeros_like(deviations)
        for covariate in np.moveaxis(self._known, 2, 0):
            distance = covariate - mean_of_present(covariate)[:, None].astype(np.float32)
            usual = mean_of_present(np.abs(distance))[:, None]
            for state in (distance >= usual, distance <= -usual):
                state &= tells & (usual > 0)
                (effect,) = row_quantiles(np.where(state, deviations, np.nan), 0.5)
                is_larger = state & (np.abs(effect) > np.maximum(np.abs(effects), SMALLEST_EFFECT))
                np.copyto(effects, effect, where=is_larger)
        # An effect can account for a deviation, but never turn an ordinary value into one.
        return deviations - np.clip(effects, np.minimum(deviations, 0), np.maximum(deviations, 0))

    def _seasons_later(self, values: Floats, seasons: int, steps: Integers | slice = slice(None)) -> Floats:
        return at_steps(values, self._timeline.shifted(values.shape[1], seasons * self._season)[steps])
