"""The periods that the report shows, and what it calls them."""

import polars as pl

from ...core.calendar import Calendar
from ...core.frequency import DAY, WEEK, Frequency
from ...core.zones import wall_clock
from ...stages.candidate.fans import shown_steps
from ...stages.cleaning.output import CleanPanel

UNITS = {
    "second": {1: "second", 60: "minute", 3600: "hour", DAY: "day", WEEK: "week"},
    "business_day": {1: "business day"},
    "month": {1: "month", 3: "quarter", 12: "year"},
}


def shown_periods(panel: CleanPanel) -> tuple[range, range]:
    """Return the periods of the history that is shown, and of the forecast."""
    start, layout = panel.cutoff + 1, panel.layout
    past = range(start - min(shown_steps(layout), panel.steps), start)
    return past, range(start + layout.gap, start + layout.horizon)


def times(panel: CleanPanel) -> tuple[list[str], list[str]]:
    """Return the labels of `shown_periods`."""
    past, future = (as_text(panel.calendar, panel.calendar.labels(periods)) for periods in shown_periods(panel))
    return past.to_list(), future.to_list()


def as_text(calendar: Calendar, timestamps: pl.Series) -> pl.Series:
    """Write timestamps on the local clock, and no finer than the calendar's periods."""
    clock = "" if not calendar.within_days else " %H:%M:%S" if calendar.step % 60 else " %H:%M"
    return timestamps.cast(str) if calendar.numbered else wall_clock(timestamps).dt.to_string(f"%Y-%m-%d{clock}")


def unit_name(period: Calendar | Frequency) -> str:
    """Name a period, such as "week" or "30-minute period"."""
    size, name = max((size, name) for size, name in UNITS[period.unit].items() if period.step % size == 0)
    return name if size == period.step else f"{period.step // size}-{name} period"
