"""Forecast each step as the last value seen at that point of the season."""

import numpy as np

from ..core.history import Floats, Future, History, by_season, changes, last_present, mean_of_present
from ..core.prediction import Prediction
from ..core.settings import Settings
from .protocol import Model


class SeasonalNaive(Model[Settings]):
    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        return seasonal_naive(history)


def seasonal_naive(history: History) -> Prediction:
    """Repeat the last season, with the errors of a seasonal random walk. Without a season, repeat the last value."""
    target, horizon = history.target, history.layout.horizon
    mean, deviation = _repeat(target, history.layout.season, horizon)
    last, step_deviation = _repeat(target, 1, horizon)
    # With no two values to compare, all that is known about the error is the size of the value.
    step_deviation = np.where(np.isnan(step_deviation), np.abs(last) / 2, step_deviation)
    deviation = np.where(np.isnan(deviation + mean), step_deviation, deviation)
    return Prediction.normal(np.where(np.isnan(mean), last, mean), deviation)


def _repeat(target: Floats, season: int, horizon: int) -> tuple[Floats, Floats]:
    value, age = last_present(by_season(target, season))
    seasons_ahead, point = np.divmod(np.arange(horizon), season)
    variance = mean_of_present(changes(target, season) ** 2)
    return value[:, point], np.sqrt(variance[:, None] * (1 + age[:, point] + seasons_ahead))
