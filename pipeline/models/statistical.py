"""Forecast with statsforecast's ETS, Theta and ARIMA, each chosen and fitted for one series at a time."""

import warnings
from abc import abstractmethod
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import Field
from statsforecast.models import AutoARIMA, AutoETS, AutoTheta

from ..core.history import Floats, Future, History
from ..core.prediction import LEVELS, Prediction
from ..core.progress import with_progress
from ..core.settings import Settings
from .protocol import Model

WIDTHS = sorted({round(abs(200 * level - 100)) for level in LEVELS} - {0})
COLUMNS = [
    "mean" if level == 0.5 else f"{'lo' if level < 0.5 else 'hi'}-{round(abs(200 * level - 100))}" for level in LEVELS
]
LONGEST_ARIMA_SEASON = 24  # The search for an order takes minutes a series beyond this.


class StatisticalSettings(Settings):
    context: int = Field(1000, ge=3)  # The fit uses this many of the last periods.


class Statistical(Model[StatisticalSettings]):
    settings_type = StatisticalSettings

    @abstractmethod
    def method(self, season: int) -> Any:
        """Return the statsforecast model for a season of this length."""

    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        season, horizon = history.layout.season, history.layout.horizon
        prediction = Prediction.blank(len(history.target), horizon)
        for row in with_progress(np.flatnonzero(history.counts > 0), "series"):
            present = np.flatnonzero(~np.isnan(history.target[row]))
            overdue = history.target.shape[1] - 1 - present[-1]
            values = _without_gaps(history.target[row, present[0] : present[-1] + 1].astype(float), season)
            values = values[-self.settings.context :]
            # Whatever goes wrong with one series, its row stays blank and so falls back to seasonal naive.
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                method = self.method(season if len(values) > 2 * season else 1)
                result = method.forecast(values, horizon + overdue, level=WIDTHS)
                prediction.quantiles[row] = np.stack(
                    [np.asarray(result[column])[overdue:] for column in COLUMNS], axis=1
                )
                prediction.mean[row] = result["mean"][overdue:]
        return prediction


class Ets(Statistical):
    def method(self, season: int) -> Any:
        return AutoETS(season_length=season)


class Theta(Statistical):
    def method(self, season: int) -> Any:
        return AutoTheta(season_length=season)


class Arima(Statistical):
    def method(self, season: int) -> Any:
        return AutoARIMA(season_length=season if season <= LONGEST_ARIMA_SEASON else 1)


def _without_gaps(values: Floats, season: int) -> Floats:
    """Interpolate gaps along their point of the season, or else in time, since these methods take no mask."""
    for stride in (season, 1):
        for start in np.unique(np.flatnonzero(np.isnan(values)) % stride):
            line = values[start::stride]
            if len(present := np.flatnonzero(~np.isnan(line))) > 1:
                line[:] = np.interp(np.arange(len(line)), present, line[present])
    return values
