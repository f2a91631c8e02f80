"""What the trainer asks of a network, and the settings and parts that networks share."""

from abc import ABC, abstractmethod

import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn

from nightcast.pipeline.models.encoder import Encoder
from nightcast.pipeline.models.networks.tensors import SUMMARY_WIDTH, Batch
from nightcast.pipeline.settings import Settings

EMBEDDING_WIDTH = 12
UNKNOWN_SHARE = 0.1


class NetworkSettings(Settings):
    """A setting left at None is worked out from the data."""

    context: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=1)
    batch_size: int = Field(64, ge=1)
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    size_weight: float = Field(0.1, ge=0, le=1)


class Shape(BaseModel, frozen=True):
    """What a network needs to know about the data in order to be built."""

    encoder: Encoder
    horizon: int
    context: int
    seasons: tuple[int, ...]  # those that the training data is long enough to show
    length: int
    variables: int

    @property
    def known(self) -> int:
        return sum(coding.width for coding in self.encoder.known)

    @property
    def past(self) -> int:
        return sum(coding.width for coding in self.encoder.past)

    @property
    def calendar(self) -> int:
        return 2 * sum(self.encoder.harmonics)


class Network(nn.Module, ABC):
    joint = False  # whether a batch holds all variables of each series, side by side

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def forecast(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor | None]:
        """The mean, the quantiles, and the sample paths if there are any."""


class Profile(nn.Module):
    """What holds for a whole window: its scale, and an embedding of its static covariates."""

    starts: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        sizes = torch.tensor([coding.size for coding in shape.encoder.static.values()], dtype=torch.int64)
        self.register_buffer("starts", sizes.cumsum(0) - sizes, persistent=False)
        self.embedding = nn.Parameter(0.05 * torch.randn(int(sizes.sum()), EMBEDDING_WIDTH if len(sizes) else 0))
        self.width = SUMMARY_WIDTH + self.embedding.shape[1]

    def forward(self, batch: Batch) -> Tensor:
        codes = batch.static
        if not codes.shape[1]:
            return batch.summary
        if self.training:  # so that the unknown category is trained too
            codes = codes * (torch.rand(codes.shape, device=codes.device) > UNKNOWN_SHARE)
        return torch.cat(
            [batch.summary, nn.functional.embedding(codes + self.starts, self.embedding).sum(dim=1)], dim=1
        )


class MixingOutput(nn.Module):
    """A head's raw numbers, with the location a learnt mix of given values, such as last week's.

    Copying a value through a hidden layer takes long to learn; choosing how much of it to take does not.
    """

    def __init__(self, hidden: int, head_width: int, choices: int) -> None:
        super().__init__()
        self.linear = nn.Linear(hidden, head_width + choices)
        self.head_width = head_width
        with torch.no_grad():
            self.linear.weight.mul_(0.1)
            self.linear.bias.zero_()

    def forward(self, state: Tensor, choices: Tensor) -> Tensor:
        location, others, weights = self.linear(state).tensor_split([1, self.head_width], dim=-1)
        return torch.cat([location + (weights * choices).sum(dim=-1, keepdim=True), others], dim=-1)
