"""This module guesses a frequency from a table's times, and a horizon to go with it."""

import numpy as np

from ...core.calendar import Times
from ...core.errors import NightcastError
from ...core.frequency import DAY, WEEK, parse_frequency

SHORTEST_MONTH = 28 * DAY
FEWEST_BUSINESS_DAYS = 10
UNITS = {"W": WEEK, "D": DAY, "h": 3600, "min": 60, "s": 1}
# A key is a period's least length.
HORIZONS = {300 * DAY: 5, 80 * DAY: 8, 27 * DAY: 12, WEEK: 13, DAY + 1: 20, DAY: 28}
LONGEST_USUAL_HORIZON = 192


def guess_frequency(times: Times) -> str | None:
    """Return the frequency of the times, or None if they lie on no grid, as those of transactions do."""
    if not len(gaps := np.diff(times).astype(np.int64)):
        return None
    if gaps.min() >= SHORTEST_MONTH and (gaps % WEEK).any():
        months = int(np.gcd.reduce(np.diff(times.astype("M8[M]")).astype(np.int64)))
        if months:
            return {1: "MS", 3: "QS", 12: "YS"}.get(months, f"{months}MS")
    if np.median(gaps) == WEEK and gaps.min() > WEEK / 2 and (gaps % WEEK).any():  # A holiday moved a date.
        return "W"
    step = int(np.gcd.reduce(gaps))
    if step < DAY and (gaps == step).mean() < 0.5:
        return None
    if step == DAY and len(times) >= FEWEST_BUSINESS_DAYS and np.is_busday(times.astype("M8[D]")).all():
        return "B"
    unit = next(unit for unit, seconds in UNITS.items() if step % seconds == 0)
    return f"{step // UNITS[unit] if step > UNITS[unit] else ''}{unit}"


def period_seconds(alias: str) -> float:
    try:
        return parse_frequency(alias).seconds
    except ValueError as error:
        raise NightcastError(str(error)) from None


def usual_horizon(alias: str, steps: float) -> int:
    """Return two days, four weeks, a quarter, a year or a few, but at most a quarter of the history."""
    seconds = period_seconds(alias)
    within_days = min(round(2 * DAY / seconds), LONGEST_USUAL_HORIZON)
    usual = next((horizon for least, horizon in HORIZONS.items() if seconds >= least), within_days)
    return max(min(usual, int(steps / 4)), 1)
