"""DeepAR (Salinas et al., 2020): one LSTM over all series that gives a distribution for the next step."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.history import History
from nightcast.pipeline.models.networks.heads import (
    DISTRIBUTIONS,
    DistributionName,
    choose_distribution,
    summarise_paths,
)
from nightcast.pipeline.models.networks.model import NetworkModel
from nightcast.pipeline.models.networks.network import MixingOutput, Network, NetworkSettings, Profile, Shape
from nightcast.pipeline.models.networks.tensors import INPUT_LIMIT, Batch

LONGEST_WARM_UP = 16  # the lags carry the long memory, so the state needs only the recent past


class DeepARSettings(NetworkSettings):
    layers: int = Field(2, ge=1)
    hidden: int = Field(40, ge=1)
    dropout: float = Field(0.0, ge=0, lt=1)
    distribution: DistributionName | None = None
    lags: tuple[Annotated[int, Field(ge=1)], ...] | None = Field(None, min_length=1)
    paths: int = Field(100, ge=2)


def default_lags(seasons: tuple[int, ...], length: int) -> tuple[int, ...]:
    """The last few steps, and the steps at and around one season ago and more."""
    lags = {1, 2, 3, 4}
    for index, season in enumerate(seasons):
        lags |= {season - 1, season + 1, *(season * multiple for multiple in range(1, 3 if index else 5))}
    return tuple(sorted(lag for lag in lags if lag == 1 or lag < length))


class DeepARNetwork(Network):
    lags: Tensor
    covariate_lags: Tensor

    def __init__(self, shape: Shape, settings: DeepARSettings) -> None:
        super().__init__()
        assert settings.distribution and settings.lags
        self.horizon, self.paths = shape.horizon, settings.paths
        self.warm_up = min(shape.context, LONGEST_WARM_UP)
        self.head = DISTRIBUTIONS[settings.distribution]
        self.register_buffer("lags", torch.tensor(settings.lags), persistent=False)
        # The covariates beside a lagged target say how far to trust it: last week's promotion is over.
        self.register_buffer("covariate_lags", torch.tensor([0, 1, *shape.seasons]), persistent=False)
        self.profile = Profile(shape)
        covariates = shape.known * len(self.covariate_lags) + shape.calendar + self.profile.width
        dropout = settings.dropout * (settings.layers > 1)
        self.lstm = nn.LSTM(
            2 * len(self.lags) + covariates, settings.hidden, settings.layers, batch_first=True, dropout=dropout
        )
        self.output = MixingOutput(settings.hidden, self.head.width, len(self.lags) + 1)

    def loss(self, batch: Batch) -> Tensor:
        steps = batch.offsets(-self.warm_up, max(self.horizon, self.warm_up))
        lagged, others = self._inputs(batch, steps)
        states, _ = self.lstm(torch.cat([lagged, others], dim=-1))
        # The warm-up is not scored: its targets went into the scaling, which would give them away.
        raw = self._raw(states[:, self.warm_up :], lagged[:, self.warm_up :], batch)
        return self.head.loss(raw, batch.actual(steps[self.warm_up :]), batch)

    def forecast(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        paths = self.sample(batch)
        return *summarise_paths(paths), paths

    def sample(self, batch: Batch) -> Tensor:
        """Paths in the data's units: windows, horizon, paths. The warm-up runs once for all of them."""
        _, state = self.lstm(torch.cat(self._inputs(batch, batch.offsets(-self.warm_up, 0)), dim=-1))
        state = tuple(part.repeat_interleave(self.paths, dim=1) for part in state)
        steps = batch.offsets(0, self.horizon)
        given, others = self._inputs(batch, steps, sampled=True)
        drawn = given.new_zeros(len(batch), self.paths, self.horizon)
        paths = []
        for step in range(self.horizon):
            lagged = torch.where(self.lags <= step, drawn[..., (step - self.lags).clamp(min=0)], given[:, step, None])
            inputs = torch.cat([lagged, others[:, step, None].expand(-1, self.paths, -1)], dim=-1)
            output, state = self.lstm(inputs.flatten(0, 1)[:, None], state)
            paths.append(self.head.sample(self._raw(output.view(len(batch), self.paths, -1), lagged, batch), batch))
            drawn[..., step] = batch.standardised(paths[-1]).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        return torch.stack(paths, dim=1)

    def _inputs(self, batch: Batch, steps: Tensor, sampled: bool = False) -> tuple[Tensor, Tensor]:
        """The lagged targets of each step, and all its other inputs."""
        offsets = steps[:, None] - self.lags
        lagged, present = batch.target(offsets)
        if sampled:
            present = present.maximum(offsets >= 0)
        known = batch.known(steps[:, None] - self.covariate_lags).flatten(2)
        profile = self.profile(batch)[:, None].expand(-1, len(steps), -1)
        return lagged, torch.cat([present, known, batch.calendar(steps), profile], dim=-1)

    def _raw(self, states: Tensor, lagged: Tensor, batch: Batch) -> Tensor:
        return self.output(states, torch.cat([lagged, batch.zero[:, None].expand(-1, lagged.shape[1], -1)], dim=-1))


class DeepAR(NetworkModel[DeepARSettings]):
    settings_type = DeepARSettings
    windows_at_once = 64

    def build(self) -> Network:
        return DeepARNetwork(self.shape, self.settings)

    def defaults(self, history: History) -> dict[str, Any]:
        name = self.settings.distribution or choose_distribution(history)
        if not DISTRIBUTIONS[name].signed and (history.target < 0).any():
            raise NightcastError(f"the {name} distribution cannot describe negative targets")
        lags = default_lags(history.layout.seasons, history.target.shape[1])
        return super().defaults(history) | {"distribution": name, "lags": lags}
