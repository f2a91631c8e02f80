"""The days on which odd data is ordinary."""

from datetime import date, timedelta

from dateutil.easter import easter

from ...config.project import Project
from ...core.calendar import Calendar
from ...core.countries import public_holidays
from ...core.frequency import WEEK

CLOSING_DAYS = {(12, 24), (12, 25), (12, 26), (12, 31), (1, 1), (5, 1)}
CHRISTMAS_SEASON = ((12, 15), (1, 10))


def is_feast(project: Project, calendar: Calendar, period: int) -> bool:
    """Whether most shops may well have been shut for the whole period."""
    if calendar.numbered or calendar.period_seconds >= WEEK:
        return False
    day = _day(calendar, period)
    around_easter = -timedelta(2) <= day - easter(day.year) <= timedelta(1)
    named = any(day in public_holidays(country, [day.year]) for country in project.holidays)
    return (day.month, day.day) in CLOSING_DAYS or around_easter or named


def in_christmas_season(calendar: Calendar, period: int) -> bool:
    if calendar.numbered or calendar.unit == "month":
        return False
    day, (start, end) = _day(calendar, period), CHRISTMAS_SEASON
    return not end < (day.month, day.day) < start


def _day(calendar: Calendar, period: int) -> date:
    return calendar.local(calendar.starts([period]))[0].item().date()
