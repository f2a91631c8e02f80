"""The calendar as the cleaning stage reads it: which steps are alike, and how long is long."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
from dateutil.easter import easter
from dateutil.relativedelta import TH, relativedelta

from ...core.calendar import EPOCH_WEEKDAY, SECOND, Calendar, Periods, Times
from ...core.countries import named_holidays
from ...core.frequency import DAY, WEEK, YEAR
from ...core.history import Integers

EASTER_DAYS = (-50, 64)  # These reach from Carnival to Corpus Christi.
HOLIDAY_DAYS = (-7, 7)
NO_KEY = -1


@dataclass(frozen=True)
class Alignment:
    """One way in which steps recur, such as on the same date. Steps with the same key are occurrences of each other."""

    keys: Integers
    is_season: bool = False  # If so, the models' own yearly lag learns all but its largest events.


@dataclass(frozen=True)
class Timeline:
    """The steps from the panel's first period through its horizon."""

    local: Integers  # This is each step's position on the local clock, which skips and repeats an hour.
    day: int  # These are the steps in a day and a week, but at least one.
    week: int
    year: float
    year_before: Integers  # This is the step of the same date a year earlier, or -1.
    slots: tuple[Integers, ...]  # These are each step's time of day and of the week, where periods are shorter.
    alignments: tuple[Alignment, ...]

    @classmethod
    def of(cls, calendar: Calendar, periods: Periods, countries: Sequence[str]) -> Self:
        seconds, steps = calendar.period_seconds, np.arange(len(periods))
        local, starts = steps + calendar.clock_shifts(periods), calendar.local(calendar.starts(periods))
        day, week = (max(round(span / seconds), 1) for span in (DAY, WEEK))
        middles = calendar.starts(periods) + round(min(seconds, YEAR) / 2) * SECOND
        months = middles.astype("M8[M]")
        year_before = calendar.periods((months - 12).astype("M8[s]") + (middles - months)) - periods[0]
        if calendar.numbered:  # The dates of numbered periods mean nothing, but their cycles may.
            year_before, starts = steps - round(YEAR / seconds), calendar.starts(periods)
        slots = tuple(
            np.unique(starts.astype(np.int64) % span, return_inverse=True)[1]
            for span in (DAY, WEEK)
            if seconds < span and span % seconds == 0 and calendar.unit == "second"
        )
        alignments = () if calendar.numbered else _alignments(calendar, periods, starts, countries)
        return cls(local, day, week, YEAR / seconds, year_before.clip(-1, steps - 1), slots, alignments)

    @property
    def lasting(self) -> int:
        """A change that goes on for this many steps is real: a week, and three periods."""
        return max(self.week, 3)

    @property
    def ending(self) -> int:
        """A silence of this many steps is an end or a closed season: three weeks, four weekly periods or a quarter."""
        return max(3 * self.week, 3 if self.year < 20 else 4)

    def season(self, steps: int) -> int:
        """Choose the lag at which values are compared: a week, or a day while the history is shorter than four."""
        return self.week if steps >= 4 * self.week else self.day

    def shifted(self, steps: int, lag: int) -> Integers:
        """For each of the first `steps`, find the step that lies `lag` later on the local clock."""
        local = np.maximum.accumulate(self.local[:steps])
        return np.where(local + lag < local[0], -1, np.searchsorted(local, local + lag))


def _alignments(calendar: Calendar, periods: Periods, starts: Times, countries: Sequence[str]) -> tuple[Alignment, ...]:
    """List them from the likeliest down, since the first of two that fit equally well is taken."""
    days, seconds = starts.astype("M8[D]"), calendar.period_seconds
    years = range(days[0].item().year - 1, days[-1].item().year + 2)
    easters = [easter(year) for year in years]
    thanksgivings = [date(year, 11, 1) + relativedelta(weekday=TH(4)) for year in years]
    holidays = [dates for country in countries for dates in named_holidays(country, years).values() if _moves(dates)]

    if calendar.unit != "business_day" and seconds > DAY:
        if seconds > YEAR / 2:
            return ()
        phase = np.round((periods - periods[-1]) % (YEAR / seconds)).astype(np.int64) % round(YEAR / seconds)
        reach = math.floor(WEEK / seconds)
        feasts = [calendar.periods(np.array(dates, "M8[s]")) for dates in (easters, thanksgivings, *holidays)]
        return (Alignment(phase, is_season=True), Alignment(_near(periods, feasts, -reach, reach)))

    months, numbers = days.astype("M8[M]"), days.astype(np.int64)
    day_of_month, month = (days - months).astype(np.int64), months.astype(np.int64) % 12
    weekday = (numbers + EPOCH_WEEKDAY) % 7
    day_keys = [
        day_of_month,
        ((months + 1).astype("M8[D]") - days).astype(np.int64),
        month * 31 + day_of_month,
        _near(numbers, [np.array(easters, "M8[D]").astype(np.int64)], *EASTER_DAYS),
        _near(numbers, [np.array(d, "M8[D]").astype(np.int64) for d in (thanksgivings, *holidays)], *HOLIDAY_DAYS),
        (month * 5 + day_of_month // 7) * 7 + weekday,
        np.where(np.is_busday(days), np.busday_count(months.astype("M8[D]"), days), NO_KEY),
        np.where(np.is_busday(days), np.busday_count(days, (months + 1).astype("M8[D]")), NO_KEY),
    ]
    time_of_day = (starts - days).astype(np.int64)
    return tuple(Alignment(np.where(keys == NO_KEY, NO_KEY, keys * DAY + time_of_day)) for keys in day_keys)


def _moves(dates: Sequence[date]) -> bool:
    """Whether a holiday moves through the calendar in a way of its own, and not with Easter."""
    from_easter = {day - easter(day.year) for day in dates}
    return len({(day.month, day.day) for day in dates}) > 1 and len(from_easter) > 1


def _near(positions: Integers, feasts: Sequence[Integers], before: int, after: int) -> Integers:
    """Key each position by its nearest feast and its distance from it, if that lies within the limits."""
    keys, nearest = np.full(len(positions), NO_KEY), np.full(len(positions), np.inf)
    for number, occurrences in enumerate(feasts):
        for distance in (positions - occurrence for occurrence in occurrences):
            is_nearer = (before <= distance) & (distance <= after) & (np.abs(distance) < nearest)
            keys[is_nearer] = number * (after - before + 1) + distance[is_nearer] - before
            nearest[is_nearer] = np.abs(distance[is_nearer])
    return keys
