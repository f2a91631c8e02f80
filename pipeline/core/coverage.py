"""Find the periods at either end of an aggregated source that its rows only partly cover."""

import numpy as np
from numpy.typing import NDArray

from .calendar import Calendar, Times
from .frequency import DAY

HOUR = 3600
CYCLES_COMPARED = 26
MOST_CHANCE = 0.1  # A period is partial if a whole one would be this unlikely to lack the same rows.


def partial_periods(calendar: Calendar, times: Times) -> tuple[int, ...]:
    """Return the first and last period, if they lack rows at times that nearly always have some.

    So a shop that closes on Sundays ends a whole week on Saturday, and rare sales end one on any day.
    """
    periods = np.unique(calendar.periods(times))
    if len(periods) < 2:
        return ()
    unit, cycle = _slots(calendar, times)
    filled = np.unique(times.astype(unit).astype(np.int64))
    start, end = calendar.starts([periods[0], periods[-1] + 1]).astype(unit).astype(np.int64)
    partial = []
    # The start is the end of the mirror image. It is kept if it may be all that there is to forecast from.
    if len(periods) > 2 and _stops_early(-filled[::-1], 1 - start, cycle):
        partial.append(int(periods[0]))
    if _stops_early(filled, end, cycle):
        partial.append(int(periods[-1]))
    return tuple(partial)


def _slots(calendar: Calendar, times: Times) -> tuple[str, int]:
    """Return the unit in which coverage is judged, and how many of them pass before its pattern repeats."""
    days = np.unique(times.astype("M8[D]"))
    if calendar.unit == "month" and len(np.unique(days.astype("M8[M]"))) == len(days):
        return "M8[M]", 12
    seconds = {"second": calendar.step, "business_day": DAY}.get(calendar.unit)
    if seconds is None or seconds > DAY:
        return "M8[D]", 7
    cycle_days = 7 if days[-1] - days[0] >= np.timedelta64(7, "D") else 1
    return ("M8[h]", 24 * cycle_days) if seconds > HOUR else ("M8[m]", 24 * 60 * cycle_days)


def _stops_early(filled: NDArray[np.int64], end: int, cycle: int) -> bool:
    """Tell whether the slots before `end` are unlikely to be empty by chance, going by earlier cycles."""
    earlier = np.arange(filled[-1] + 1, end)[:, None] - cycle * np.arange(1, CYCLES_COMPARED + 1)
    compared = ((earlier >= filled[0]) & (earlier <= filled[-1])).sum(axis=1)
    usually_filled = np.isin(earlier, filled).sum(axis=1) / np.maximum(compared, 1)
    return bool(np.prod(1 - usually_filled) < MOST_CHANCE)
