"""Define the spans of time that are added up: each step, the horizon, and the periods of the roll-ups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ...core.calendar import EPOCH_WEEKDAY, Calendar, Times
from ...core.errors import NightcastError
from ...core.frequency import DAY, parse_frequency
from ...core.history import Flags, Integers
from ...core.zones import wall_clock
from ..cleaning.output import CleanPanel

BY_STEP, OVER_HORIZON, BY_PERIOD = "total_forecasts", "horizon_totals", "period_totals"


@dataclass(frozen=True)
class Spans:
    """The spans of one view."""

    view: str
    columns: pl.DataFrame  # It has a row that describes each span.
    ahead: Flags  # It marks the steps of the horizon in each span.
    behind: Flags  # It marks the last steps of the history in each span.

    @classmethod
    def totals(cls, panel: CleanPanel) -> list[Self]:
        horizon, gap = panel.layout.horizon, panel.layout.gap
        steps, times = (
            np.eye(horizon, dtype=bool)[gap:],
            panel.calendar.labels(panel.cutoff + 1 + np.arange(gap, horizon)),
        )
        whole, limits = np.arange(horizon)[None] >= gap, pl.DataFrame({"first": times[:1], "last": times[-1:]})
        return [cls(BY_STEP, times.to_frame(), steps, steps[:, :0]), cls(OVER_HORIZON, limits, whole, whole[:, :0])]

    @classmethod
    def rollups(cls, panel: CleanPanel, aliases: Sequence[str]) -> Self:
        """List the periods that the horizon reaches into. One is `complete` if history and horizon fill it."""
        if panel.calendar.numbered:
            raise NightcastError("`rollups` needs dates, but the times are period numbers.")
        # One more period at each end shows whether a roll-up goes on beyond it.
        periods, tables, members = np.arange(panel.first_period - 1, panel.cutoff + panel.layout.horizon + 2), [], []
        for alias in aliases:
            coarse = _calendar(alias)
            numbers = coarse.periods(_clocks(panel.calendar, periods))
            reached = np.unique(numbers[1 + panel.steps : -1])
            members.append(numbers[1:-1] == reached[:, None])
            complete = (reached != numbers[0]) & (reached != numbers[-1])
            tables.append(pl.DataFrame({"rollup": alias, "timestamp": coarse.labels(reached), "complete": complete}))
        behind, ahead = np.split(np.concatenate(members), [panel.steps], axis=1)
        return cls(BY_PERIOD, pl.concat(tables), ahead, behind[:, np.maximum.accumulate(behind.any(axis=0))])


def _calendar(alias: str) -> Calendar:
    """Lay out a roll-up's periods. A week starts on Monday, or on the day that the alias names."""
    frequency = parse_frequency(alias)
    week_start = ((frequency.weekday or 0) - EPOCH_WEEKDAY) % 7 * DAY
    origin = frequency.first_month if frequency.unit == "month" else week_start % frequency.step
    return Calendar(unit=frequency.unit, step=frequency.step, origin=origin)


def _clocks(calendar: Calendar, periods: Integers) -> Times:
    """Return the local time that decides a period's roll-up. A week belongs to the month of its label."""
    if calendar.within_days:
        return calendar.local(calendar.starts(periods))
    return wall_clock(calendar.labels(periods)).to_numpy().astype("M8[s]")
