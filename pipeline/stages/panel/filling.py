"""Standing in for covariate values that are missing."""

from collections.abc import Sequence

import numpy as np

from ...core.history import Covariate, Floats, by_season, mean_of_present

RECENT_SEASONS = 12
USUAL_SHARE = 0.75


def apply_fill_settings(values: Floats, covariates: Sequence[Covariate]) -> Floats:
    fills = np.array([np.nan if covariate.fill is None else covariate.fill for covariate in covariates], np.float32)
    return values if np.isnan(fills).all() else np.where(np.isnan(values), fills, values)


def fill_with_usual(future: Floats, before: Floats, covariates: Sequence[Covariate], season: int) -> Floats:
    """Replace each gap in `future` by the series' usual value at that point of the season."""
    filled = future.copy()
    for index, covariate in enumerate(covariates):
        rows = np.flatnonzero(np.isnan(future[..., index]).any(axis=1))
        if len(rows):
            usual = _usual_season(before[rows, :, index], season, covariate.categories is not None)
            given = future[rows, :, index]
            filled[rows, :, index] = np.where(np.isnan(given), usual[:, np.arange(given.shape[1]) % season], given)
    return filled


def _usual_season(values: Floats, season: int, categorical: bool) -> Floats:
    at_each_point = _usual(by_season(values, season), categorical)
    return np.where(np.isnan(at_each_point), _usual(values[..., None], categorical), at_each_point)


def _usual(values: Floats, categorical: bool) -> Floats:
    """Return the commonest of the last values present along axis 1, or their mean if no number dominates.

    So a shop that closes on Sundays stays closed, and a fortnightly promotion counts as half.
    """
    present_last = np.argsort(~np.isnan(values), axis=1, kind="stable")[:, -RECENT_SEASONS:]
    recent = np.take_along_axis(values, present_last, axis=1)
    votes = np.stack([(recent == recent[:, [index]]).sum(axis=1) for index in range(recent.shape[1])], axis=1)
    commonest = np.take_along_axis(recent, votes.argmax(axis=1, keepdims=True), axis=1)[:, 0]
    dominates = votes.max(axis=1) >= USUAL_SHARE * (~np.isnan(recent)).sum(axis=1)
    return commonest if categorical else np.where(dominates, commonest, mean_of_present(recent))
