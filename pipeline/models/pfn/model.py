"""Forecast each series with the pretrained network, helped by its own regression on any known covariates."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import BaseModel, Field
from safetensors.torch import load_file

from ...core.errors import NightcastError
from ...core.history import Floats, Future, History, Layout
from ...core.prediction import LEVEL_WEIGHTS, Prediction
from ...core.progress import with_progress
from ...core.settings import Settings
from ..bounds import is_signed
from ..device import seeded
from ..features.events import event_factors, without_events
from ..features.shape import Shape
from ..protocol import Model
from ..regression.effects import effects, fit_penalties
from ..regression.solving import Penalties
from . import LONGEST_CONTEXT, LONGEST_HORIZON, PATCH
from .inputs import Inputs
from .network import PfnNetwork

WEIGHTS = Path(__file__).with_name("weights.safetensors")
STEPS_AT_ONCE = 16_384  # Larger batches fall out of the processor's cache.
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
            rooted, _, _ = _rooted(history, history.known[:, :0], shape)
            self.learnt = Learnt(shape=shape, penalties=fit_penalties(rooted, seed))

    def predict(self, history: History, future: Future, seed: int) -> Prediction:
        if self.learnt:
            rooted, powers, factors = _rooted(history, future.known, self.learnt.shape)
            roots = self._quantiles(rooted, effects(rooted, future, self.learnt.penalties))
            quantiles: Floats = _raised(roots, 1 / powers[..., None]) * factors[..., None]
        else:
            no_effect = np.zeros((len(history.target), len(history.phases) + len(future.phases)), np.float32)
            quantiles = self._quantiles(history, no_effect)
        # Quantiles below zero would pull the mean of a slow seller down.
        quantiles = np.where(is_signed(history.target)[:, None, None], quantiles, quantiles.clip(min=0))
        return Prediction.of(quantiles @ LEVEL_WEIGHTS, quantiles)

    def _quantiles(self, history: History, effect: Floats) -> Floats:
        target, layout = history.target[:, -self.settings.context :], history.layout
        quantiles, observed = Prediction.blank(len(target), layout.horizon).quantiles, ~np.isnan(target)
        lengths, rows = target.shape[1] - observed.argmax(axis=1), np.flatnonzero(observed.any(axis=1))
        rows = rows[np.argsort(lengths[rows], kind="stable")]  # A batch costs as much as its longest series.
        size = STEPS_AT_ONCE // (target.shape[1] + layout.horizon)
        with seeded(0, torch.device("cpu")), torch.inference_mode():
            for start in with_progress(range(0, len(rows), size), "batches"):
                batch = rows[start : start + size]
                length = lengths[batch].max()
                quantiles[batch] = _forecast(target[batch, -length:], effect[batch, -length - layout.horizon :], layout)
        return quantiles

    def save(self, folder: Path) -> None:
        if self.learnt:
            (folder / LEARNT).write_text(self.learnt.model_dump_json(), "utf-8")

    def load(self, folder: Path) -> None:
        if (folder / LEARNT).exists():
            self.learnt = Learnt.model_validate_json((folder / LEARNT).read_bytes())


def _rooted(history: History, future_known: Floats, shape: Shape) -> tuple[History, Floats, Floats]:
    """Divide out the events and take square roots. Return the history, each row's power and the events to come.

    Effects on a root lie between those that add and those that multiply. A signed series keeps its values.
    """
    factors = event_factors(shape.events, history.target, shape.encoder.known_features(history, future_known))
    powers = np.where(is_signed(history.target)[:, None], np.float32(1), np.float32(0.5))
    rooted = replace(history, target=_raised(without_events(history.target, factors), powers))
    return rooted, powers, factors[:, history.target.shape[1] :]


def _raised(values: Floats, powers: Floats) -> Floats:
    return np.sign(values) * np.abs(values) ** powers


def _forecast(target: Floats, effect: Floats, layout: Layout) -> Floats:
    """Pad the series to whole patches, and return the network's quantiles in their units."""
    before, after = -target.shape[1] % PATCH, -layout.horizon % PATCH
    inputs = Inputs.of(
        torch.tensor(np.pad(target, [(0, 0), (before, 0)], constant_values=np.nan), dtype=torch.float32),
        torch.tensor(np.pad(effect, [(0, 0), (before, after)], mode="edge")),
        [season for season in layout.seasons if season <= LONGEST_CONTEXT],
    )
    remainder = _network()(inputs) * inputs.scaling.scale[..., None] + inputs.scaling.centre[..., None]
    return remainder[:, : layout.horizon].numpy() + effect[:, -layout.horizon :, None]


@cache
def _network() -> PfnNetwork:
    network = PfnNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval()
