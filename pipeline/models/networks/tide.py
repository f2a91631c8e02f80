"""Define a dense encoder-decoder after TiDE (Das et al., 2023), with a linear skip from the history."""

import torch
from pydantic import Field
from torch import Tensor, nn

from ..features.shape import Shape
from ..features.tensors import Batch
from .direct import (
    TARGET_FEATURES,
    DirectModel,
    DirectNetwork,
    DirectSettings,
    image_width,
)
from .network import Network

STATE_WIDTH = 16
PROJECTED_WIDTH = 2


class TideSettings(DirectSettings):
    hidden: int = Field(128, ge=1)
    layers: int = Field(2, ge=0)
    learning_rate: float = Field(3e-3, gt=0)


class TideNetwork(DirectNetwork):
    def __init__(self, shape: Shape, settings: TideSettings) -> None:
        super().__init__(shape, settings, state_width=STATE_WIDTH, own_baselines=1)
        self.covariates = bool(shape.known + shape.past)
        self.project = nn.Sequential(nn.Linear(image_width(shape), 16), nn.ReLU(), nn.Linear(16, PROJECTED_WIDTH))
        hidden = settings.hidden
        step_width = TARGET_FEATURES + PROJECTED_WIDTH if self.covariates else TARGET_FEATURES
        self.encode = nn.Linear(shape.context * step_width + self.profile.width, hidden)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(hidden),
                nn.Linear(hidden, hidden),
                nn.ReLU(),
                nn.Dropout(settings.dropout),
                nn.Linear(hidden, hidden),
            )
            for _ in range(settings.layers)
        )
        self.decode = nn.Sequential(
            nn.LayerNorm(hidden), nn.Dropout(settings.dropout), nn.Linear(hidden, shape.horizon * STATE_WIDTH)
        )
        self.skip = nn.Linear(shape.context, shape.horizon)

    def read(self, batch: Batch, profile: Tensor) -> tuple[Tensor, list[Tensor]]:
        image = self.image(batch)
        parts = [image[..., :TARGET_FEATURES].flatten(1), profile]
        if self.covariates:
            parts.append(self.project(image).flatten(1))
        hidden = self.encode(torch.cat(parts, dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        states = self.decode(hidden).unflatten(1, (self.shape.horizon, STATE_WIDTH))
        return states, [self.skip(image[..., 0])[..., None]]


class Tide(DirectModel[TideSettings]):
    settings_type = TideSettings

    def build(self) -> Network:
        return TideNetwork(self.shape, self.settings)
