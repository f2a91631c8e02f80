"""Fit LightGBM over all series and steps: trees for the target, and more trees for the size of their error."""

import math
from pathlib import Path
from typing import Any, Self

import lightgbm
import numpy as np
import torch
from pydantic import BaseModel, Field
from torch import Tensor

from ..core.executors import thread_limit
from ..core.history import Floats, History, Integers
from ..core.prediction import LEVEL_WEIGHTS, LEVELS
from ..core.progress import check_time_limit
from .features.sampler import Sampler, time_folds
from .features.step_inputs import StepInputs
from .features.tensors import Batch, Tensors
from .windowed import WindowedModel, WindowedSettings

RECENT_LAGS = 6
STEPS_FROM_A_WINDOW = 6  # The steps of one window are much alike, so more windows teach more.
LEAST_SHARE_OF_A_WINDOW = 1 / 8  # Features are computed for every step, so a long horizon must not waste more.
WINDOWS_AT_ONCE = 1024
FOLDS = 3
PARAMETERS = {
    "objective": "huber",
    "alpha": 0.5,
    "metric": "l1",
    "min_data_in_leaf": 50,
    "feature_fraction": 0.5,
    "lambda_l2": 10,
    "max_bin": 63,
    "is_enable_sparse": False,  # LightGBM 4.7 can corrupt a sparse column when it takes a subset of the rows.
    "deterministic": True,
    "force_col_wise": True,
    "boost_from_average": False,
    "verbose": -1,
}
SMALL_TREES = {"num_leaves": 15, "min_data_in_leaf": 300}
BRIEF_SHARE, CORRECTING_TREES = 0.15, 20
PATIENCE = 15
# Errors are skewed near zero, so their shape is kept for each band of a forecast's distance from it, in spreads.
BANDS = (0.25, 0.5, 1.0, 2.0, 4.0)
FEWEST_ERRORS_IN_A_BAND = 300
TREES = "trees.json"


class BoostingSettings(WindowedSettings):
    rows: int | None = Field(None, ge=100)
    trees: int = Field(150, ge=1)
    leaves: int = Field(63, ge=2)
    learning_rate: float = Field(0.15, gt=0)


class Saved(BaseModel):
    boosters: list[str]  # They are in LightGBM's text format: one for each fold, then the spread's.
    correction: str | None
    errors: list[list[float]]


class Boosting(WindowedModel[BoostingSettings]):
    """This model averages one booster a fold.

    Each fold leaves out blocks of time, which stop its training and give its out-of-sample errors.
    """

    settings_type = BoostingSettings
    centres: list[lightgbm.Booster]
    correction: lightgbm.Booster | None = None
    spread: lightgbm.Booster
    errors: Floats  # They are measured in spreads, and shaped (bands, LEVELS).

    def defaults(self, history: History) -> dict[str, Any]:
        observations = int(history.counts.sum())
        # Each observation is the target of many rows, and further ones teach less and less.
        rows = min(4 * observations * min(history.layout.horizon, STEPS_FROM_A_WINDOW), 40_000 + 2 * observations)
        return super().defaults(history) | {"rows": min(max(rows, 1000), 150_000)}

    def learn(self, data: Tensors, parent: Self | None, brief: bool) -> None:
        """Grow the trees afresh, since they cannot unlearn. On a brief night, a few new ones correct the parent's."""
        assert self.settings.rows
        if not (parent and brief):
            self._learn_afresh(*self._sample(data, self.settings.rows))
            return
        self.centres, self.spread, self.errors = parent.centres, parent.spread, parent.errors
        features, target, _, _ = self._sample(data, math.ceil(BRIEF_SHARE * self.settings.rows))
        table = lightgbm.Dataset(features, target - self._centre(features))
        self.correction = lightgbm.train(self._parameters() | SMALL_TREES, table, CORRECTING_TREES)

    def _parameters(self) -> dict[str, Any]:
        settings = {"num_leaves": self.settings.leaves, "learning_rate": self.settings.learning_rate}
        return PARAMETERS | settings | _threads()

    def _learn_afresh(self, features: Floats, target: Floats, zero: Floats, folds: Floats) -> None:
        parameters = self._parameters()
        table = lightgbm.Dataset(features, target, params=parameters)
        self.centres, unseen = [], np.zeros_like(target)
        for fold in np.unique(folds):
            left_out = folds == fold
            fitted, checked = (
                table.subset(np.flatnonzero(rows).tolist()) for rows in (~left_out | left_out.all(), left_out)
            )
            centre = lightgbm.train(
                parameters | {"seed": int(torch.randint(2**30, ()))},
                fitted,
                self.settings.trees,
                [checked],
                callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False), check_time_limit],
            )
            self.centres.append(centre)
            unseen[left_out] = _predict(centre, features[left_out])
        errors = target - unseen
        table.set_label(np.abs(errors) + 1e-3)
        self.spread = lightgbm.train(
            parameters | SMALL_TREES | {"objective": "gamma", "boost_from_average": True}, table, 50
        )
        spread = _predict(self.spread, features)
        bands, errors = _bands(unseen - zero, spread), errors / spread
        by_band = (errors[bands == band] for band in range(len(BANDS) + 1))
        self.errors = np.array(
            [np.quantile(own if len(own) >= FEWEST_ERRORS_IN_A_BAND else errors, LEVELS) for own in by_band]
        )

    def _centre(self, features: Floats) -> Floats:
        centre = np.mean([_predict(booster, features) for booster in self.centres], axis=0)
        return centre + _predict(self.correction, features) if self.correction else centre

    def forecast(self, batch: Batch) -> tuple[Tensor, Tensor]:
        features, base, zero = self._features(batch)
        flat = features.flatten(0, 1).numpy()
        centre = self._centre(flat)
        spread = _predict(self.spread, flat)
        errors = spread[:, None] * self.errors[_bands(centre - zero.flatten().numpy(), spread)]
        offsets = torch.as_tensor(centre[:, None] + errors).float().view(*base.shape, -1)
        quantiles = batch.in_data_units(base[..., None] + batch.noise(offsets) * offsets)
        return quantiles @ torch.as_tensor(LEVEL_WEIGHTS).float(), quantiles

    def _sample(self, data: Tensors, rows: int) -> list[Floats]:
        """Draw rows of features, with the target, the place of zero and the fold of each."""
        sampler, horizon = Sampler(data, self.shape), self.shape.horizon
        share = min(max(STEPS_FROM_A_WINDOW / horizon, LEAST_SHARE_OF_A_WINDOW), 1)
        windows, parts = math.ceil(rows / (share * horizon)), []
        for start in range(0, windows, WINDOWS_AT_ONCE):
            batch = sampler.draw(min(WINDOWS_AT_ONCE, windows - start))
            features, base, zero = self._features(batch)
            steps = batch.offsets(0, horizon)
            values, present = batch.target(steps)
            target, chosen = (values - base) / batch.noise(base), (present > 0) & (torch.rand(present.shape) < share)
            folds = time_folds(batch.origins[:, None] + steps, data.steps, FOLDS)
            parts.append([part[chosen] for part in (features, target, zero, folds)])
        return [torch.cat(part).numpy() for part in zip(*parts, strict=True)]

    def _features(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the features, the baseline that the trees correct, and the correction that would give zero."""
        base, stepwise = StepInputs(self.shape).table(batch)
        lags, _ = batch.target(batch.offsets(-RECENT_LAGS, 0))
        window = torch.cat([lags, batch.summary, batch.static.float(), batch.past(batch.offsets(-1, 0))[:, 0]], dim=1)
        features = torch.cat([stepwise, base[..., None], window[:, None].expand(-1, self.shape.horizon, -1)], dim=2)
        return features, base, (batch.zero - base) / batch.noise(base)

    def save(self, folder: Path) -> None:
        super().save(folder)
        boosters = [booster.model_to_string() for booster in (*self.centres, self.spread)]
        correction = self.correction.model_to_string() if self.correction else None
        (folder / TREES).write_text(
            Saved(boosters=boosters, correction=correction, errors=self.errors.tolist()).model_dump_json(), "utf-8"
        )

    def load(self, folder: Path) -> None:
        super().load(folder)
        saved = Saved.model_validate_json((folder / TREES).read_bytes())
        *self.centres, self.spread = (lightgbm.Booster(model_str=text) for text in saved.boosters)
        self.correction = lightgbm.Booster(model_str=saved.correction) if saved.correction else None
        self.errors = np.array(saved.errors)


def _threads() -> dict[str, Any]:
    """Return LightGBM's thread setting. With `deterministic`, the trees are the same for any number."""
    return {"num_threads": thread_limit.get() or 0}


def _predict(booster: lightgbm.Booster, features: Floats) -> Floats:
    return np.asarray(booster.predict(features, **_threads()))


def _bands(distance: Floats, spread: Floats) -> Integers:
    return np.searchsorted(BANDS, np.abs(distance) / spread)
