"""How the members' forecasts become one."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from nightcast.pipeline.prediction import Prediction, Status


class Blend(BaseModel, frozen=True):
    weights: dict[str, float]

    def combine(self, predictions: Mapping[str, Prediction]) -> Prediction:
        """The weighted mean of means and of quantiles, over the members that can forecast each row."""
        members = [predictions[name] for name in self.weights]
        shares = np.array(
            [weight * member.finite for weight, member in zip(self.weights.values(), members, strict=True)]
        )
        shares = (shares / np.where(shares.any(axis=0), shares.sum(axis=0), np.nan)).astype(np.float32)
        pairs = list(zip(shares, members, strict=True))
        return Prediction(
            np.sum([share[:, None] * np.nan_to_num(member.mean) for share, member in pairs], axis=0),
            np.sum([share[:, None, None] * np.nan_to_num(member.quantiles) for share, member in pairs], axis=0),
            np.min([np.where(share > 0, member.status, Status.NOT_FORECAST) for share, member in pairs], axis=0),
        )
