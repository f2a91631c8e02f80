"""Forecast each series with the pretrained network, helped by its own regression on any known covariates."""

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from ...core.errors import NightcastError
from ...core.history import Flags, Floats, Future, History, is_whole, mean_of_present
from ...core.prediction import LEVEL_WEIGHTS, Prediction
from ...core.settings import Settings
from ..bounds import is_signed
from ..features.events import event_factors, without_events
from ..features.shape import Shape
from ..protocol import Model
from . import LONGEST_CONTEXT, LONGEST_HORIZON
from .inference import forecast
from .regression.effects import effects, fit_penalties
from .regression.solving import Penalties

REGRESSED_POWER = 0.5  # Effects on a square root lie between those that add and those that multiply.
RECENT_STEPS, FALLEN_SHARE, FALLEN_POWER = 32, 0.1, 0.25
LEARNT = "learnt.json"


class PfnSettings(Settings):
    context: int = Field(LONGEST_CONTEXT, ge=1, le=LONGEST_CONTEXT)


class Learnt(BaseModel):
    shape: Shape
    penalties: Penalties


class Pfn(Model[PfnSettings]):
    settings_type = PfnSettings
    uses_covariates = True
    learnt: Learnt | None = None  # Without known covariates there is nothing to learn.

    def fit(self, history: History, parent: Self | None, seed: int, brief: bool = False) -> None:
        if history.layout.horizon > LONGEST_HORIZON:
            raise NightcastError(f"pfn forecasts at most {LONGEST_HORIZON} periods ahead")
        if parent and brief:
            self.learnt = parent.learnt
        elif history.layout.known and history.counts.any():
            shape = Shape.of(history, self.settings.context, window_only=False)
            rooted, _ = _rooted(history, _event_factors(history, history.known[:, :0], shape), REGRESSED_POWER)
            self.learnt = Learnt(shape=shape, penalties=fit_penalties(rooted, seed))

    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        learnt, steps = self.learnt, history.target.shape[1]
        factors = _event_factors(history, future.known, learnt.shape if learnt else None)
        rooted, powers = _rooted(history, factors, REGRESSED_POWER if learnt else 1)
        effect = effects(rooted, future, learnt.penalties if learnt else {})
        roots = forecast(rooted.target, effect, history.layout, self.settings.context)
        quantiles = _raised(roots, 1 / powers[..., None]) * factors[:, steps:, None]
        # The network's quantiles are smooth, so those of a slow seller would lie just beside zero and bias its mean.
        smallest = np.where(is_signed(history.target), -np.inf, np.where(is_whole(history.target), 0.5, 0))
        quantiles[quantiles < smallest[:, None, None]] = 0
        return Prediction.of(quantiles @ LEVEL_WEIGHTS, quantiles)

    def save(self, folder: Path) -> None:
        if self.learnt:
            (folder / LEARNT).write_text(self.learnt.model_dump_json(), "utf-8")

    def load(self, folder: Path) -> None:
        if (folder / LEARNT).exists():
            self.learnt = Learnt.model_validate_json((folder / LEARNT).read_bytes())


def _event_factors(history: History, future_known: Floats, shape: Shape | None) -> Floats:
    if not shape:
        return np.ones((len(history.target), history.target.shape[1] + future_known.shape[1]), np.float32)
    return event_factors(shape.events, history.target, shape.encoder.known_features(history, future_known))


def _rooted(history: History, factors: Floats, power: float) -> tuple[History, Floats]:
    """Divide out the events, and raise each row that is not signed to a power. Return the history and the powers."""
    target = without_events(history.target, factors)
    powers = np.where(is_signed(target), 1, np.where(_has_fallen(target), FALLEN_POWER, power))[:, None].astype("f4")
    return replace(history, target=_raised(target, powers)), powers


def _has_fallen(target: Floats) -> Flags:
    """Whether a series goes on at so small a share of its usual size that its detail would be lost in the scale."""
    recent = target[:, -RECENT_STEPS:]
    is_selling = 2 * (recent > 0).sum(axis=1) > (~np.isnan(recent)).sum(axis=1)
    return is_selling & (mean_of_present(recent) < FALLEN_SHARE * mean_of_present(target[:, -LONGEST_CONTEXT:]))


def _raised(values: Floats, powers: Floats) -> Floats:
    return np.sign(values) * np.abs(values) ** powers
