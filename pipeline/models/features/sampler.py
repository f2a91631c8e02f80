"""Draw training windows on the device."""

import torch
from torch import Tensor

from .shape import Shape
from .tensors import Batch, Tensors

COLD_START_SHARE = 0.02
FEWEST_SERIES_FOR_COLD_START = 10
LATE_SHARE = 0.04
FIRST_SEASON_WEIGHT = 0.3
TIME_BLOCKS = 30


def time_folds(steps: Tensor, length: int, folds: int) -> Tensor:
    """Assign steps to folds by blocks of time, with the newest block in fold 0.

    Series share their shocks, so only whole blocks of time are out of sample.
    """
    return (length - 1 - steps) // max(length // TIME_BLOCKS, 1) % folds


class Sampler:
    """A sampler draws random windows whose first step to forecast has an observation.

    Larger series are drawn more often, by their size to the power `size_weight`; so are recent windows.
    A long series counts for more than a short one, but only by the root of its length.
    """

    def __init__(self, data: Tensors, shape: Shape, size_weight: float = 0.0, joint: bool = False) -> None:
        self._data, self._shape = data, shape
        self._together = data.variables if joint else 1
        valid = ~data.target[:, 1:-1].isnan()
        age = torch.arange(data.steps, 0, -1, device=data.device)
        memory = max(4 * shape.context, 2 * max(shape.seasons, default=0), data.steps / 4)
        weights = valid / (1 + age.double() / memory) ** 2
        # Forecasts will have last year to go by, so windows from before there was one teach less.
        season = max((season for season in shape.seasons if 1.25 * season <= data.steps), default=0)
        weights[:, : max(season - shape.horizon // 2, 0)] *= FIRST_SEASON_WEIGHT
        weights *= (data.own_size.double() ** size_weight / weights.sum(dim=1).clamp(min=1e-9).sqrt())[:, None]
        # Summed on the host, since CUDA's cumulative sum of floats is not repeatable.
        self._cumulative = weights.flatten().cpu().cumsum(dim=0).to(data.device)
        self.device, self.windows = data.device, int(valid.sum())

    def draw(self, size: int, scored: Tensor | None = None) -> Batch:
        data = self._data
        chance = torch.rand(size, dtype=torch.float64, device=data.device) * self._cumulative[-1]
        cells = torch.searchsorted(self._cumulative, chance, right=True).clamp(max=len(self._cumulative) - 1)
        rows, origins = cells // data.steps, cells % data.steps
        # Some windows lose their history, so that the network learns to forecast a new series.
        cold_share = COLD_START_SHARE if data.rows >= FEWEST_SERIES_FOR_COLD_START else 0.0
        hidden_before = torch.where(torch.rand(size, device=data.device) < cold_share, origins, 0)
        # Others lose their last steps, so that it learns to forecast a series that is late.
        late = torch.randint(1 + self._shape.context // 2, (size,), device=data.device)
        late *= torch.rand(size, device=data.device) < LATE_SHARE
        siblings = rows[:, None] // self._together * self._together + torch.arange(self._together, device=data.device)
        origins, hidden_before, late = (
            part[:, None].expand_as(siblings).flatten() for part in (origins, hidden_before, late)
        )
        return Batch(data, siblings.flatten(), origins, self._shape, hidden_before, scored, late)
