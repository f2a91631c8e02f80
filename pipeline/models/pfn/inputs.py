"""Turn series into what the network reads, and into the baseline forecasts that it mixes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

SEASONS = 2
PROFILES = 1 + 4 * SEASONS  # The first is flat.
SPANS = (1, 4, 16, 64, 256)  # A level is the mean of this many of the newest values.
BASELINES = PROFILES * (1 + len(SPANS))
STEP_FEATURES = 6 + 2 * PROFILES + 4 * SEASONS
SERIES_FEATURES = 5 + 2 * SEASONS + BASELINES
SMALLEST_WEIGHT = 1e-12  # Denormal numbers would slow a processor down.
MEMORY = 128  # A value that has this many newer ones counts for a quarter in a series' scale.


@dataclass(frozen=True)
class Scaling:
    """The remainder of each series once its covariates' effect is taken off, standardised by its recent values."""

    values: Tensor  # They are zero where missing.
    present: Tensor
    weights: Tensor
    centre: Tensor
    scale: Tensor

    @classmethod
    def of(cls, remainder: Tensor) -> Self:
        present, values = (~remainder.isnan()).float(), remainder.nan_to_num()
        weights = present / (1 + _newer(present) / MEMORY) ** 2
        centre = _mean(values, weights)
        # A few values understate the deviation.
        floor = _mean(values.abs(), weights) * (1e-4 + 0.5 / (1 + present.sum(dim=1, keepdim=True)) ** 2)
        scale = _mean((values - centre).abs(), weights).maximum(floor)
        scale = torch.where(scale > 0, scale, 1)
        return cls((values - centre) / scale * present, present, weights, centre, scale)

    def naive_error(self, lag: int) -> Tensor:
        """Return the mean absolute change over `lag` steps. With few changes to go by, it is near the deviation."""
        weights = self.weights[:, lag:] * self.present[:, :-lag]
        changes = (self.values[:, lag:] - self.values[:, :-lag]).abs()
        return ((changes * weights).sum(dim=1, keepdim=True) + 0.5) / (weights.sum(dim=1, keepdim=True) + 0.5)


@dataclass(frozen=True)
class Inputs:
    """Everything but the scaling is in standardised units. Missing steps before a series' start change nothing."""

    scaling: Scaling
    noise: Tensor  # It is the error of the best naive forecast of one step, shaped (rows, 1).
    steps: Tensor  # They are shaped (rows, context + horizon, STEP_FEATURES).
    series: Tensor  # They are shaped (rows, SERIES_FEATURES).
    baselines: Tensor  # They are shaped (rows, horizon, BASELINES).
    patterns: Tensor  # These are the profiles and the effect, shaped (rows, horizon, PROFILES).

    @classmethod
    def of(cls, target: Tensor, effect: Tensor, seasons: Sequence[int]) -> Self:
        """`effect` is what known covariates are thought to add to each step of the target and then of the horizon."""
        context, horizon = target.shape[1], effect.shape[1] - target.shape[1]
        scaling = Scaling.of(target - effect[:, :context])
        values, present = scaling.values, scaling.present
        seasons = [*seasons, *[0] * SEASONS][:SEASONS]
        errors = torch.cat([scaling.naive_error(lag or 1) for lag in (1, *seasons)], dim=1)
        noise = errors.amin(dim=1, keepdim=True)

        seasonal = [_seasonal(scaling, noise, season, horizon) for season in seasons]
        profiles = torch.cat([torch.zeros_like(effect)[..., None], *(part for part, _ in seasonal)], dim=2)
        residuals = values[..., None] - profiles[:, :context]
        newer = _newer(present)
        masks = torch.stack([present * (newer < span) for span in SPANS], dim=1)
        levels = masks @ residuals / masks.sum(dim=2, keepdim=True).clamp(min=1)
        level = levels[:, len(SPANS) // 2, None]
        levels = pad(levels, (0, 0, 0, 1))
        baselines = (profiles[:, context:, None] + levels[:, None]).flatten(2)

        relative = (effect - _mean(effect[:, :context], scaling.weights)) / scaling.scale
        changes = pad(values.diff(dim=1) * present[:, :-1], (1, 0)) / noise
        observed = torch.stack([values, torch.ones_like(values), (target == 0).float(), changes], dim=2)
        observed = torch.cat([observed, (residuals - level) / noise[..., None]], dim=2) * present[..., None]
        is_ahead = pad(torch.zeros_like(values), (0, horizon), value=1)
        steps = [
            pad(observed, (0, 0, 0, horizon)),
            torch.stack([is_ahead, relative, relative / noise], dim=2),
            profiles[..., 1:],
            *(described for _, described in seasonal),
        ]
        has_started = pad(present.cumsum(dim=1).clamp(max=1), (0, horizon), value=1)
        series = [
            -(scaling.centre + _mean(effect[:, :context], scaling.weights)) / scaling.scale / 4,
            (target.nan_to_num() >= 0).all(dim=1, keepdim=True).float(),
            present.sum(dim=1, keepdim=True).log1p() / 2 - 2,
            noise.log(),
            (errors / noise).log(),
            *(torch.full_like(noise, math.log1p(season) / 2) for season in seasons),
            ((levels - level) / noise[..., None]).flatten(1),
        ]
        return cls(
            scaling,
            noise,
            compressed(torch.cat(steps, dim=2)) * has_started[..., None],
            compressed(torch.cat(series, dim=1)),
            baselines,
            torch.cat([profiles[..., 1:], relative[..., None]], dim=2)[:, context:],
        )


def compressed(values: Tensor) -> Tensor:
    """Leave small values nearly as they are, and let large ones grow by their logarithm."""
    return (1.5 * (1 + values.abs()).log()).copysign(values)


def _seasonal(scaling: Scaling, noise: Tensor, season: int, horizon: int) -> tuple[Tensor, Tensor]:
    """Return four seasonal profiles, and four features that describe them, for each step through the horizon.

    A step's profile comes from earlier seasons alone, so the network can see how well it has served.
    """
    values, present = scaling.values, scaling.present
    context = values.shape[1]
    if not season:
        return (values.new_zeros(len(values), context + horizon, 4),) * 2
    deviations = values - _moving_mean(values, present, season)
    smoothed = _moving_mean(deviations, present, max(season // 13, 3 if season > 12 else 1))
    sources = [(values, 0.05), (deviations, 0.6), (deviations, 0.92), (smoothed, 0.8)]
    profiles = [_earlier_seasons(source, present, season, decay, horizon) for source, decay in sources]
    means, seen = [mean for mean, _ in profiles], profiles[2][1]
    misses = (deviations - means[2][:, :context]).abs() / noise
    dispersion, _ = _earlier_seasons(misses, present, season, 0.85, horizon)
    angles = (torch.arange(-context, horizon, device=values.device) % season / season * math.tau).expand_as(seen)
    return torch.stack(means, dim=2), torch.stack([seen, dispersion, angles.sin(), angles.cos()], dim=2)


def _earlier_seasons(values: Tensor, present: Tensor, season: int, decay: float, horizon: int) -> tuple[Tensor, Tensor]:
    """Return the exponentially weighted mean of each step's values in earlier seasons, and the sum of the weights."""
    context, padding = values.shape[1], -values.shape[1] % season
    folded = pad(torch.stack([values * present, present]), (padding, 0)).unflatten(2, (-1, season))
    cycles = torch.arange(folded.shape[2] + 1, device=values.device)
    ages = cycles[:, None] - cycles[:-1] - 1
    is_remembered = (ages >= 0) & (ages < math.log(SMALLEST_WEIGHT, decay))
    sums, weights = (torch.where(is_remembered, decay**ages, 0) @ folded).flatten(2)[..., padding:]
    steps = torch.arange(context + horizon, device=values.device)
    steps = torch.where(steps < context, steps, context + (steps - context) % season)
    return (sums / weights.clamp(min=1e-9))[:, steps], weights[:, steps]


def _moving_mean(values: Tensor, present: Tensor, width: int) -> Tensor:
    """Return the centred moving mean. At a series' ends the window stops, so that it still spans a whole season."""
    context = values.shape[1]
    starts = (torch.arange(context, device=values.device) - width // 2).clamp(max=context - width)
    starts = starts.maximum(present.argmax(dim=1, keepdim=True))
    ends = (starts + width).clamp(max=context)
    sums, counts = (
        (running := pad(part.cumsum(dim=1), (1, 0))).gather(1, ends) - running.gather(1, starts)
        for part in (values * present, present)
    )
    return sums / counts.clamp(min=1)


def _newer(present: Tensor) -> Tensor:
    """Count the values that follow each step."""
    return present.sum(dim=1, keepdim=True) - present.cumsum(dim=1)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True).clamp(min=1e-9)
