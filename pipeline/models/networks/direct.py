"""Define the base of the networks that forecast all steps of the horizon at once."""

from abc import abstractmethod
from typing import Any, Literal, TypeVar

import torch
from pydantic import Field
from torch import Tensor

from ...core.history import History
from ..features.shape import Shape
from ..features.tensors import Batch, squashed
from .heads import DISTRIBUTIONS, DistributionName, Quantiles, checked_head
from .layers import Profile, StepDecoder
from .model import NetworkModel
from .network import Network, NetworkSettings

TARGET_FEATURES = 3


class DirectSettings(NetworkSettings):
    distribution: DistributionName | Literal["quantiles"] = "quantiles"
    dropout: float = Field(0.3, ge=0, lt=1)
    window_only: bool = False


class DirectNetwork(Network):
    """A subclass reads the context into a state for each step. The step's own inputs join it on the way out."""

    def __init__(self, shape: Shape, settings: DirectSettings, state_width: int, own_baselines: int = 0) -> None:
        super().__init__()
        self.shape = shape
        self.head = DISTRIBUTIONS.get(settings.distribution) or Quantiles()
        self.profile = Profile(shape)
        self.step_decoder = StepDecoder(shape, self.head.width, state_width + self.profile.width, own_baselines)

    @abstractmethod
    def read(self, batch: Batch, profile: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the states, and any baselines of the network's own, each shaped (windows, horizon, width)."""

    def image(self, batch: Batch) -> Tensor:
        """Return the context, shaped (windows, steps, features).

        The features are the target, its mask and its change, the covariates and the calendar.
        """
        steps = batch.offsets(-self.shape.context, 0)
        values, present = batch.target(steps)
        lag = next((season for season in self.shape.seasons if season <= self.shape.context), 1)
        before, was_present = batch.target(steps - lag)
        change = (
            squashed((values - before) / batch.noise(values))
            * present
            * was_present
            * (steps - lag >= -self.shape.reach)
        )
        parts = [
            torch.stack([values, present, change / 2], dim=2),
            batch.known(steps),
            batch.past(steps),
            batch.calendar(steps),
        ]
        return torch.cat(parts, dim=2)

    def forward(self, batch: Batch) -> Tensor:
        profile = self.profile(batch)
        states, own = self.read(batch, profile)
        return self.step_decoder(batch, [states, profile[:, None]], own)

    def loss(self, batch: Batch) -> Tensor:
        return self.head.loss(self(batch), batch.outcome(batch.offsets(0, self.shape.horizon)), batch)

    def forecast(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.head.forecast(self(batch), batch)


def image_width(shape: Shape) -> int:
    return TARGET_FEATURES + shape.known + shape.past + shape.calendar


SettingsType = TypeVar("SettingsType", bound=DirectSettings)


class DirectModel(NetworkModel[SettingsType]):
    def defaults(self, history: History) -> dict[str, Any]:
        checked_head(self.settings.distribution, history)
        return super().defaults(history)
