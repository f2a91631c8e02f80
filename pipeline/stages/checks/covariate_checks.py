"""The checks of the covariates that the models use."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.history import Floats, Integers
from ...store.run import Run
from ..cleaning.chunk import CleanChunk, CleanFile
from ..cleaning.outliers import GROSS
from ..cleaning.output import CleanPanel
from ..cleaning.reasons import FIRST_MASKED

FEWEST_EARLIER_VALUES = 12
STEADY_RANGE = 10  # A covariate that has varied by more than this factor could take any value.
MOST_RUNNING_OUT = 0.25  # This is a share of the series that have a plan.


class CovariateChecks:
    """Each public generator yields the sentences that say why its check fails."""

    def __init__(self, run: Run, panel: CleanPanel, kept: tuple[str, ...], new: int) -> None:
        self._panel, self._layout, self._new = panel, panel.layout.keeping(kept), min(max(new, 1), panel.steps)
        parts = run.executor.map(partial(_count, new=self._new), panel.chunk_files(kept))
        self._plans, self._units, self._zeros = (np.sum(counts, axis=0) for counts in zip(*parts, strict=True))

    def anomalies(self) -> list[tuple[str, int]]:
        """List each covariate that seems to be in another unit in half of the series, and from which period."""
        found, first = [], self._panel.cutoff + 1 - self._new
        for covariate, (gross, telling) in zip(self._layout.known + self._layout.past, self._units, strict=True):
            if not covariate.categories and (steps := np.flatnonzero((gross > 0) & (2 * gross >= telling.max()))).size:
                found.append((covariate.name, first + int(steps[0])))
        return found

    def changed_units(self, accepted: list[tuple[str, int]]) -> Iterator[str]:
        for name, period in self.anomalies():
            if name not in dict(accepted):
                when = self._panel.calendar.name(period)
                yield f"On {when}, {name} is many times larger or smaller than ever before. Has its unit changed?"

    def missing_plans(self) -> Iterator[str]:
        for covariate, (trading, planned, _) in zip(self._layout.known, self._plans, strict=True):
            if trading and not planned and covariate.fill is None:
                yield (
                    f"The models use {covariate.name}, but no series has a value of it after "
                    f"{self._panel.calendar.name(self._panel.cutoff + self._layout.gap)}. "
                    "Supply them, give it a `fill`, or list it under `past`."
                )

        for covariate, (planned, not_zero, zero_before, varying) in zip(self._layout.known, self._zeros, strict=True):
            if planned and varying and not (not_zero or zero_before):
                yield (
                    f"The models use {covariate.name}, which is 0 in every future row, though it has been 0 only when "
                    "the target was. If it is worked out from the target, as by a formula, list it under `past`."
                )

    def short_plans(self) -> Iterator[str]:
        for covariate, (_, planned, whole) in zip(self._layout.known, self._plans, strict=True):
            if planned - whole > MOST_RUNNING_OUT * planned and covariate.fill is None:
                yield (
                    f"In {planned - whole:,} series, {covariate.name} runs out before the horizon ends with "
                    f"{self._panel.calendar.name(self._panel.cutoff + self._layout.horizon)}. "
                    "Its usual values stand in. Extend the plan, or give it a `fill`."
                )


def _count(file: CleanFile, new: int) -> tuple[Integers, Integers, Integers]:
    """Count, for each known covariate, the rows that trade, have a plan, and have it to the end; and then the units."""
    chunk = file.load()
    layout = chunk.layout
    trades = chunk.reasons_at()[:, chunk.steps + layout.gap :] < FIRST_MASKED
    is_planned = ~np.isnan(chunk.horizon_known()[:, layout.gap :])
    last_open = trades.shape[1] - 1 - trades[:, ::-1].argmax(axis=1)
    rows = np.flatnonzero(trades.any(axis=1))
    planned, whole = is_planned[rows].any(axis=1).sum(axis=0), is_planned[rows, last_open[rows]].sum(axis=0)
    plans = np.stack([np.full_like(planned, len(rows)), planned, whole], axis=1)

    units = np.zeros((len(layout.known + layout.past), 2, new + layout.horizon), np.int64)
    for index, values in enumerate([*np.moveaxis(chunk.known, 2, 0), *np.moveaxis(chunk.past, 2, 0)]):
        counts = _gross_changes(values, chunk.steps - new)
        units[index, :, : counts.shape[1]] = counts
    return plans, units, _zeros(chunk)


def _zeros(chunk: CleanChunk) -> Integers:
    """Count each known number's future values, those not 0, its zeros beside a target, and the rows where it varies."""
    future = chunk.horizon_known()
    before = np.where((np.abs(chunk.target) > 0)[..., None], chunk.known[:, : chunk.steps], np.nan)
    counts = [flags.sum(axis=(0, 1)) for flags in (~np.isnan(future), np.abs(future) > 0, before == 0)]
    varying = (np.fmin.reduce(before, axis=1) < np.fmax.reduce(before, axis=1)).sum(axis=0)
    is_number = np.array([not covariate.categories for covariate in chunk.layout.known], bool)
    return np.stack([*counts, varying * is_number], axis=1)


def _gross_changes(values: Floats, start: int) -> Integers:
    """Count, at each step from `start`, the rows far outside their steady range, and the rows that could tell."""
    sizes = np.where(values == 0, np.nan, np.abs(values))  # Zero is the same in any unit.
    earlier, new = sizes[:, :start], sizes[:, start:]
    low, high = (pick.reduce(earlier, axis=1, keepdims=True, initial=np.nan) for pick in (np.fmin, np.fmax))
    is_steady = ((~np.isnan(earlier)).sum(axis=1, keepdims=True) >= FEWEST_EARLIER_VALUES) & (
        high <= STEADY_RANGE * low
    )
    is_gross = np.abs(np.log(new / np.sqrt(low * high))) > GROSS
    return np.sum([is_gross & is_steady, ~np.isnan(new) & is_steady], axis=1)
