"""Apply the postprocessing that every model's forecast gets."""

from dataclasses import replace

import numpy as np

from ..core.errors import NightcastError
from ..core.history import Flags, History, last_present
from ..core.prediction import LEVELS, Prediction, Status
from .seasonal_naive import seasonal_naive

FEWEST_CONSTANT_VALUES = 24  # Fewer equal values could be a slow seller's bad luck.
FEWEST_USUAL_VALUES = 8


def postprocess(prediction: Prediction, history: History) -> Prediction:
    """Use seasonal naive where the model failed, forecast a constant series as its constant, and set each status."""
    counts = history.counts
    if (failed := ~prediction.finite & (counts > 0)).any():
        prediction = prediction.overwritten(failed, seasonal_naive(history.take(failed)))
    if (constant := is_constant(history)).any():
        level = np.repeat(last_present(history.target[constant])[0][:, None], history.layout.horizon, axis=1)
        prediction = prediction.overwritten(constant, Prediction.normal(level, 0 * level))
    status = prediction.status.copy()
    short = counts < max(history.layout.season, FEWEST_USUAL_VALUES)
    status[short & (status == Status.FORECAST)] = Status.SHORT_HISTORY
    status[failed], status[constant] = Status.FALLBACK, Status.CONSTANT
    status[counts == 0] = np.where(prediction.finite, Status.COLD_START, Status.NOT_FORECAST)[counts == 0]
    return replace(prediction, status=status)


def is_constant(history: History) -> Flags:
    lowest, highest = (pick.reduce(history.target, axis=1) for pick in (np.fmin, np.fmax))
    return (lowest == highest) & (history.counts >= FEWEST_CONSTANT_VALUES)


def refuse_misshapen(prediction: object, history: History) -> None:
    rows, horizon = len(history.target), history.layout.horizon
    if not isinstance(prediction, Prediction):
        raise NightcastError(f"`predict` must return a Prediction, and not {type(prediction).__name__}")
    if (prediction.mean.shape, prediction.quantiles.shape) != ((rows, horizon), (rows, horizon, len(LEVELS))):
        raise NightcastError(
            f"`predict` must give a mean of shape {(rows, horizon)} and quantiles of shape "
            f"{(rows, horizon, len(LEVELS))}, and not {prediction.mean.shape} and {prediction.quantiles.shape}"
        )
