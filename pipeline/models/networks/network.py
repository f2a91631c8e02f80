"""Define what the trainer asks of a network, and the settings that networks share."""

from abc import ABC, abstractmethod

from pydantic import Field
from torch import Tensor, nn

from ..features.tensors import Batch
from ..windowed import Outputs, WindowedSettings


class NetworkSettings(WindowedSettings):
    steps: int | None = Field(None, ge=1)
    batch_size: int = Field(64, ge=1)
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.7, ge=0)
    patience: int | None = Field(None, ge=0)  # Training stops after this many checks that go worse; 0 never checks.
    size_weight: float = Field(0.1, ge=0, le=1)
    # Both apply on a GPU only.
    cuda_graphs: bool = False
    mixed_precision: bool = False


class Network(nn.Module, ABC):
    joint = False  # If it is set, a batch holds all variables of each series, side by side.

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def forecast(self, batch: Batch) -> Outputs: ...
