"""Keep each series on the device once, and gather batches of windows from there."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...core.history import Floats, Future, History, mean_of_present
from .events import event_factors, without_events
from .shape import Shape

INPUT_LIMIT = 12.0  # It is in standard deviations of the context.
LEVEL_VALUES = 14
SMALLEST_SCALE = 1e-3  # It is a share of the series' size.


class Tensors:
    """This holds a history's arrays on the device.

    Each has a blank step at both ends, on which any position outside the series lands.
    """

    def __init__(self, history: History, future: Future | None, shape: Shape, device: torch.device) -> None:
        self.device, encoder = device, shape.encoder
        self.rows, self.steps = history.target.shape
        self.variables = len(history.layout.variables)
        future = future or Future(history.known[:, :0], history.phases[:0])
        known = encoder.known_features(history, future.known)
        factors = event_factors(shape.events, history.target, known)
        self.future_factors = self._floats(factors[:, self.steps :])
        history = replace(history, target=without_events(history.target, factors))
        self.target = self._padded(history.target, np.nan)
        self.last_level = self._padded(_last_levels(history.target), np.nan)
        self.past = self._padded(encoder.past_features(history))
        self.known = self._padded(known)
        self.calendar = self._padded(encoder.calendar_features(np.concatenate([history.phases, future.phases]))[None])
        codes = encoder.static_codes(history)
        self.static = torch.as_tensor(codes, device=device)
        expected, own = encoder.expected_size(codes), mean_of_present(np.abs(history.target))
        self.expected_level = self._floats(encoder.sign * expected)
        self.own_size = self._floats(np.where(own > 0, own, expected))
        self.typical_size = float(np.exp(encoder.size_base))

    def _floats(self, values: Floats) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _padded(self, values: Floats, blank: float = 0.0) -> Tensor:
        return self._floats(np.pad(values, [(0, 0), (1, 1), *[(0, 0)] * (values.ndim - 2)], constant_values=blank))


def _last_levels(target: Floats) -> Floats:
    """Return, at each step, the mean of the last few values up to it, however long ago they were."""
    missing = np.isnan(target)
    packed = np.take_along_axis(target, np.argsort(missing, axis=1, kind="stable"), axis=1)
    sums, seen = np.pad(packed.cumsum(axis=1, dtype=np.float64), [(0, 0), (1, 0)]), (~missing).cumsum(axis=1)
    counts = np.minimum(seen, LEVEL_VALUES)
    totals = np.take_along_axis(sums, seen, axis=1) - np.take_along_axis(sums, seen - counts, axis=1)
    return totals / np.where(counts > 0, counts, np.nan)


@dataclass(frozen=True)
class Batch:
    """A batch holds windows, each given by a row and an origin, which is the first step to forecast.

    Offsets count from the origin. Observations are standardised by the mean and deviation of the context,
    which is the steps just before the origin.
    """

    data: Tensors
    rows: Tensor
    origins: Tensor
    shape: Shape
    hidden_before: Tensor | None = None  # History before this step is withheld, as if the series were new.
    scored: Tensor | None = None  # Only these steps of the history count in the loss.
    late: Tensor | None = None  # So many steps before the origin are withheld, as if they had not arrived.

    def __len__(self) -> int:
        return len(self.rows)

    def offsets(self, start: int, stop: int) -> Tensor:
        return torch.arange(start, stop, device=self.data.device)

    def actual(self, offsets: Tensor) -> Tensor:
        """Return the observations in the data's units, NaN where missing, shaped (windows, *offsets)."""
        return self._observed(self.data.target, offsets)

    def outcome(self, offsets: Tensor) -> Tensor:
        """Return the observations that count in the loss, with NaN for the others."""
        if self.scored is None:
            return self.actual(offsets)
        steps = (self.origins[:, None] + offsets).clamp(max=self.data.steps - 1)
        return torch.where(self.scored[steps], self.actual(offsets), torch.nan)

    def target(self, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the standardised observations, zero where missing, and the mask of those present."""
        return self._as_input(self.actual(offsets))

    def target_before_gap(self, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Do as `target` does, but count the offsets from the step after each window's last observation."""
        values, present = self._as_input(self._observed(self.data.target, offsets, self.gap[:, None]))
        return values, present * (offsets - self.gap.view(-1, *[1] * offsets.ndim) >= -self.shape.reach)

    @cached_property
    def gap(self) -> Tensor:
        """Count the missing steps at the end of each context. One that is empty has no gap."""
        return self.target(-self.offsets(1, self.shape.context + 1))[1].argmax(dim=1)

    def known(self, offsets: Tensor) -> Tensor:
        return self._gather(self.data.known, self.rows, offsets, self._steps(offsets))

    def past(self, offsets: Tensor) -> Tensor:
        return self._observed(self.data.past, offsets)

    def calendar(self, offsets: Tensor) -> Tensor:
        return self._gather(self.data.calendar, torch.zeros_like(self.rows), offsets, self._steps(offsets))

    def standardised(self, values: Tensor) -> Tensor:
        centre, scale = self.scaling(values)
        return (values - centre) / scale

    def in_data_units(self, values: Tensor) -> Tensor:
        centre, scale = self.scaling(values)
        return values * scale + centre

    def scaling(self, like: Tensor) -> tuple[Tensor, Tensor]:
        """Return each window's centre and scale, shaped to broadcast against `like`."""
        centre, scale, _ = self._statistics
        shape = (-1, *[1] * (like.ndim - 1))
        return centre.view(shape), scale.view(shape)

    @property
    def static(self) -> Tensor:
        return self.data.static[self.rows]

    @cached_property
    def zero(self) -> Tensor:
        """Return where zero lies in standardised units, shaped (windows, 1)."""
        centre, scale, _ = self._statistics
        return (-centre / scale).clamp(-INPUT_LIMIT, INPUT_LIMIT)[:, None]

    def noise(self, like: Tensor) -> Tensor:
        """Return the standardised error of the context's best naive forecast, shaped to broadcast against `like`.

        It is the unit of a model's corrections, spreads and losses. A very regular series has a large
        deviation and tiny errors, and must be forecast with that much more precision.
        """
        return self._noise.view(-1, *[1] * (like.ndim - 1))

    @cached_property
    def summary(self) -> Tensor:
        """Return what standardising hides and how well each lag has served, shaped (windows, `shape.summary`)."""
        centre, scale, count = self._statistics
        size = centre.abs() + scale
        relative_size = (size / self.data.typical_size).log().clamp(-8, 8) / 4
        sizes = torch.stack([centre / size, (scale / size).log() / 3, relative_size, count / self.shape.context], 1)
        return torch.cat(
            [sizes, (self._naive_errors.flatten(1) / self._noise[:, None]).log() / 2, self._noise[:, None].log() / 2], 1
        )

    @cached_property
    def _naive_errors(self) -> Tensor:
        """Return the mean absolute change over a step and over each season, as it is and less its drift.

        The result is shaped (windows, lags, 2).
        """
        steps = self.offsets(-self.shape.context, 0)
        now, present = self.target(steps)
        errors = []
        for lag in (1, *self.shape.seasons):
            before, was_present = self.target(steps - lag)
            both = present * was_present * (steps - lag >= -self.shape.reach)
            change, count = (now - before) * both, both.sum(dim=1)
            steady = (change - (change.sum(dim=1) / count.clamp(min=1))[:, None]) * both
            # With few changes to go by, the error is taken to be the deviation.
            errors += [(part.abs().sum(dim=1) + 0.5) / (count + 0.5) for part in (change, steady)]
        return torch.stack(errors, dim=1).unflatten(1, (-1, 2))

    @cached_property
    def naive_weights(self) -> Tensor:
        """Weigh the last value and each season's by their errors. The result is shaped (windows, lags)."""
        return (-4 * self._horizon_errors.log()).softmax(dim=1)

    @cached_property
    def _horizon_errors(self) -> Tensor:
        errors = self._naive_errors[..., 0]
        return torch.cat([errors[:, :1] * max(self.shape.horizon**0.5 / 2, 1), errors[:, 1:]], dim=1)

    @cached_property
    def _noise(self) -> Tensor:
        constant = self.target(self.offsets(-self.shape.context, 0))[0].abs().amax(dim=1) < 1e-3
        return torch.where(constant, 1, self._horizon_errors.amin(dim=1).clamp(max=1))

    @cached_property
    def _statistics(self) -> tuple[Tensor, Tensor, Tensor]:
        values = self.actual(self.offsets(-self.shape.context, 0))
        count = (~values.isnan()).sum(dim=1)
        withheld = 0 if self.late is None else self.late[:, None]
        last = self._observed(self.data.last_level, self.offsets(-1, 0), withheld)[:, 0]
        expected = self.data.expected_level[self.rows]
        centre = torch.where(count > 0, values.nanmean(dim=1), torch.where(last.isnan(), expected, last))
        usual = torch.where(last.isnan(), expected.abs(), self.data.own_size[self.rows])
        size = values.abs().nanmean(dim=1).nan_to_num()
        deviation = (values - centre[:, None]).square().nanmean(dim=1).nan_to_num().sqrt()
        # A few values understate the deviation, and a context of zeros says nothing about it.
        floor = torch.where(size > 0, size * (SMALLEST_SCALE + 1 / (1 + count) ** 2), usual / 2)
        return centre, deviation.maximum(floor), count

    def _as_input(self, actual: Tensor) -> tuple[Tensor, Tensor]:
        return self.standardised(actual).nan_to_num().clamp(-INPUT_LIMIT, INPUT_LIMIT), (~actual.isnan()).float()

    def _steps(self, offsets: Tensor) -> Tensor:
        return self.origins[:, None] + offsets.flatten()

    def _observed(self, values: Tensor, offsets: Tensor, back: Tensor | int = 0) -> Tensor:
        """Gather values that lie a further `back` steps earlier, with blanks for those that are withheld."""
        steps, origins = self._steps(offsets) - back, self.origins[:, None]
        if self.hidden_before is not None:
            steps = torch.where(steps < self.hidden_before[:, None], -1, steps)
        if self.late is not None:
            steps = torch.where((steps >= origins - self.late[:, None]) & (steps < origins), -1, steps)
        return self._gather(values, self.rows, offsets, steps)

    def _gather(self, values: Tensor, rows: Tensor, offsets: Tensor, steps: Tensor) -> Tensor:
        cells = rows[:, None] * values.shape[1] + (steps + 1).clamp(0, values.shape[1] - 1)
        return values.flatten(0, 1).index_select(0, cells.flatten()).view(len(rows), *offsets.shape, *values.shape[2:])


def squashed(values: Tensor) -> Tensor:
    """Limit values smoothly, so that they are nearly unchanged up to 2 and never beyond 5."""
    return values * (1 + values.square() / 25).rsqrt()
