"""Define the grid of periods that all series share, and map between periods and times.

Periods are consecutive integers. Times are wall-clock datetime64[s] values, except on a
calendar with a zone, where they are UTC, so that a clock change neither repeats nor skips one.
"""

from datetime import UTC, datetime, tzinfo
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from .frequency import DAY, WEEK, YEAR, Frequency, Unit
from .zones import clock_and_offset, utc_to_clocks

Times = NDArray[np.datetime64]
Periods = NDArray[np.int64]

EPOCH = np.datetime64("1970-01-01")  # It was a Thursday.
EPOCH_WEEKDAY = 3
SECOND = np.timedelta64(1, "s")


class Calendar(BaseModel, frozen=True):
    unit: Unit
    step: int  # A period is this many units long.
    origin: int = 0  # Period 0 starts this many units after the epoch.
    label_offset: int = 0  # A period's label lies this many units after its start.
    label_day: int = 1  # Labels fall on this day of the month; 31 means the last.
    zone: str | None = None
    numbered: bool = False  # The source counts its periods instead of dating them.

    @classmethod
    def infer(cls, frequency: Frequency, times: Times, end_labels: bool, zone: str | None) -> Self:
        """Infer the grid that `times` lie on, labelled as they are."""
        unit, step = frequency.unit, frequency.step
        if unit == "business_day":
            return cls(unit=unit, step=step)
        days = times.astype("M8[D]")
        if unit == "month":
            months = times.astype("M8[M]")
            at_month_end = (days + 1).astype("M8[M]") != months
            return cls(
                unit=unit,
                step=step,
                origin=frequency.first_month,
                label_offset=_commonest((months.astype(int) - frequency.first_month) % step),
                label_day=_commonest(np.where(at_month_end, 31, (days - months).astype(int) + 1)),
            )
        whole_days = step % DAY == 0
        label = _commonest((days.astype(int) * DAY if whole_days else times.astype(int)) % step)
        # A date that ends a period is its last day; a time that ends one is just past it.
        offset = (step - DAY if whole_days else step) if end_labels else 0
        return cls(unit=unit, step=step, origin=(label - offset) % step, label_offset=offset, zone=zone)

    @property
    def within_days(self) -> bool:
        return self.unit == "second" and self.step % DAY != 0

    @property
    def grid(self) -> tuple[object, ...]:
        """Return the fields that decide which period a time falls in."""
        return self.unit, self.step, self.origin, self.numbered, bool(self.zone)

    @property
    def period_seconds(self) -> float:
        """Return the average length of a period, in seconds."""
        return Frequency(self.unit, self.step).seconds

    @property
    def seasons(self) -> tuple[int, ...]:
        """Return the whole numbers of periods after which patterns tend to repeat, shortest first."""
        if self.unit == "business_day":
            return (5, 260)
        if self.unit == "month":
            spans = [12]
        elif self.step < DAY:
            spans = [DAY, WEEK]
        else:
            spans = [WEEK, 52 * WEEK]
        return tuple(span // self.step for span in spans if span > self.step and span % self.step == 0)

    @property
    def cycles(self) -> dict[str, float]:
        """Return the length in periods of each calendar cycle that spans at least two."""
        period = self.period_seconds
        spans = {"day": DAY, "week": WEEK, "month": YEAR / 12, "year": YEAR}
        return {name: span / period for name, span in spans.items() if span >= 2 * period}

    def periods(self, times: Times) -> Periods:
        """Return the period that each time falls in. A weekend falls in the business day before it."""
        if self.unit == "business_day":
            return np.busday_count(EPOCH, np.busday_offset(times.astype("M8[D]"), 0, roll="backward"))
        units = times.astype("M8[M]" if self.unit == "month" else "M8[s]").astype(np.int64)
        return (units - self.origin) // self.step

    def starts(self, periods: ArrayLike) -> Times:
        if self.unit == "business_day":
            return np.busday_offset(EPOCH, np.asarray(periods)).astype("M8[s]")
        units = np.asarray(periods) * self.step + self.origin
        return units.astype("M8[M]" if self.unit == "month" else "M8[s]").astype("M8[s]")

    def labels(self, periods: ArrayLike) -> pl.Series:
        """Return what each period is called in the views."""
        if self.numbered:
            return pl.Series("timestamp", np.asarray(periods), pl.Int64)
        times = self.starts(periods)
        if self.unit == "month":
            months = times.astype("M8[M]") + self.label_offset
            times = np.minimum(months.astype("M8[D]") + (self.label_day - 1), (months + 1).astype("M8[D]") - 1)
        else:
            times = times + self.label_offset * SECOND
        labels = pl.Series("timestamp", times.astype("M8[us]"))
        return labels.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone) if self.zone else labels

    def name(self, period: int) -> str:
        """Return a period's label as text for messages."""
        labels = self.labels([period])
        if self.zone:
            return clock_and_offset(labels)[0]
        return f"period {labels[0]}" if self.numbered else str(labels[0] if self.within_days else labels[0].date())

    def local(self, times: Times) -> Times:
        """Convert times to what the clocks show in the calendar's zone."""
        return utc_to_clocks(times, self.zone) if self.zone else times

    def clock_shifts(self, periods: Periods) -> Periods:
        """Return how many whole periods the local clock has been put forward since the first of these."""
        starts = self.starts(periods)
        offsets = (self.local(starts) - starts).astype(np.int64)
        shifts, rest = np.divmod(offsets - offsets[0], self.step)
        return np.where(rest == 0, shifts, 0)

    def phases(self, periods: Periods) -> NDArray[np.float32]:
        """Return how far through each of `cycles` each period starts, in local time, from 0 to 1."""
        times = self.local(self.starts(periods))
        seconds = times.astype(np.int64)
        phases = {
            "day": seconds % DAY / DAY,
            "week": (seconds + EPOCH_WEEKDAY * DAY) % WEEK / WEEK,
            "month": _share_elapsed(times, "M8[M]"),
            "year": _share_elapsed(times, "M8[Y]"),
        }
        return np.array([phases[name] for name in self.cycles], np.float32).reshape(-1, len(periods)).T

    def end(self, period: int, zone: tzinfo) -> datetime:
        """Return the moment at which a period is over, for a clock in `zone`."""
        start, next_start = self.starts([period, period + 1])
        end = start + DAY * SECOND if self.unit == "business_day" else next_start
        return end.item().replace(tzinfo=UTC if self.zone else zone).astimezone(UTC)

    def last_ended(self, moment: datetime, zone: tzinfo) -> int:
        """Return the last period that is over at `moment`. Numbered periods have no dates, so all are over."""
        if self.numbered:
            return np.iinfo(np.int32).max
        clock = moment.astimezone(UTC if self.zone else zone).replace(tzinfo=None)
        period = int(self.periods(np.array([clock], "M8[s]"))[0])
        return period if self.end(period, zone) <= moment else period - 1


def _commonest(values: NDArray[np.int64]) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _share_elapsed(times: Times, unit: str) -> NDArray[np.float64]:
    start = times.astype(unit)
    return (times - start) / ((start + 1).astype("M8[s]") - start)
