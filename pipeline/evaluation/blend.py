"""Combine the forecasts of an ensemble's members into one."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from ..core.prediction import LEVELS, MEDIAN, Prediction


class Blend(BaseModel, frozen=True):
    weights: dict[str, float]
    # Each factor scales one quantile's distance from the median.
    calibration_factors: tuple[float, ...] = (1.0,) * len(LEVELS)
    mean_factor: float = 1.0  # It scales the mean's distance from the median.

    @classmethod
    def equal(cls, names: Sequence[str]) -> Self:
        return cls(weights=dict.fromkeys(names, 1 / len(names)))

    def combine(self, predictions: Mapping[str, Prediction]) -> Prediction:
        """Return the calibrated, weighted mean of means and quantiles, over the members that can forecast each row."""
        members = [predictions[name] for name in self.weights]
        shares = np.array(
            [weight * member.finite for weight, member in zip(self.weights.values(), members, strict=True)]
        )
        shares = (shares / np.where(shares.any(axis=0), shares.sum(axis=0), np.nan)).astype(members[0].mean.dtype)
        pairs = list(zip(shares, members, strict=True))
        quantiles = np.sum([share[:, None, None] * np.nan_to_num(member.quantiles) for share, member in pairs], axis=0)
        mean = np.sum([share[:, None] * np.nan_to_num(member.mean) for share, member in pairs], axis=0)
        mean += (self.mean_factor - 1) * (mean - quantiles[..., MEDIAN])
        quantiles += (np.array(self.calibration_factors, np.float32) - 1) * (quantiles - quantiles[..., MEDIAN, None])
        leader = np.nan_to_num(shares).argmax(axis=0)
        return Prediction(
            mean, quantiles, np.array([member.status for member in members])[leader, np.arange(len(mean))]
        )
