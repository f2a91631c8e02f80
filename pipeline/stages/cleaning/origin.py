"""One origin of a forecast: the data as models are handed it, and the way from their forecast back to the data's."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...core.history import Flags, Floats, Future, History, Integers, is_whole
from ...core.prediction import LEVELS, NORMAL_SCORES, Prediction
from ...models.bounds import bounded, natural_bounds
from ...models.postprocessing import postprocess, refuse_misshapen
from ...models.protocol import Model
from ...models.seasonal_naive import seasonal_naive

CLOSED = 0.02  # Under this factor, a period says nothing about the usual level.
FACTOR_ERROR = 0.1  # An event's size is known to about this share.
LOW, HIGH = LEVELS.index(0.1), LEVELS.index(0.9)


@dataclass(frozen=True)
class Origin:
    """Models get the history on the local clock, with calendar events divided out and any large base taken off."""

    history: History
    future: Future
    factors: Floats
    bases: Floats
    declared_bounds: Floats
    local: Integers

    @cached_property
    def model_history(self) -> History:
        history, factors = self.history, self.factors[:, : self._steps]
        target = history.target
        if (factors != 1).any():
            target = target / np.where(factors < CLOSED, np.nan, factors)
            target = np.where(self._is_count, target.round(), target)  # Counts have a distribution of their own.
        history = replace(history, target=(target - self.bases[:, None]).astype(np.float32))
        if self._clocks_are_steady:
            return history
        local = self.local[: self._steps] - self.local[0]
        steps, exists = _steps_at(local, local[-1] + 1)
        arrays = {name: getattr(history, name)[:, steps] for name in ("target", "known", "past")}
        arrays["target"][:, ~exists] = np.nan
        return replace(history, phases=history.phases[steps], **arrays)

    @cached_property
    def model_future(self) -> Future:
        if self._clocks_are_steady:
            return self.future
        steps, _ = _steps_at(self._ahead, self.history.layout.horizon)
        return Future(self.future.known[:, steps], self.future.phases[steps])

    def forecast(self, model: Model[Any], seed: int) -> Prediction:
        """Forecast with one model, in the data's units. It gets copies, which it is free to change."""
        prediction = model.predict(*copy.deepcopy((self.model_history, self.model_future)), seed)
        refuse_misshapen(prediction, self.model_history)
        return self.constrained(self._restored(postprocess(prediction, self.model_history)))

    def naive_forecast(self) -> Prediction:
        return self.constrained(seasonal_naive(self.history))

    def with_known(self, known: Floats) -> Self:
        """Return the same origin with other values of the known covariates through the horizon."""
        return replace(self, future=replace(self.future, known=known))

    def constrained(self, prediction: Prediction) -> Prediction:
        """Keep a forecast in order and within its bounds, and at zero where the series does not trade."""
        is_open = (self.factors[:, self._steps :] > 0)[..., None]
        return bounded(prediction, np.where(is_open, self.bounds[:, None], 0))

    @cached_property
    def bounds(self) -> Floats:
        declared = self.declared_bounds
        # A bound that the history shows gives way to one that the project sets on the other side.
        natural = np.fmin(np.fmax(natural_bounds(self.history), declared[:, :1]), declared[:, 1:])
        return np.where(np.isnan(declared), natural, declared)

    def _restored(self, prediction: Prediction) -> Prediction:
        if not self._clocks_are_steady:
            # When an hour is skipped, the last steps lie past the model's horizon and repeat the day before.
            horizon, day = self.history.layout.horizon, self.history.layout.season
            steps = np.where((self._ahead >= horizon) & (self._ahead >= day), self._ahead - day, self._ahead)
            prediction = prediction.mapped(lambda values: values[:, steps.clip(0, horizon - 1)])
        if self.bases.any():
            prediction = prediction.mapped(lambda values: values + self.bases[:, None, None])
        if ((factors := self.factors[:, self._steps :, None]) != 1).any():
            mean, widening = prediction.mean[..., None], self._widening(prediction, factors)
            prediction = prediction.mapped(lambda values: mean * factors + (values - mean) * widening)
        return prediction

    def _widening(self, prediction: Prediction, factors: Floats) -> Floats:
        """Return how much wider an event makes the spread. The noise of a count grows only by the root of its size."""
        mean, quantiles = np.abs(prediction.mean[..., None]), prediction.quantiles
        deviation = (quantiles[..., HIGH, None] - quantiles[..., LOW, None]) / (2 * NORMAL_SCORES[HIGH])
        variance = np.where(deviation > 0, deviation**2, np.inf)
        counting = np.minimum(mean / variance, 1) * self._is_count[..., None]
        squared = factors * counting + factors**2 * (1 - counting + (FACTOR_ERROR * mean) ** 2 / variance)
        return np.where(factors == 1, 1, np.sqrt(squared)).astype(np.float32)

    @property
    def _steps(self) -> int:
        return self.history.target.shape[1]

    @cached_property
    def _is_count(self) -> Flags:
        return is_whole(self.history.target)[:, None]

    @property
    def _clocks_are_steady(self) -> bool:
        return bool((np.diff(self.local) == 1).all())

    @property
    def _ahead(self) -> Integers:
        """Each step of the horizon is this step of the models' own, which follows the local clock."""
        return self.local[self._steps :] - self.local[self._steps - 1] - 1


def _steps_at(local: Integers, length: int) -> tuple[Integers, Flags]:
    """Find the first step at or after each local position, and whether it is at it."""
    reached, positions = np.maximum.accumulate(local), np.arange(length)
    steps = np.searchsorted(reached, positions).clip(max=len(local) - 1)
    return steps, reached[steps] == positions
