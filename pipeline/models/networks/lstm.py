"""Define an LSTM encoder-decoder that reads all targets of a series and forecasts them jointly."""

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


class LstmSettings(DirectSettings):
    hidden: int = Field(48, ge=1)
    layers: int = Field(1, ge=1)


class LstmNetwork(DirectNetwork):
    joint = True

    def __init__(self, shape: Shape, settings: LstmSettings) -> None:
        super().__init__(shape, settings, state_width=settings.hidden)
        width = image_width(shape) + TARGET_FEATURES * (shape.variables - 1)
        self.encoder = nn.LSTM(width, settings.hidden, settings.layers, batch_first=True)
        self.decoder = nn.LSTM(settings.hidden, settings.hidden, settings.layers, batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.to_variables = nn.Linear(settings.hidden, shape.variables * settings.hidden)

    def read(self, batch: Batch, profile: Tensor) -> tuple[Tensor, list[Tensor]]:
        # The image is shaped (series, variables, steps, features).
        image = self.image(batch).unflatten(0, (-1, self.shape.variables))
        targets, shared = image[..., :TARGET_FEATURES].transpose(1, 2).flatten(2), image[:, 0, :, TARGET_FEATURES:]
        encoded, _ = self.encoder(torch.cat([targets, shared], dim=2))
        decoded, _ = self.decoder(self.dropout(encoded[:, -1:]).expand(-1, self.shape.horizon, -1))
        states = self.to_variables(self.dropout(decoded)).unflatten(2, (self.shape.variables, -1))
        return states.transpose(1, 2).flatten(0, 1), []


class Lstm(DirectModel[LstmSettings]):
    settings_type = LstmSettings

    def build(self) -> Network:
        return LstmNetwork(self.shape, self.settings)
