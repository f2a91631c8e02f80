"""Choose the periods between two dates that a user has typed."""

import re
from datetime import UTC, datetime

import numpy as np

from .calendar import SECOND, Calendar
from .errors import NightcastError
from .frequency import DAY
from .history import Flags, Integers
from .zones import wall_clock

OFFSET = r":\d\d(Z|[+-][\d:]+)$"


def between(calendar: Calendar, periods: Integers, start: object = None, end: object = None) -> Flags:
    """Mark the periods from `start` through `end`. Either may be None, for no limit."""
    chosen = np.ones(len(periods), bool)
    for limit, is_end in ((start, False), (end, True)):
        if limit is not None:
            chosen &= _within(calendar, periods, str(limit), is_end)
    return chosen


def _within(calendar: Calendar, periods: Integers, limit: str, is_end: bool) -> Flags:
    """Mark the periods within a limit. A date takes in all its hours, and the week or month that it falls in."""
    compare, moment = np.less_equal if is_end else np.greater_equal, _moment(limit, calendar)
    if not isinstance(moment, np.datetime64):
        return compare(periods, moment)
    if calendar.unit != "business_day" and calendar.period_seconds > DAY:
        return compare(periods, calendar.periods(np.array([moment + 1 - SECOND if is_end else moment])))
    return compare(wall_clock(calendar.labels(periods)).to_numpy().astype(moment.dtype), moment)


def _moment(text: str, calendar: Calendar) -> int | np.datetime64:
    """Read a time on the data's own clock, and in the unit that it is written in."""
    try:
        if calendar.numbered:
            return int(text)
        if not re.search(OFFSET, text):
            return np.datetime64(text)
        time = datetime.fromisoformat(text)
        clock = np.datetime64((time.astimezone(UTC) if calendar.zone else time).replace(tzinfo=None))
        return calendar.local(np.array([clock]))[0]
    except ValueError:
        wanted = "period number" if calendar.numbered else "date, as YYYY-MM-DD"
        raise NightcastError(f"'{text}' is not a {wanted}.") from None
