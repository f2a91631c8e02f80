"""This module reads the columns that say when a series is launched, when it ends, and which one it replaces."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from ..config.project import Project
from ..core.calendar import Calendar
from ..store.columns import number_column, text_column
from ..store.snapshots import reading_zone
from .dates import distinct_values, parse_times, to_utc, to_wall_clock
from .delivery import Delivery
from .numbers import MISSING_WORDS

FAR_FUTURE = datetime(9999, 12, 31)  # Databases write this for "never", whatever the format of the other dates.
ALMOST_A_DAY = timedelta(days=1, seconds=-1)
# A column of whole numbers gains a `.0` when a data frame holds it with blanks.
WHOLE_NUMBER = r"^(\d+)\.0$"


def lifecycle_expressions(delivery: Delivery, project: Project, calendar: Calendar) -> list[str]:
    """Return SQL over `raw` for the stored lifecycle columns, and refuse dates that make no sense."""
    source, formats = delivery.source, delivery.inferred_formats.dates
    expressions, moments = [], []
    for name in source.lifecycle_dates:
        if source.launch in formats:  # The ends are often too few to show their format.
            formats.setdefault(name, formats[source.launch])
        cell = delivery.column(name)
        delivery.database.register(f"dates_{cell}", _lookup(delivery, name, project, calendar))
        row = f"FROM dates_{cell} WHERE value = {cell}"
        expressions.append(f"(SELECT period {row})::DOUBLE AS {number_column(name)}")
        moments.append(f"(SELECT moment {row})")
    if source.launch and source.end:
        problem = "the end {} is before the launch. Correct one of them, or leave it blank."
        delivery.refuse_any(source.end, " > ".join(moments), problem)
    if source.replaces:
        expressions.append(f"{_predecessor(delivery, source.replaces)} AS {text_column(source.replaces)}")
    return expressions


def _lookup(delivery: Delivery, name: str, project: Project, calendar: Calendar) -> pl.DataFrame:
    """Return each `value` that is not blank with its `period`, and a `moment` that orders values within one."""
    values = distinct_values(delivery, name, delivery.source.timezone or project.timezone, allow_blank=True)
    values = values.filter(~pl.col("text").str.to_lowercase().is_in(MISSING_WORDS))
    values = values.with_columns(pl.col("text").str.replace(WHOLE_NUMBER, "$1"))
    is_placeholder = pl.col("text").str.starts_with(str(FAR_FUTURE.date()))
    placeholders, values = values.filter(is_placeholder), values.filter(~is_placeholder)
    never = np.array([FAR_FUTURE], "M8[s]")
    if calendar.numbered:
        moments = periods = _period_numbers(delivery, name, values)
    else:
        times = _times(delivery, name, values, project, calendar).to_numpy().astype("M8[s]")
        times = np.minimum(times, never)  # The end of that day can lie in a year that has no name in Python.
        moments, periods = pl.Series(times.astype(np.int64)), pl.Series(calendar.periods(times))
        if calendar.unit == "business_day" and name == delivery.source.launch:
            periods += pl.Series(~np.is_busday(times.astype("M8[D]")))  # A launch at a weekend starts on Monday.
    return pl.concat(
        [
            values.select("value").with_columns(moment=moments, period=periods),
            placeholders.select("value").with_columns(moment=never.astype(int)[0], period=calendar.periods(never)[0]),
        ],
        how="vertical_relaxed",
    )


def _period_numbers(delivery: Delivery, name: str, values: pl.DataFrame) -> pl.Series:
    numbers = values["text"].cast(pl.Int64, strict=False)
    if not (odd := values.filter(numbers.is_null())).is_empty():
        problem = f"{odd['text'][0]!r} is not a period number, and the targets count their periods."
        delivery.refuse(odd["position"][0], name, problem)
    return numbers


def _times(delivery: Delivery, name: str, values: pl.DataFrame, project: Project, calendar: Calendar) -> pl.Series:
    """Return UTC times for a calendar with a zone, and wall-clock times for one without."""
    source, clock = delivery.source, pl.col("clock")
    values = parse_times(delivery, name, values, monthly=calendar.unit == "month")
    if name == source.end:
        # A column that is all at midnight holds dates, as data frames write them.
        midnight = clock == clock.dt.truncate("1d")
        is_date = midnight & (midnight.all() | ~pl.col("text").str.contains(":"))
        values = values.with_columns(clock=pl.when(is_date).then(clock + ALMOST_A_DAY).otherwise(clock))
    if calendar.zone:
        zone, ambiguous = source.timezone or calendar.zone, "latest" if name == source.end else "earliest"
        # Some zones skip midnight, so a time that does not exist is read on the clock of the day before.
        clock = pl.coalesce(to_utc(zone, ambiguous), to_utc(zone, ambiguous, back=timedelta(days=1)))
    elif wall := source.timezone or reading_zone(project, source):
        clock = to_wall_clock(wall)
    return values.select(clock).to_series()


def _predecessor(delivery: Delivery, name: str) -> str:
    """Return SQL for the id that a row replaces, spelt as the table spells its own ids."""
    cell, own = (f"{delivery.column(column)}::VARCHAR" for column in (name, delivery.source.id[-1]))
    blanks = "('')" if delivery.is_text(name) else "('nan')"
    has_points = f"EXISTS (FROM raw WHERE contains({own}, '.'))"
    spelt = f"if({has_points}, {cell}, regexp_replace({cell}, '{WHOLE_NUMBER}', '\\1'))"
    return f"if(trim({cell}) IN {blanks}, NULL, {spelt})"
