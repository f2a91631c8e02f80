"""Define the layers that networks share."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..features.shape import Shape
from ..features.step_inputs import StepInputs
from ..features.tensors import Batch, squashed

EMBEDDING_WIDTH = 12
UNKNOWN_SHARE = 0.1
STEP_WIDTH = 64


class Profile(nn.Module):
    """This layer gives what holds for a whole window: its scale, and an embedding of its static covariates."""

    starts: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        sizes = torch.tensor([coding.size for coding in shape.encoder.static.values()], dtype=torch.int64)
        self.register_buffer("starts", sizes.cumsum(0) - sizes, persistent=False)
        self.embedding = nn.Parameter(0.05 * torch.randn(int(sizes.sum()), EMBEDDING_WIDTH if len(sizes) else 0))
        self.width = shape.summary + self.embedding.shape[1]

    def forward(self, batch: Batch) -> Tensor:
        codes = batch.static
        if not codes.shape[1]:
            return batch.summary
        if self.training:  # Hiding some codes trains the unknown category too.
            codes = codes * (torch.rand(codes.shape, device=codes.device) > UNKNOWN_SHARE)
        embedded = nn.functional.embedding(codes + self.starts, self.embedding)
        return torch.cat([batch.summary, embedded.sum(dim=1)], dim=1)


class MixingOutput(nn.Module):
    """This layer gives a head's raw numbers, whose location is a learnt average of baselines, corrected.

    Copying last week's value through a hidden layer takes long to learn; choosing how much of it to take does not.
    Corrections are in units of the window's noise, and may follow given trends or the baselines' disagreement.
    """

    def __init__(self, hidden: int, head_width: int, baselines: int, trends: int) -> None:
        super().__init__()
        self.widths = [1, head_width - 1, baselines, baselines + trends]
        self.linear = nn.Linear(hidden, sum(self.widths))
        with torch.no_grad():
            self.linear.weight.mul_(0.1)
            self.linear.bias.zero_()
            self.linear.bias[head_width] = 1  # The first baseline is the best to start from.

    def forward(self, state: Tensor, baselines: Tensor, trends: Tensor, batch: Batch) -> Tensor:
        shift, others, preferences, weights = self.linear(state).split(self.widths, dim=-1)
        noise = batch.noise(baselines)
        average = ((3 * preferences).softmax(dim=-1) * baselines).sum(dim=-1, keepdim=True)
        signals = torch.cat([0.15 * squashed((baselines - average.detach()) / noise), 0.25 * trends], dim=-1)
        return torch.cat([average + noise * (shift + (weights * signals).sum(dim=-1, keepdim=True)), others], dim=-1)


class StepDecoder(nn.Module):
    """This layer turns what is known at the origin into raw numbers, shaped (windows, horizon, `head_width`)."""

    def __init__(self, shape: Shape, head_width: int, state_width: int, own_baselines: int = 0) -> None:
        super().__init__()
        self.inputs = StepInputs(shape)
        baselines = self.inputs.baselines + own_baselines
        self.join = nn.Linear(state_width + 2 * baselines + self.inputs.trends + self.inputs.auxiliary, STEP_WIDTH)
        self.refine = nn.Linear(STEP_WIDTH, STEP_WIDTH)
        self.output = MixingOutput(STEP_WIDTH, head_width, baselines, self.inputs.trends)

    def forward(self, batch: Batch, states: Sequence[Tensor], own_baselines: Sequence[Tensor] = ()) -> Tensor:
        baselines, trends, auxiliary = self.inputs(batch)
        baselines = torch.cat([baselines, *own_baselines], dim=2)
        disagreement = squashed((baselines - baselines[..., :1]) / batch.noise(baselines))
        states = [state.expand(-1, baselines.shape[1], -1) for state in states]
        inputs = torch.cat([*states, baselines, disagreement / 2, trends / 2, auxiliary], dim=2)
        hidden = self.join(inputs).relu()
        return self.output(hidden + self.refine(hidden).relu(), baselines, trends, batch)
