"""This module places a delivery's times on the calendar."""

from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..config.project import Project
from ..core.calendar import EPOCH_WEEKDAY, SECOND, Calendar, Periods, Times
from ..core.errors import NightcastError
from ..core.frequency import DAY, WEEKDAYS, parse_frequency
from ..store.snapshots import reading_zone
from .dates import are_period_numbers, distinct_values, end_label_lag, parse_times, to_utc, to_wall_clock
from .delivery import Delivery

MAX_PERIODS = 1_000_000
STRAY_PERIODS, STRAY_SHARE = 10_000, 0.8  # A gap past both is a mistyped year.
FEWEST_PAST_A_PAUSE = 100  # With this many periods beyond it, the gap is real.


class TimeColumn:
    """This holds the distinct values of a delivery's time column, and maps them to periods."""

    def __init__(self, delivery: Delivery, name: str, project: Project) -> None:
        self._delivery, self._name, self._project = delivery, name, project
        self._frequency = parse_frequency(project.frequency)
        self._source = source = delivery.source
        self._zone = source.timezone or delivery.files[0].zone or project.timezone
        self._values = distinct_values(delivery, name, self._zone)
        monthly = self._frequency.unit == "month"
        self._numbered = are_period_numbers(delivery, self._values, monthly)
        if not self._numbered:
            self._values = parse_times(delivery, name, self._values, monthly)

    def infer_calendar(self) -> Calendar:
        frequency = self._frequency
        calendar = Calendar(unit=frequency.unit, step=frequency.step, numbered=self._numbered)
        if self._numbered:
            return calendar
        zoned = calendar.within_days and (self._source.timezone or self._values["offset"].is_not_null().any())
        zone = self._zone if zoned else None
        times, end_labels = self._times(zone), self._source.time_label == "end"
        if self._source.aggregate:  # Transactions say nothing about where periods start.
            weekday = 0 if frequency.weekday is None else frequency.weekday
            start = np.datetime64("1970-01") + frequency.first_month
            times = np.array([start if frequency.unit == "month" else (weekday - EPOCH_WEEKDAY) % 7 * DAY], "M8[s]")
        calendar = Calendar.infer(frequency, times, end_labels, zone)
        if frequency.weekday is not None and (day := calendar.labels([0])[0].weekday()) != frequency.weekday:
            raise NightcastError(
                f"{self._source.label}, column '{self._name}': the dates are not on the day that "
                f"`frequency: {self._project.frequency}` names. Use W-{WEEKDAYS[day]}, or just W."
            )
        return calendar

    def lookup(self, calendar: Calendar, whole: bool, stored: tuple[int, ...]) -> pl.DataFrame:
        """Return each `value` with its `period` and `timestamp`, and those of the second pass of a repeated hour.

        For aggregation, `written` orders the values and tells them apart, and `time` is a moment of the period.
        `stored` is the first and last period of the rows that these will join.
        """
        if self._numbered != calendar.numbered:
            numbers = "cannot be matched: one source has dates and another has numbers."
            self._refuse(np.ones(len(self._values), bool), numbers)
        if self._numbered:
            first = second = self._values["text"].cast(pl.Int64).to_numpy()
            written, times = pl.lit(first), calendar.starts(first)
        else:
            times, later = (self._within_period(calendar, ambiguous) for ambiguous in ("earliest", "latest"))
            if calendar.unit == "business_day":
                self._refuse(~np.is_busday(times.astype("M8[D]")), "is on a weekend, but the frequency is B.")
            first, second = calendar.periods(times), calendar.periods(later)
            written = pl.coalesce(pl.col("clock") - pl.col("offset"), "clock").dt.epoch()
        self._refuse_misfit(first, whole, stored)
        return self._values.select(
            "value",
            written=written,
            time=times.astype("M8[us]"),
            period=first,
            timestamp=calendar.labels(first),
            second_period=second,
            second_timestamp=calendar.labels(second),
        )

    def _within_period(self, calendar: Calendar, ambiguous: str) -> Times:
        """Return a time inside each period. An end date is its last day, but an end time of day is just past it."""
        times = self._times(calendar.zone, ambiguous)
        of_day = calendar.within_days or (self._source.aggregate and (times != times.astype("M8[D]")).any())
        return times - SECOND if of_day and self._source.time_label == "end" else times

    def _times(self, zone: str | None, ambiguous: str = "earliest") -> Times:
        """Return UTC times for a calendar with a zone, and wall-clock times for one without."""
        clock = pl.col("clock")
        if zone:
            local = self._source.timezone or zone
            back = end_label_lag(self._values, local) if self._source.time_label == "end" else timedelta(0)
            clock = to_utc(local, ambiguous, back)
        elif wall := self._source.timezone or (self._source.aggregate and reading_zone(self._project, self._source)):
            clock = to_wall_clock(wall)
        times = self._values.select(clock).to_series()
        problem = f"does not exist in {zone}: the clocks skipped it."
        if self._source.time_label != "end":
            problem += " If times label the end of their period, set `time_label: end`."
        self._refuse(times.is_null().to_numpy(), problem)
        return times.to_numpy().astype("M8[s]")

    def _refuse_misfit(self, periods: Periods, whole: bool, stored: tuple[int, ...]) -> None:
        distinct = np.unique(periods)
        if len(distinct) and len(known := np.union1d(distinct, np.array(stored, int))) > 1:
            middle, gaps = np.median(stored or periods), np.diff(known)
            if stored:  # Only its ends are in `known`.
                gaps[(known[:-1] >= stored[0]) & (known[1:] <= stored[-1])] = 0
            gap, edge = gaps.max(), known[gaps.argmax()]
            if max(gap, np.ptp(distinct)) > MAX_PERIODS:  # A history that grows night by night may pass it.
                distance = np.abs(periods - middle)
                self._refuse(distance == distance.max(), f"stretches the data past {MAX_PERIODS:,} periods.")
            beyond = periods > edge if middle <= edge else periods <= edge
            is_few = len(np.unique(periods[beyond])) < FEWEST_PAST_A_PAUSE
            if self._source.target and is_few and gap > max(STRAY_PERIODS, STRAY_SHARE * np.ptp(known)):
                advice = f"Correct it or, if the gap is real, deliver {FEWEST_PAST_A_PAUSE} periods from its side."
                self._refuse(beyond, f"lies {gap:,} periods from the rest. {advice}")
        sampled = whole and self._source.target and not self._source.aggregate and len(distinct) > 3
        if sampled and (gap := np.diff(distinct).min()) > 1:
            raise NightcastError(
                f"{self._source.label}, column '{self._name}': the times are at least {gap} periods apart, "
                f"so `frequency: {self._project.frequency}` is too fine for them."
            )

    def _refuse(self, wrong: NDArray[np.bool_], problem: str) -> None:
        if wrong.any():
            value = self._values.row(int(wrong.argmax()), named=True)
            self._delivery.refuse(value["position"], self._name, f"{value['text']!r} {problem}")


def known_at_lookup(delivery: Delivery, name: str, project: Project) -> pl.DataFrame:
    """Return each `value` of the `known_at` column with its UTC time."""
    zone = delivery.source.timezone or project.timezone
    values = parse_times(delivery, name, distinct_values(delivery, name, zone))
    lookup = values.select("value", "position", known_at=to_utc(zone, "latest"))
    skipped = lookup.filter(pl.col("known_at").is_null())
    if not skipped.is_empty():
        delivery.refuse(skipped["position"][0], name, f"this time does not exist in {zone}: the clocks skipped it.")
    return lookup.drop("position")
