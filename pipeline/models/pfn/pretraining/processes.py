"""Draw the random processes of which generated series are made, with other parameters for each row."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

PROFILE_POINTS, HARMONICS = 128, 24


@dataclass(frozen=True)
class Draws:
    """Parameters are shaped (rows, 1) and processes (rows, steps). Both are made on torch's default device.

    No process is scaled by its own values, since its past would then tell of its future.
    """

    rows: int
    steps: int

    @property
    def time(self) -> Tensor:
        return torch.arange(self.steps, dtype=torch.float32)

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return torch.empty(self.rows, 1).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, probability: float) -> Tensor:
        return self.uniform() < probability

    def sign(self, positive: float) -> Tensor:
        return 2.0 * self.chance(positive) - 1

    def size(self, probability: float, median: float, spread: float = 0.9) -> Tensor:
        """Draw a log-normal size for a component that only some series have."""
        return self.chance(probability) * torch.empty(self.rows, 1).log_normal_(math.log(median), spread)

    def normal(self) -> Tensor:
        return torch.randn(self.rows, self.steps)

    def occurs(self, rate: Tensor | float) -> Tensor:
        return torch.rand(self.rows, self.steps) < rate

    def shocks(self) -> Tensor:
        """Draw white noise whose tails may be heavy and lopsided."""
        heaviness, skew = self.chance(0.75) * self.uniform(0, 0.8), self.chance(0.4) * self.uniform(-0.4, 0.7)
        normal = self.normal()
        return (normal + skew * (normal.square() - 1) / 2) * (heaviness * self.normal() - heaviness**2).exp()

    def filtered(self, shocks: Tensor, order: Tensor | float, memory: Tensor) -> Tensor:
        """Integrate shocks to a fractional order, and let them fade over `memory` steps. Order 1 gives an AR(1)."""
        lags = self.time[1:]
        response = pad((((lags - 1 + order) / lags).log() - 1 / memory).cumsum(dim=1), (1, 0)).exp()
        return _convolved(shocks, response)

    def echoed(self, values: Tensor, season: int, share: Tensor) -> Tensor:
        """Apply a seasonal AR(1), which repeats a share of each value one season later."""
        return _convolved(values, (self.time % season == 0) * share ** (self.time // season))

    def drifting(self, shortest: float, longest: float) -> Tensor:
        """Draw a Gaussian process of about unit variance, with a memory between the two."""
        return self.filtered(self.normal(), self.uniform(0.8, 1.8), self.log_uniform(shortest, longest))

    def held(self, values: Tensor, segments: Tensor) -> Tensor:
        """Give every step of a segment the same one of `values`."""
        return values.gather(1, segments.long().expand_as(values) % self.steps)

    def runs(self, share: Tensor, length: Tensor) -> Tensor:
        """Mark about `share` of the steps, in runs of about `length`."""
        return self.held(self.occurs(share), self.occurs(1 / length).cumsum(dim=1))

    def periodic(self, cycle: Tensor | float, smoothness: Tensor) -> Tensor:
        """Draw a pattern of unit variance that repeats every `cycle` steps. Some have sharp peaks."""
        orders = torch.arange(1, HARMONICS + 1)
        waves = torch.randn(self.rows, HARMONICS, dtype=torch.complex64) / orders**smoothness
        profile = _standardised(torch.fft.irfft(pad(waves, (1, 0)), PROFILE_POINTS))
        profile = _standardised(torch.where(self.chance(0.3), (profile * self.uniform(0.3, 1.5)).exp(), profile))
        position = (self.time / cycle % 1 * PROFILE_POINTS).expand(self.rows, -1)
        below, above = (profile.gather(1, (position.long() + shift) % PROFILE_POINTS) for shift in (0, 1))
        return below.lerp(above, position.frac())


def _convolved(values: Tensor, response: Tensor) -> Tensor:
    """Apply a causal filter that keeps the variance of white noise."""
    steps = values.shape[1]
    size = 2 ** math.ceil(math.log2(2 * steps))
    response = response / response.norm(dim=1, keepdim=True)
    return torch.fft.irfft(torch.fft.rfft(values, size) * torch.fft.rfft(response, size), size)[:, :steps]


def _standardised(profile: Tensor) -> Tensor:
    return (profile - profile.mean(dim=1, keepdim=True)) / profile.std(dim=1, keepdim=True)
