"""Forecast by a Monte Carlo random walk, which compounds normal returns with the series' own volatility."""

import numpy as np
from pydantic import Field

from ..core.history import Floats, Future, History
from ..core.prediction import LEVELS, Prediction
from ..core.settings import Settings
from .protocol import Model


class RandomWalkSettings(Settings):
    paths: int = Field(1000, ge=2)
    context: int | None = Field(None, ge=3)  # This many of the last values give the volatility; by default all do.


class RandomWalk(Model[RandomWalkSettings]):
    settings_type = RandomWalkSettings

    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        layout, random = history.layout, np.random.default_rng(seed)
        prediction = Prediction.blank(len(history.target), layout.horizon)
        for row in np.flatnonzero(history.counts >= 3):
            steps = np.flatnonzero(~np.isnan(history.target[row]))[-(self.settings.context or 0) :]
            values, overdue = history.target[row, steps].astype(float), history.target.shape[1] - 1 - steps[-1]
            shocks = random.standard_normal((layout.horizon, self.settings.paths))
            shocks[0] *= np.sqrt(1 + overdue)
            paths = _walk(values, shocks)
            prediction.mean[row] = values[-1]
            prediction.quantiles[row] = np.quantile(paths, LEVELS, axis=1, method="hazen").T
        return prediction


def _walk(values: Floats, shocks: Floats) -> Floats:
    """Compound standard normal shocks into paths that start from the last value.

    Returns run from one value to the next, so a market holiday is neither a step nor a zero return.
    A series that touches zero has no returns, so its changes are added instead.
    """
    if values.min() <= 0:
        return values[-1] + np.cumsum(np.diff(values).std(ddof=1) * shocks, axis=0)
    volatility = (values[1:] / values[:-1]).std(ddof=1)
    return values[-1] * np.cumprod(np.maximum(1 + volatility * shocks, 0), axis=0)
