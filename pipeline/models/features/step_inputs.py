"""Compute what is known at the origin about each step of the horizon, for models that forecast all at once."""

import torch
from torch import Tensor

from .shape import Shape
from .tensors import INPUT_LIMIT, Batch, squashed

SHORT_SEASONS_BACK = 4
LONG_SEASONS_BACK = 2
REGRESSION_PENALTY = 0.5
LEVELLED_SEASONS = 6
SEASON_DECAY = 0.75
REGRESSED_CONTEXTS = 3
MOST_HORIZONS_AHEAD = 5


class StepInputs:
    """Calling this on a batch gives three kinds of input, each shaped (windows, horizon, width).

    `baselines` are simple forecasts of the standardised target, and the first is their blend by recent error.
    `trends` are recent changes, in units of the noise. `auxiliary` features help to tell which of these to trust.
    The attributes of the same names hold their widths.
    """

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._spans = [min(span, shape.context) for span in (1, 4, max(shape.horizon, 12))]
        self._backs = [
            min(LONG_SEASONS_BACK if index else SHORT_SEASONS_BACK, shape.reach // season)
            for index, season in enumerate(shape.seasons)
        ]
        self._regresses = bool(shape.known) and not shape.window_only
        seasons, lags, spans = len(shape.seasons), sum(self._backs), len(self._spans)
        self.baselines = 3 + spans + lags + 9 * seasons
        if self._regresses:
            self.baselines += 2
        self.trends = 3 + (spans + 1) * seasons
        self.auxiliary = 2 + lags + shape.calendar
        if not shape.window_only:
            self.auxiliary += shape.known * (1 + seasons)

    def __call__(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        shape, steps = self._shape, batch.offsets(0, self._shape.horizon)

        def for_each_step(values: Tensor) -> Tensor:
            return values[:, None].expand(-1, len(steps), -1)

        levels, _ = self._levels(batch, 0)
        distance = (1 + steps + batch.gap[:, None])[..., None]  # It counts from the last observation.
        ahead = distance / len(steps)
        slope = levels[:, 2:] - self._levels(batch, self._spans[2])[0][:, 2:]
        baselines = [for_each_step(torch.cat([batch.zero, 0 * batch.zero, levels], dim=1))]
        trends = [for_each_step(levels[:, :2] - levels[:, 1:]), slope[:, None] * ahead]
        auxiliary = [ahead.clamp(max=MOST_HORIZONS_AHEAD), 1 / distance, batch.calendar(steps)]
        naive = [for_each_step(levels[:, :1] + levels[:, 1:2]) / 2]
        for season, backs in zip(shape.seasons, self._backs, strict=True):
            latest = steps % season - season  # This is the last step before the origin at the same point of the season.
            lags, present = batch.target(latest[:, None] - season * batch.offsets(0, backs))
            usual = self._seasonal_mean(batch, season, levels[:, 2:])[:, steps % season, None]
            lags = torch.where(present > 0, lags, usual)
            # A holiday may fall a step earlier or later than last time.
            beside, was_present = batch.target((steps[:, None] + 2 * batch.offsets(0, 2) - 1) % season - season)
            beside = torch.where(was_present > 0, beside, lags[..., :1])
            then, now = self._paired_levels(batch, season)
            growth = for_each_step(now - then)
            ratio = for_each_step(
                ((now - batch.zero + 1e-2).abs() / (then - batch.zero + 1e-2).abs().clamp(min=1e-2)).clamp(0.5, 2)
            )
            zero = batch.zero[:, None]
            baselines += [
                lags,
                usual,
                beside,
                lags[..., :1] + growth[..., 1:2],
                zero + (lags[..., :1] - zero) * ratio[..., 1:],
            ]
            baselines.append(self._levelled_seasons(batch, season, usual))
            seasons_ahead = (1 + steps // season)[:, None]
            trends += [growth * seasons_ahead, (lags[..., :1] - lags[..., min(1, backs - 1), None]) * seasons_ahead]
            auxiliary.append(present)
            # Growth goes on only as far as the newest values still show it, since a step is no trend.
            lasting = growth[..., 1:2].clamp(growth[..., 2:].clamp(max=0), growth[..., 2:].clamp(min=0))
            naive.append(lags[..., :1] + lasting / 2)
        if not shape.window_only:
            auxiliary += [batch.known(offsets) for offsets in (steps, *(steps % s - s for s in shape.seasons))]
        if self._regresses:
            baselines.append(self._regression(batch))
        blend = (torch.cat(naive, dim=2) * batch.naive_weights[:, None]).sum(dim=2, keepdim=True)
        all_baselines = torch.cat([blend, *baselines], dim=2).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        return all_baselines, squashed(torch.cat(trends, dim=2) / batch.noise(blend)), torch.cat(auxiliary, dim=2)

    def table(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the first baseline, and columns for a regression to explain its error in units of the noise."""
        baselines, trends, auxiliary = self(batch)
        disagreement = squashed((baselines[..., 1:] - baselines[..., :1]) / batch.noise(baselines))
        return baselines[..., 0], torch.cat([disagreement, trends, auxiliary], dim=2)

    def _recent(self, batch: Batch, back: int) -> tuple[Tensor, Tensor]:
        """Return the observations that end `back` steps before the last one, newest first, and their mask."""
        return batch.target_before_gap(-batch.offsets(1, self._spans[-1] + 1) - back)

    def _means(self, values: Tensor, present: Tensor) -> Tensor:
        """Return the mean of the newest values present, for each span."""
        rank = present.cumsum(dim=-1)
        masks = torch.stack([present * (rank <= span) for span in self._spans], dim=-2)
        return (masks * values[..., None, :]).sum(dim=-1) / masks.sum(dim=-1).clamp(min=1)

    def _levels(self, batch: Batch, back: int) -> tuple[Tensor, Tensor]:
        values, present = self._recent(batch, back)
        return self._means(values, present), present

    def _paired_levels(self, batch: Batch, season: int) -> tuple[Tensor, Tensor]:
        """Return the levels a season ago and now, over the steps that both have."""
        (then, was_present), (now, present) = self._recent(batch, season), self._recent(batch, 0)
        return self._means(then, was_present * present), self._means(now, was_present * present)

    def _seasonal_mean(self, batch: Batch, season: int, otherwise: Tensor) -> Tensor:
        """Return the mean over the last few seasons at each point of the season that the horizon reaches."""
        shape = self._shape
        backs = season * batch.offsets(1, 1 + min(max(shape.context // season, 3), shape.reach // season))
        values, present = batch.target(batch.offsets(0, min(season, shape.horizon))[:, None] - backs)
        count = present.sum(dim=2)
        return torch.where(count > 0, values.sum(dim=2) / count.clamp(min=1), otherwise)

    def _levelled_seasons(self, batch: Batch, season: int, otherwise: Tensor) -> Tensor:
        """Return the mean of past seasons, each brought to the present level as each span measures it."""
        shape = self._shape
        backs = season * batch.offsets(1, 1 + min(LEVELLED_SEASONS, shape.reach // season))[:, None]
        recent = -batch.offsets(1, self._spans[-1] + 1)
        (now, present), (then, was_present) = batch.target_before_gap(recent), batch.target_before_gap(recent - backs)
        both = present[:, None] * was_present
        # Both are shaped (windows, backs, spans).
        now, then = (self._means(values, both) for values in (now[:, None], then))
        zero = batch.zero[:, None]
        ratio = ((now - zero).abs() + 1e-2) / ((then - zero).abs() + 1e-2)
        # A change of level scales a series that stays well above zero, and shifts any other.
        ratio = torch.where((now - zero).minimum(then - zero) > 0.5, ratio.clamp(0.4, 2.5), 1)
        # Both are shaped (windows, backs, horizon).
        lags, weights = batch.target(batch.offsets(0, shape.horizon) % season - backs)
        weights = weights * both.amax(dim=2, keepdim=True) * SEASON_DECAY ** (backs / season)
        total = weights.sum(dim=1)[..., None]
        levelled = (weights * lags).mT @ ratio + weights.mT @ (now - ratio * then)
        return torch.where(total > 0, levelled / total.clamp(min=1e-6), otherwise)

    def _regression(self, batch: Batch) -> Tensor:
        """Forecast each window by its own ridge regression on its known covariates and short cycles.

        The result has two columns: the fit as it is, and the fit shifted by its recent residuals.
        """
        shape = self._shape
        length = min(REGRESSED_CONTEXTS * shape.context, shape.length)
        steps = batch.offsets(-length, shape.horizon)
        cycles = zip(shape.encoder.harmonics, shape.cycles, strict=True)
        short = 2 * sum(harmonics for harmonics, cycle in cycles if 3 * cycle <= length and cycle % 1 == 0)
        known = batch.known(steps)
        design = torch.cat(
            [known, batch.calendar(steps)[..., :short], known.new_full((*known.shape[:2], 1), 10)], dim=2
        )
        values, present = batch.target(steps[:length])
        weighted = design[:, :length] * (present * (3 * steps[:length] / length).exp())[..., None]
        gram = weighted.mT @ design[:, :length] + REGRESSION_PENALTY * torch.eye(design.shape[2], device=known.device)
        fitted = design @ torch.linalg.solve_ex(gram, weighted.mT @ values[..., None]).result
        residual = ((values - fitted[:, :length, 0]) * present)[:, -self._spans[-1] // 2 :].mean(dim=1)
        return torch.cat([fitted[:, length:], fitted[:, length:] + residual[:, None, None]], dim=2)
