"""Drawing training windows on the device."""

import torch
from torch import Tensor

from nightcast.pipeline.models.networks.tensors import Batch, Tensors

COLD_START_SHARE = 0.02
FEWEST_SERIES_FOR_COLD_START = 10


class Sampler:
    """A window is valid if its first step to forecast has a target.

    Larger series are drawn more often, by their size to the power `size_weight`; so are recent windows.
    A long series counts for more than a short one, but only by the root of its length.
    """

    def __init__(
        self, data: Tensors, context: int, steps: range, size_weight: float, half_life: float, joint: bool
    ) -> None:
        self._data, self._context, self._steps = data, context, steps
        self._together = data.variables if joint else 1
        valid = ~data.target[:, 1 + steps.start : 1 + steps.stop].isnan()
        age = torch.arange(len(steps), 0, -1, device=data.device)
        weights = valid * (1 / (1 + age / half_life) ** 2).double()
        weights *= (data.own_size.double() ** size_weight / weights.sum(dim=1).clamp(min=1e-9).sqrt())[:, None]
        self._cumulative = weights.flatten().cumsum(dim=0)
        self.empty = not valid.any()

    def draw(self, size: int) -> Batch:
        data = self._data
        chance = torch.rand(size, dtype=torch.float64, device=data.device) * self._cumulative[-1]
        cells = torch.searchsorted(self._cumulative, chance, right=True).clamp(max=len(self._cumulative) - 1)
        rows, origins = cells // len(self._steps), self._steps.start + cells % len(self._steps)
        # Some windows lose their history, so that the network learns to forecast a new series.
        cold_share = COLD_START_SHARE * (data.rows >= FEWEST_SERIES_FOR_COLD_START)
        hidden_before = origins * (torch.rand(size, device=data.device) < cold_share)
        siblings = rows[:, None] // self._together * self._together + torch.arange(self._together, device=data.device)
        return Batch(
            data, siblings.flatten(), self._for_siblings(origins), self._context, self._for_siblings(hidden_before)
        )

    def _for_siblings(self, values: Tensor) -> Tensor:
        return values[:, None].expand(-1, self._together).flatten()
