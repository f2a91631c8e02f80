"""Define DeepAR (Salinas et al., 2020), one LSTM over all series that gives a distribution for the next step."""

from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from ...core.history import History
from ..features.shape import Shape
from ..features.tensors import INPUT_LIMIT, Batch, squashed
from .heads import (
    DISTRIBUTIONS,
    DistributionName,
    checked_head,
    choose_distribution,
    summarise_paths,
)
from .layers import MixingOutput, Profile, StepDecoder
from .model import NetworkModel
from .network import Network, NetworkSettings

State = tuple[Tensor, Tensor]
LONGEST_WARM_UP = 16  # The lags carry the long memory, so the state needs only the recent past.
OUTLOOK_WIDTH = 12
MOST_UNROLLED = 32_000  # By default, one training unrolls at most this many steps of the LSTM.
PATHS = 50  # Fifty stratified paths reach the 1% quantile.


class DeepARSettings(NetworkSettings):
    layers: int = Field(2, ge=1)
    hidden: int = Field(40, ge=1)
    dropout: float = Field(0.0, ge=0, lt=1)
    distribution: DistributionName | None = None
    lags: tuple[Annotated[int, Field(ge=1)], ...] | None = Field(None, min_length=1)
    paths: int | None = Field(None, ge=2)
    batch_size: int = Field(32, ge=1)
    learning_rate: float = Field(1e-2, gt=0)


def default_lags(seasons: tuple[int, ...], length: int) -> tuple[int, ...]:
    """Return the lags of the last few steps, and of those at and around one season ago and more."""
    lags = {1, 2, 3, 4}
    for index, season in enumerate(seasons):
        lags |= {season - 1, season + 1, season + 2, *(season * multiple for multiple in range(1, 3 if index else 5))}
    return tuple(sorted(lag for lag in lags if lag == 1 or lag < length))


class Inputs(NamedTuple):
    """These are the LSTM's inputs, each shaped (windows, steps, width)."""

    lagged: Tensor
    present: Tensor
    expected: Tensor  # This is what the outlook was for each lag.
    others: Tensor  # The step's own outlook comes first.

    def at(self, steps: slice) -> "Inputs":
        return Inputs(*(part[:, steps] for part in self))


class DeepARNetwork(Network):
    """This network reads each step's lags and its outlook, which is a first forecast made at the origin.

    A network that is taught one step ahead learns to lean on the last value, and drifts over a long horizon.
    The outlook, and how far the lags have strayed from it, gives the paths somewhere to return to.
    """

    lags: Tensor
    changes: Tensor

    def __init__(self, shape: Shape, settings: DeepARSettings) -> None:
        super().__init__()
        assert settings.distribution and settings.lags and settings.paths
        self.horizon, self.paths = shape.horizon, settings.paths
        self.warm_up = min(shape.context, LONGEST_WARM_UP)
        self.head = DISTRIBUTIONS[settings.distribution]
        self.register_buffer("lags", torch.tensor(settings.lags), persistent=False)
        self.register_buffer("changes", _changes(settings.lags, shape.seasons), persistent=False)
        self.profile = Profile(shape)
        self.outlook = StepDecoder(shape, OUTLOOK_WIDTH, self.profile.width)
        lags, trends = len(self.lags), len(self.lags) + len(self.changes)
        width = 2 * lags + trends + OUTLOOK_WIDTH + shape.known + shape.calendar + self.profile.width
        dropout = settings.dropout if settings.layers > 1 else 0.0  # It applies only between layers.
        self.lstm = nn.LSTM(width, settings.hidden, settings.layers, batch_first=True, dropout=dropout)
        self.output = MixingOutput(settings.hidden, self.head.width, lags + 2, trends)

    def loss(self, batch: Batch) -> Tensor:
        inputs = self._inputs(batch)
        raw, _ = self._unroll(batch, inputs)
        # The warm-up is not scored: its observations went into the scaling, which would give them away.
        actual = batch.outcome(batch.offsets(0, self.horizon))
        present = ~actual.isnan()
        outlook_error = (batch.standardised(actual).nan_to_num() - inputs.others[:, self.warm_up :, 0]) * present
        outlook_loss = (outlook_error.abs() / batch.noise(actual)).sum() / present.sum().clamp(min=1)
        return self.head.loss(raw[:, self.warm_up :], actual, batch) + outlook_loss

    def forecast(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return summarise_paths(self.sample(batch))

    def sample(self, batch: Batch) -> Tensor:
        """Draw paths in the data's units, shaped (windows, horizon, paths). The warm-up runs once for all of them."""
        inputs = self._inputs(batch)
        _, state = self._unroll(batch, inputs.at(slice(self.warm_up)))
        state = (state[0].repeat_interleave(self.paths, dim=1), state[1].repeat_interleave(self.paths, dim=1))
        drawn, paths = inputs.lagged.new_zeros(len(batch), self.paths, self.horizon), []
        for step in range(self.horizon):
            given, sampled = inputs.at(slice(self.warm_up + step, self.warm_up + step + 1)), self.lags <= step
            lagged = torch.where(sampled, drawn[..., (step - self.lags).clamp(min=0)], given.lagged)
            raw, state = self._unroll(
                batch, given._replace(lagged=lagged, present=given.present.maximum(sampled)), state
            )
            paths.append(self.head.sample(raw, batch))
            drawn[..., step] = batch.standardised(paths[-1]).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        return torch.stack(paths, dim=1)

    def _inputs(self, batch: Batch) -> Inputs:
        steps, profile = batch.offsets(-self.warm_up, self.horizon), self.profile(batch)[:, None]
        outlook = nn.functional.pad(self.outlook(batch, [profile]), (0, 0, self.warm_up, 0))
        before = steps[:, None] - self.lags
        lagged, present = batch.target(before)
        expected = torch.where(before >= 0, outlook[:, (before + self.warm_up).clamp(min=0), 0].detach(), lagged)
        others = [outlook, batch.known(steps), batch.calendar(steps), profile.expand(-1, len(steps), -1)]
        return Inputs(lagged, present, expected, torch.cat(others, dim=2))

    def _unroll(self, batch: Batch, inputs: Inputs, state: State | None = None) -> tuple[Tensor, State]:
        """Run the LSTM, and return the head's raw numbers and the new state.

        Axis 1 of `lagged` is steps; or, going on from a `state`, it is the paths of one step.
        """
        lagged, width = inputs.lagged, inputs.lagged.shape[1]
        changes = lagged @ self.changes.T * (inputs.present @ self.changes.abs().T == 2)
        trends = squashed(torch.cat([changes, (lagged - inputs.expected) * inputs.present], 2) / batch.noise(lagged))
        present, others, zero = (
            part.expand(-1, width, -1) for part in (inputs.present, inputs.others, batch.zero[:, None])
        )
        features = torch.cat([lagged, trends / 2, present, others], dim=2)
        outputs, state = self.lstm(features if state is None else features.flatten(0, 1)[:, None], state)
        baselines = torch.cat([others[..., :1].detach(), lagged, zero], dim=2)
        return self.output(outputs.reshape(len(batch), width, -1), baselines, trends, batch), state


def _changes(lags: tuple[int, ...], seasons: tuple[int, ...]) -> Tensor:
    """Return a matrix whose rows subtract one lag from another, to give recent and seasonal changes."""
    pairs = [(1, 2), (2, 3), (1, 4)]
    for season in seasons:
        pairs += [
            (1, season + 1),
            (2, season + 2),
            (season, 2 * season),
            (season, season + 1),
            (2 * season, 3 * season),
        ]
    rows = [[(lag == new) - (lag == old) for lag in lags] for new, old in pairs if new in lags and old in lags]
    return torch.tensor(rows, dtype=torch.float32).view(len(rows), len(lags))


class DeepAR(NetworkModel[DeepARSettings]):
    settings_type = DeepARSettings
    windows_at_once = 64

    def build(self) -> Network:
        return DeepARNetwork(self.shape, self.settings)

    def most_steps(self, history: History) -> int:
        """Limit the default training steps. Every step of a window is scored, so a long horizon needs fewer."""
        return max(MOST_UNROLLED // (LONGEST_WARM_UP + history.layout.horizon), 200)

    def defaults(self, history: History) -> dict[str, Any]:
        name = checked_head(self.settings.distribution or choose_distribution(history), history)
        lags = default_lags(history.layout.seasons, history.target.shape[1])
        return super().defaults(history) | {"distribution": name, "lags": lags, "paths": PATHS}
