"""Apply the postprocessing that every model's forecast gets."""

import numpy as np

from ..core.history import History
from ..core.prediction import Prediction, Status
from .seasonal_naive import seasonal_naive

FEWEST_CONSTANT_VALUES = 24  # Fewer equal values could be a slow seller's bad luck.
FEWEST_USUAL_VALUES = 8


def postprocess(prediction: Prediction, history: History) -> Prediction:
    """Sort the quantiles, use seasonal naive where the model failed, and set each row's status.

    A constant series is forecast as its constant, and no forecast is negative unless its series has been.
    """
    target, counts = history.target, history.counts
    lowest, highest = np.fmin.reduce(target, axis=1), np.fmax.reduce(target, axis=1)
    if (failed := ~prediction.finite & (counts > 0)).any():
        prediction = prediction.overwritten(failed, seasonal_naive(history.take(failed)))
    if (constant := (lowest == highest) & (counts >= FEWEST_CONSTANT_VALUES)).any():
        level = np.repeat(lowest[constant, None], history.layout.horizon, axis=1)
        prediction = prediction.overwritten(constant, Prediction.normal(level, 0 * level))
    status = prediction.status.copy()
    short = counts < max(history.layout.season, FEWEST_USUAL_VALUES)
    status[short & (status == Status.FORECAST)] = Status.SHORT_HISTORY
    status[failed], status[constant] = Status.FALLBACK, Status.CONSTANT
    status[counts == 0] = np.where(prediction.finite, Status.COLD_START, Status.NOT_FORECAST)[counts == 0]

    # A series with no history may go negative only if its neighbours have.
    floor = np.where(np.where(counts > 0, lowest < 0, (lowest < 0).mean() > 0.5), -np.inf, 0).astype(np.float32)
    return Prediction(
        np.maximum(prediction.mean, floor[:, None]),
        np.maximum(np.sort(prediction.quantiles, axis=2), floor[:, None, None]),
        status,
        None if prediction.paths is None else np.maximum(prediction.paths, floor[:, None, None]),
    )
