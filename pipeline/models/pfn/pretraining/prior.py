"""Generate the series that the network learns from. They stand for what is believed of a series before it is seen."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .processes import Draws

YEAR = 365.25
Component = tuple[Tensor, Tensor]  # These are its size and its values, of about unit variance.


@dataclass(frozen=True)
class Sampling:
    """How often a series is observed, and the lengths that such series tend to have."""

    share: float
    per_day: float
    seasons: tuple[int, ...]
    contexts: tuple[int, ...]
    horizons: tuple[int, ...]


SAMPLINGS = (
    Sampling(0.02, 288, (288, 2016), (1024, 2048), (48, 288)),
    Sampling(0.01, 144, (144, 1008), (1024, 2048), (48, 144, 288)),
    Sampling(0.04, 96, (96, 672), (512, 2048, 2048), (32, 96, 192, 384)),
    Sampling(0.03, 48, (48, 336), (512, 2048, 2048), (48, 96, 336)),
    Sampling(0.23, 24, (24, 168), (128, 512, 1024, 2048, 2048), (32, 48, 176, 176, 336)),
    Sampling(0.02, 6, (6, 42), (128, 512, 2048), (16, 48)),
    Sampling(0.29, 1, (7, 364), (64, 128, 256, 512, 512, 1024, 1024, 2048), (16, 32, 32, 64, 64, 96, 368)),
    Sampling(0.03, 5 / 7, (5, 260), (64, 256, 1024, 2048), (16, 32, 64)),
    Sampling(0.17, 1 / 7, (52,), (32, 64, 128, 128, 256, 256, 1024), (16, 16, 32, 64)),
    Sampling(0.10, 12 / YEAR, (12,), (32, 64, 128, 256, 512), (16, 32)),
    Sampling(0.02, 4 / YEAR, (4,), (32, 64, 128), (16,)),
    Sampling(0.04, 1 / YEAR, (), (32, 32, 64, 256, 1024), (16, 16, 64)),
)


def generate(sampling: Sampling, rows: int, context: int, horizon: int) -> tuple[Tensor, Tensor]:
    """Return series with NaN where they are missing, and a rough estimate of their covariates' effect."""
    draws = Draws(rows, context + horizon)
    seasonal = _seasonal(draws, sampling)
    levels, noise = _levels(draws, sampling), _noise(draws, sampling, _total(seasonal))
    # Some series are nearly all season, and some nearly all level.
    regular, smooth = (torch.where(draws.chance(0.14), draws.log_uniform(0.01, 0.5), 1) for _ in range(2))
    seasonal, others = _scaled(seasonal, smooth), _scaled(levels + _scaled(noise, smooth), regular)
    norm = torch.cat([size for size, _ in seasonal + others], dim=1).norm(dim=1, keepdim=True)
    seasons, rest = _total(seasonal) / norm, _total(others) / norm

    variation = draws.log_uniform(0.04, 1.2)
    growing = (variation * (seasons + rest)).clamp(max=8).exp()
    adding = draws.chance(0.85) + variation * (seasons + rest)
    rectified = (seasons + draws.uniform(-0.5, 1)).relu() * (2 * rest).sigmoid()
    lumps = (draws.size(0.7, 0.4, 0.6).clamp(max=1.2) * draws.normal()).exp()
    counts = torch.poisson((draws.log_uniform(0.05, 50) * growing * lumps).clamp(max=1e6))
    kind = draws.uniform()
    values = torch.where(kind < 0.45, growing, adding)
    values = torch.where(kind < 0.8, values, torch.where(kind < 0.85, rectified, counts))

    effect, estimate = _effect(draws, sampling, context)
    has_covariates = (kind < 0.8) & draws.chance(0.45)
    estimate = estimate + (kind >= 0.45) * draws.chance(0.6) * seasons
    values, estimate = values + has_covariates * variation * effect, has_covariates * variation * estimate
    outages = draws.chance(0.06) & draws.runs(draws.log_uniform(0.005, 0.2), draws.log_uniform(1, 50))
    length = torch.where(draws.chance(0.1), draws.log_uniform(2, context), draws.uniform(0.4, 1.2) * context)
    age = draws.time - (context - length)
    # A new shop or product takes a while to reach its level.
    launch = 1 - draws.chance(0.12) * (-(age.relu() + 0.5) / (draws.log_uniform(0.01, 0.4) * length)).exp()
    values = torch.where(outages, 0, values * launch)
    return torch.where((age < 0) | _gaps(draws, sampling), torch.nan, values), estimate * launch


def _total(components: list[Component]) -> Tensor:
    return torch.stack([size * values for size, values in components]).sum(dim=0)


def _scaled(components: list[Component], factor: Tensor) -> list[Component]:
    return [(factor * size, values) for size, values in components]


def _levels(draws: Draws, sampling: Sampling) -> list[Component]:
    """Draw swings, a wandering level, a trend and changes of regime. Slower series trend more often."""
    steps = draws.steps
    swings = draws.filtered(draws.shocks(), draws.uniform(0.3, 1.6), draws.log_uniform(2, 300))
    order = torch.where(draws.chance(0.35), 1, draws.uniform(0.6, 1.8))  # Many series are plain random walks.
    wandering = draws.filtered(draws.shocks(), order, draws.log_uniform(0.2 * steps, 10 * steps))
    slope = 1 + draws.uniform(0, 1.5) * draws.drifting(0.05 * steps, steps)
    trend = draws.sign(0.75) * (slope.cumsum(dim=1) / steps - 0.5) * 3
    segments = draws.occurs(draws.log_uniform(0.5 / steps, 0.1)).cumsum(dim=1)
    regimes = draws.held(draws.normal() * draws.occurs(draws.uniform(0.3, 1.3)), segments)
    trending = 0.15 if sampling.per_day > 1 else 0.35 if sampling.per_day > 0.1 else 0.75
    return [
        (draws.size(0.8, 0.45), swings),
        (draws.size(0.7, 0.6, 1.1), wandering),
        (draws.size(trending, 0.7 if sampling.per_day > 0.1 else 1.5, 1.0), trend),
        (draws.size(0.3, 0.5), regimes),
    ]


def _noise(draws: Draws, sampling: Sampling, seasonal: Tensor) -> list[Component]:
    """Draw noise of short memory whose variance changes, noise that echoes each season, and spikes."""
    volatility = draws.uniform(0, 0.6) * draws.drifting(3, 300) + draws.uniform(-0.2, 0.6) * seasonal.tanh()
    order = draws.uniform(0.01, 1.4 if sampling.per_day > 1 else 0.9)
    noise = draws.filtered(draws.shocks() * volatility.exp(), order, draws.log_uniform(0.3, 8))
    spikes = draws.runs(draws.log_uniform(0.003, 0.12), draws.log_uniform(1, 4)) * (draws.normal() / 2).exp()
    components = [(draws.size(1, 0.35, 1.0), noise), (draws.size(0.25, 0.6), 3 * draws.sign(0.65) * spikes)]
    for season in sampling.seasons[:1]:
        echoes = draws.filtered(draws.shocks(), order, draws.log_uniform(0.3, 8))
        size = draws.size(0.75 if sampling.per_day > 1 else 0.35, 0.25)
        components.append((size, draws.echoed(echoes, season, draws.uniform(0.3, 0.98))))
    return components


def _seasonal(draws: Draws, sampling: Sampling) -> list[Component]:
    per_day = sampling.per_day
    # Not every cycle is the calendar's.
    other = draws.log_uniform(2, max(draws.steps / 3, 3))
    other = torch.where(draws.chance(0.5), other, other.round())
    components = [(draws.size(0.1, 0.4), draws.periodic(other, draws.uniform(1, 3)))]
    if sampling.seasons:
        yearly = _evolving(draws, YEAR * per_day, draws.uniform(1.2 if per_day > 0.5 else 0.5, 3))
        components.append((draws.size(0.7, 0.7), yearly))
    if 0.1 < per_day <= 1:
        components.append((draws.size(0.5, 0.6), _festivals(draws, per_day)))
        components.append((draws.size(0.12, 0.3), draws.periodic(YEAR / 12 * per_day, draws.uniform(0.5, 2))))
    if 0.5 < per_day <= 1:
        components.append((draws.size(0.7, 0.4, 1.0), _evolving(draws, round(7 * per_day), draws.uniform(0.3, 2))))
    if per_day == 1:
        components.append((draws.size(0.45, 0.6), -2 * draws.sign(0.7) * _days_off(draws, per_day)))
    if per_day > 1:
        daily, off = _evolving(draws, per_day, draws.uniform(0.8, 2.5)), _days_off(draws, per_day)
        quiet = draws.uniform(0, 0.8) * draws.periodic(per_day, draws.uniform(1, 2.5)) - draws.uniform(-0.3, 1.5)
        daily = daily + off * draws.size(0.65, 0.5, 0.6).clamp(max=1) * (quiet - draws.uniform(0.3, 1) * daily)
        components.append((draws.size(0.92, 1.2), daily))
        components.append((draws.size(0.3, 0.2), draws.periodic(7 * per_day, draws.uniform(0.3, 2))))
    return components


def _evolving(draws: Draws, cycle: float, smoothness: Tensor) -> Tensor:
    """Draw a seasonal pattern whose shape and size change slowly."""
    change = sum(draws.periodic(cycle, smoothness) * draws.drifting(cycle, 40 * cycle) for _ in range(2))
    size = 1 + draws.log_uniform(0.02, 0.4) * draws.drifting(cycle / 3, 20 * cycle)
    return size * (draws.periodic(cycle, smoothness) + draws.log_uniform(0.02, 0.5) * change)


def _days_off(draws: Draws, per_day: float) -> Tensor:
    """Mark Sundays and a few holidays with 1, and Saturdays with less."""
    days = ((draws.time + draws.uniform(0, 7 * per_day).floor()) // per_day).long()
    holidays = draws.held(draws.occurs(draws.chance(0.7) * draws.uniform(0, 0.04)), days)
    return torch.where((days % 7 == 6) | holidays, 1, (days % 7 == 5) * draws.uniform(0, 1.5).clamp(max=1))


def _festivals(draws: Draws, per_day: float) -> Tensor:
    """Draw yearly peaks and dips that build up before their date. Some move from year to year, as Easter does."""
    total = torch.zeros(draws.rows, draws.steps)
    for share in (1, 0.7, 0.5, 0.3):
        days = draws.time / per_day + draws.uniform(0, YEAR)
        moved = draws.chance(0.2) * 10 * draws.held(draws.normal(), days // YEAR)
        distance = days % YEAR - YEAR / 2 + moved
        width = torch.where(distance < 0, draws.log_uniform(0.5, 25), draws.log_uniform(0.5, 8)) + 0.4 / per_day
        total += draws.size(share, 2.5, 0.6) * draws.sign(0.55) * (-(distance / width).square()).exp()
    return total


def _effect(draws: Draws, sampling: Sampling, context: int) -> tuple[Tensor, Tensor]:
    """Draw the effect of weather and of promotions, and an estimate that may be too small, too large or spurious."""
    day, season = max(sampling.per_day, 1), min(sampling.seasons, default=1)
    weather = draws.drifting(day / 2, 30 * day) + draws.uniform(0, 1.2) * draws.periodic(season, draws.uniform(1.5, 3))
    weather = torch.where(draws.chance(0.3), (weather + draws.uniform(-1, 1)).abs(), weather)
    promotions = draws.runs(draws.log_uniform(0.02, 0.4), draws.log_uniform(1, 7 * day)) * 2.5 * draws.sign(0.6)
    estimate = draws.size(0.7, 0.9) * weather + draws.size(0.55, 0.9) * promotions
    truth = draws.chance(0.95) * (1 + draws.uniform(0, 0.3) * draws.normal()[:, :1])
    truth = truth + draws.log_uniform(0.02, 0.4) * draws.drifting(day, 200 * day)
    # An estimate from a short history fits that history better than it fits the future.
    overfit = (draws.time >= context) * draws.uniform() * 60 / (60 + context)
    return estimate * (truth + draws.log_uniform(0.01, 0.3) * draws.normal()) * (1 - overfit), estimate


def _gaps(draws: Draws, sampling: Sampling) -> Tensor:
    """Mark the values that were lost, and the times at which a series is regularly closed."""
    gaps = draws.chance(0.25) & draws.runs(draws.log_uniform(0.005, 0.3), draws.log_uniform(1, draws.steps / 16))
    for season in sampling.seasons[:1]:
        gaps |= draws.chance(0.08) & (draws.periodic(season, draws.uniform(1, 2)) > draws.uniform(0.5, 1.5))
    return gaps
