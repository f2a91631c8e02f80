"""Define a convolutional network that reads the window as an image of steps by features."""

import math
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from ...core.history import History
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

DENSE_WIDTH = 128
STATE_WIDTH = 16
LATER_KERNEL_HEIGHT = 3


class CnnSettings(DirectSettings):
    layers: int = Field(1, ge=1, le=3)
    filters: int = Field(64, ge=1)
    kernel_height: int | None = Field(None, ge=1)
    kernel_width: Literal["one", "all"] = "all"
    stride: int | None = Field(None, ge=1)
    pooling: int = Field(1, ge=1)
    stacks: Literal["multi_channel", "multi_head"] = "multi_channel"
    patience: int = Field(3, ge=0)
    learning_rate: float = Field(3e-3, gt=0)


def convolutions(steps: int, features: int, settings: CnnSettings) -> tuple[nn.Sequential, int]:
    """Return one stack of layers, and the width of its output. Kernels shrink to fit what is left of the image."""
    assert settings.kernel_height and settings.stride
    stack, channels, width = nn.Sequential(), 1, features if settings.kernel_width == "all" else 1
    height, stride = settings.kernel_height, settings.stride
    for _ in range(settings.layers):
        height = min(height, steps)
        # The padding goes at the old end, so that the newest step is always covered.
        padding = -(steps - height) % stride
        steps, features = (steps + padding - height) // stride + 1, features - width + 1
        pooling = min(settings.pooling, steps)
        stack.extend(
            [nn.ZeroPad2d((0, 0, padding, 0)), nn.Conv2d(channels, settings.filters, (height, width), (stride, 1))]
        )
        stack.append(nn.ReLU())
        if pooling > 1:
            stack.append(nn.MaxPool2d((pooling, 1), ceil_mode=True))
        steps, channels = math.ceil(steps / pooling), settings.filters
        height, width, stride = LATER_KERNEL_HEIGHT, 1, 1
    return stack.append(nn.Flatten()), channels * steps * features


class CnnNetwork(DirectNetwork):
    def __init__(self, shape: Shape, settings: CnnSettings) -> None:
        super().__init__(shape, settings, state_width=STATE_WIDTH)
        inputs = [
            TARGET_FEATURES,
            *(coding.width for coding in shape.encoder.known + shape.encoder.past),
            shape.calendar,
        ]
        self.widths = [width for width in inputs if width] if settings.stacks == "multi_head" else [image_width(shape)]
        stacks, outputs = zip(*(convolutions(shape.context, width, settings) for width in self.widths), strict=True)
        self.stacks = nn.ModuleList(stacks)
        self.dense = nn.Sequential(
            nn.Dropout(settings.dropout),
            nn.Linear(sum(outputs), DENSE_WIDTH),
            nn.ReLU(),
            nn.Linear(DENSE_WIDTH, shape.horizon * STATE_WIDTH),
            nn.Unflatten(1, (shape.horizon, STATE_WIDTH)),
        )

    def read(self, batch: Batch, profile: Tensor) -> tuple[Tensor, list[Tensor]]:
        images = self.image(batch)[:, None].split(self.widths, dim=3)
        features = torch.cat([stack(image) for stack, image in zip(self.stacks, images, strict=True)], dim=1)
        return self.dense(features), []


class Cnn(DirectModel[CnnSettings]):
    settings_type = CnnSettings

    def build(self) -> Network:
        return CnnNetwork(self.shape, self.settings)

    def defaults(self, history: History) -> dict[str, Any]:
        """Add a default kernel that covers two short seasons, and moves by one."""
        stride = next((season for season in history.layout.seasons if season <= 24), 4)
        return super().defaults(history) | {
            "kernel_height": 2 * stride,
            "stride": min(stride, self.settings.kernel_height or stride),
        }
