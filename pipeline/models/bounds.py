"""Find the limits that a series keeps to, and hold a forecast within them."""

from dataclasses import replace

import numpy as np

from ..core.history import Flags, Floats, History
from ..core.prediction import Prediction
from .postprocessing import is_constant

MOST_RETURNS = 0.05  # A series with a larger share of negative values is signed.
FEWEST_TOUCHES = 3
LEAST_TOUCHING_SHARE = 0.02
PILE_UP = 2  # A ceiling is reached over this many times as often as the next lower value.


def natural_bounds(history: History) -> Floats:
    """Return the lower and upper bound that each row's history shows, shaped (rows, 2)."""
    highest, constant = np.fmax.reduce(history.target, axis=1), is_constant(history)
    lower = np.where(constant, highest, np.where(is_signed(history.target), -np.inf, 0))
    upper = np.where(constant | _has_ceiling(history, highest[:, None]), highest, np.inf)
    return np.stack([lower, upper], axis=1)


def is_signed(values: Floats) -> Flags:
    """Whether each row goes below zero by its nature: often, or for three periods on end. A rare return does not."""
    negative, counts = values < 0, (~np.isnan(values)).sum(axis=1)
    stays_negative = (negative[:, 2:] & negative[:, 1:-1] & negative[:, :-2]).any(axis=1)
    signed = stays_negative | (negative.sum(axis=1) > MOST_RETURNS * counts)
    # A series with no history may go negative only if its neighbours do.
    return np.where(counts > 0, signed, 2 * signed.sum() > (counts > 0).sum())


def _has_ceiling(history: History, highest: Floats) -> Flags:
    """Whether values pile up at the highest, on several occasions, as they do at a capacity."""
    target = history.target
    touches = target == highest
    occasions = (touches[:, 1:] & ~touches[:, :-1]).sum(axis=1)
    next_lower = np.fmax.reduce(np.where(touches, np.nan, target), axis=1, keepdims=True)
    needed = np.maximum(PILE_UP * (target == next_lower).sum(axis=1), LEAST_TOUCHING_SHARE * history.counts)
    return (occasions >= FEWEST_TOUCHES) & (touches.sum(axis=1) > needed)


def bounded(prediction: Prediction, bounds: Floats) -> Prediction:
    """Sort the quantiles, and clip all values to bounds that are shaped (rows, horizon, 2)."""
    low, high = np.split(bounds.astype(prediction.mean.dtype), 2, axis=2)
    ordered = replace(prediction, quantiles=np.sort(prediction.quantiles, axis=2))
    return replace(ordered.mapped(lambda values: values.clip(low, high)), bounds=bounds)
