"""Define the output heads, which turn a network's raw numbers into a loss and into a forecast.

The first raw number is always a location in standardised units, so a network can add a skip path to it.
"""

import math
from abc import ABC, abstractmethod
from functools import cache
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, distributions
from torch.nn.functional import softplus

from ...core.errors import NightcastError
from ...core.history import History, changes, mean_of_present
from ...core.pinball import pinball
from ...core.prediction import LEVEL_WEIGHTS, LEVELS, MEDIAN, NORMAL_SCORES
from ..features.tensors import Batch

DistributionName = Literal["gaussian", "student_t", "negative_binomial", "gamma"]
SMALLEST_SPREAD = 0.02  # It is a share of the noise.
SMALL_COUNT = 20
DRAWS = 200


class Head(ABC):
    width: ClassVar[int]
    signed: ClassVar[bool] = True

    def loss(self, raw: Tensor, actual: Tensor, batch: Batch) -> Tensor:
        """Return the mean loss over the steps with an observation. The others add nothing, even to the gradient."""
        present = ~actual.isnan()
        losses = self._losses(raw, torch.where(present, actual, batch.scaling(actual)[1]), batch)
        return (losses * present).sum() / present.sum().clamp(min=1)

    @abstractmethod
    def forecast(self, raw: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the mean and the quantiles of each step, in the data's units."""

    @abstractmethod
    def _losses(self, raw: Tensor, actual: Tensor, batch: Batch) -> Tensor: ...


class Distribution(Head):
    def forecast(self, raw: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        return summarise_paths(self.sample(raw[..., None, :].expand(-1, -1, DRAWS, -1), batch))

    @abstractmethod
    def sample(self, raw: Tensor, batch: Batch) -> Tensor:
        """Draw one value in the data's units for each entry of `raw`, which is shaped (windows, ..., paths, width)."""


class Gaussian(Distribution):
    width = 2

    def _losses(self, raw: Tensor, actual: Tensor, batch: Batch) -> Tensor:
        # A context of equal values has a tiny scale, so one jump could outweigh every other window.
        error = (batch.standardised(actual) - raw[..., 0]).clamp(-50, 50) / _spread(raw, batch)
        return _spread(raw, batch).log() + error.square() / 2

    def sample(self, raw: Tensor, batch: Batch) -> Tensor:
        return batch.in_data_units(raw[..., 0] + _spread(raw, batch) * stratified_normal(raw[..., 0]))


class StudentT(Distribution):
    width = 3

    def _losses(self, raw: Tensor, actual: Tensor, batch: Batch) -> Tensor:
        # torch's StudentT validates its degrees whatever it is told, which waits for the device.
        degrees, centre, spread = self._degrees(raw), raw[..., 0], _spread(raw, batch)
        error = (batch.standardised(actual) - centre) / spread
        norm = spread.log() + 0.5 * degrees.log() + 0.5 * math.log(math.pi)
        norm = norm + (0.5 * degrees).lgamma() - (0.5 * (degrees + 1)).lgamma()
        return 0.5 * (degrees + 1) * (error**2 / degrees).log1p() + norm

    def sample(self, raw: Tensor, batch: Batch) -> Tensor:
        half = self._degrees(raw) / 2
        noise = stratified_normal(raw[..., 0]) * _gamma(half, half).sample().rsqrt()
        return batch.in_data_units(raw[..., 0] + _spread(raw, batch) * noise)

    def _degrees(self, raw: Tensor) -> Tensor:
        return 2.5 + 3 * softplus(raw[..., 2])  # They stay above 2, so that paths have a variance.


class Gamma(Distribution):
    width = 2
    signed = False

    def _losses(self, raw: Tensor, actual: Tensor, batch: Batch) -> Tensor:
        scale = batch.scaling(actual)[1]
        return -self._of(raw, batch).log_prob((actual / scale).clamp(min=1e-3))

    def sample(self, raw: Tensor, batch: Batch) -> Tensor:
        return self._of(raw, batch).sample() * batch.scaling(raw[..., 0])[1]

    def _of(self, raw: Tensor, batch: Batch) -> distributions.Gamma:
        mean = _positive_mean(raw, batch)
        shape = 0.05 + (mean / _spread(raw, batch)).square()
        return _gamma(shape, shape / mean)


class NegativeBinomial(Distribution):
    width = 2
    signed = False

    def _losses(self, raw: Tensor, actual: Tensor, batch: Batch) -> Tensor:
        # Differences of log-gammas of large counts need the precision.
        mean, shape = (part.double() for part in self._parameters(raw, batch))
        counts = distributions.NegativeBinomial(shape, logits=(mean / shape).log(), validate_args=False)
        return -counts.log_prob(actual.double()).float()

    def sample(self, raw: Tensor, batch: Batch) -> Tensor:
        mean, shape = self._parameters(raw, batch)
        return torch.poisson(_gamma(shape, shape / mean).sample())

    def _parameters(self, raw: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the mean and the shape. The spread sets what the variance has beyond a Poisson's."""
        mean = _positive_mean(raw, batch)
        return mean * batch.scaling(mean)[1], 0.02 + (mean / _spread(raw, batch)).square()


class Quantiles(Head):
    """This head learns every quantile of the grid by the pinball loss. Each is a step up from the one before."""

    width = len(LEVELS)

    def forecast(self, raw: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        quantiles = batch.in_data_units(self._standardised(raw, batch))
        return quantiles @ _constant(tuple(LEVEL_WEIGHTS), raw.device), quantiles

    def _losses(self, raw: Tensor, actual: Tensor, batch: Batch) -> Tensor:
        error = batch.standardised(actual)[..., None] - self._standardised(raw, batch)
        return 2 * pinball(error, _constant(LEVELS, raw.device)).mean(dim=-1) / batch.noise(actual)

    def _standardised(self, raw: Tensor, batch: Batch) -> Tensor:
        gaps = batch.noise(raw) * raw[..., 1:].clamp(max=5).exp() * _constant(tuple(np.diff(NORMAL_SCORES)), raw.device)
        rising = torch.nn.functional.pad(gaps.cumsum(dim=-1), (1, 0))
        return raw[..., :1] + rising - rising[..., MEDIAN, None]


DISTRIBUTIONS: dict[str, Distribution] = {
    "gaussian": Gaussian(),
    "student_t": StudentT(),
    "negative_binomial": NegativeBinomial(),
    "gamma": Gamma(),
}


def checked_head(name: str, history: History) -> str:
    if name in DISTRIBUTIONS and not DISTRIBUTIONS[name].signed and (history.target < 0).any():
        raise NightcastError(f"the {name} distribution cannot describe negative observations")
    return name


def choose_distribution(history: History) -> DistributionName:
    """Choose the negative binomial for small counts, the Gamma for skewed positive amounts, or else by the tails."""
    target = history.target[history.counts > 0].astype(np.float64)
    present, mean = target[~np.isnan(target)], mean_of_present(target)
    if present.min() >= 0 and (present == present.round()).all() and np.median(mean) <= SMALL_COUNT:
        return "negative_binomial"
    steps = changes(target, history.layout.season if target.shape[1] > 2 * history.layout.season else 1)
    variance = mean_of_present(steps**2)
    if not (varies := variance > 0).any():
        return "student_t"
    if present.min() > 0 and np.median(np.sqrt(variance[varies] / 2) / mean[varies]) > 0.5:
        return "gamma"
    kurtosis = mean_of_present(steps[varies] ** 4) / variance[varies] ** 2
    return "gaussian" if kurtosis.mean() < 3.2 else "student_t"


def stratified_normal(like: Tensor) -> Tensor:
    """Draw normal values that cover the distribution evenly on the last axis, so few paths give steady quantiles."""
    paths = like.shape[-1]
    ranks = torch.rand(min(like[..., 0].numel(), 256), paths, device=like.device).argsort(dim=1)
    shuffles = torch.special.ndtri((ranks + 0.5) / paths)
    return shuffles[torch.randint(len(shuffles), like.shape[:-1], device=like.device)]


def summarise_paths(paths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and the quantiles over the last axis. Path i of n stands for the level (i + ½) / n."""
    count = paths.shape[-1]
    position = (_constant(LEVELS, paths.device) * count - 0.5).clamp(0, count - 1)
    ordered = paths.sort(dim=-1).values
    below, above = ordered[..., position.floor().long()], ordered[..., position.ceil().long()]
    return paths.mean(dim=-1), below.lerp(above, position.frac())


@cache
def _constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """Make a tensor once for each device, since a copy from the host would stall every step."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=torch.float32, device=device)


def _spread(raw: Tensor, batch: Batch) -> Tensor:
    return batch.noise(raw[..., 1]) * (SMALLEST_SPREAD + raw[..., 1].clamp(max=5).exp())


def _positive_mean(raw: Tensor, batch: Batch) -> Tensor:
    """Return the location, kept above zero, in units of the scale."""
    centre, scale = batch.scaling(raw[..., 0])
    return 1e-3 + softplus(raw[..., 0] + centre / scale, beta=4)


def _gamma(shape: Tensor, rate: Tensor) -> distributions.Gamma:
    return distributions.Gamma(shape, rate, validate_args=False)
