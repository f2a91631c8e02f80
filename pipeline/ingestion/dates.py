"""This module parses a column of dates and times. Its format is decided once, from all its distinct values."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from itertools import product

import polars as pl

from ..core.calendar import Times
from ..core.frequency import DAY
from ..core.sql import literal
from ..core.zones import clocks_to_utc, utc_to_clocks
from .date_formats import DATE_FORMATS, HOUR_AND_MINUTE, MONTH_FORMATS, QUARTER_PATTERNS, SEPARATORS, SERIAL_FORMAT
from .delivery import Delivery

PARTS = (
    rf"(?i)^(?<date>.*?)(?:{HOUR_AND_MINUTE}(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r" ?(?<half>[AP]M)? ?(?<offset>Z|UTC|(?<sign>[+-])(?<offset_hour>\d\d):?(?<offset_minute>\d\d)?)?)?$"
)
SERIAL_EPOCH = datetime(1899, 12, 30)
EARLIEST_YEAR = 1000  # %Y also accepts the two digits that %y is for.


def distinct_values(delivery: Delivery, column: str, zone: str, allow_blank: bool = False) -> pl.DataFrame:
    """Return each distinct `value` with its `text`, first `position` and `rows`. Instants are shown in `zone`."""
    name, database = delivery.column(column), delivery.database
    database.execute(f"SET TimeZone = {literal(zone)}")
    values = database.sql(f"""
        SELECT {name} AS value, trim({name}::VARCHAR) AS text, min(position) AS position, count(*) AS rows
        FROM raw GROUP BY {name} ORDER BY position
    """).pl()
    blank = values.filter(pl.col("text").fill_null("") == "")
    if not (allow_blank or blank.is_empty()):
        problem = "the date is blank. Fill it in, or remove the row. For a total at the end, set `footer: true`."
        delivery.refuse(blank["position"][0], column, problem)
    return values


def are_period_numbers(delivery: Delivery, values: pl.DataFrame, monthly: bool = False) -> bool:
    """Say whether a time column counts its periods, as 1, 2, 3 does, instead of dating them."""
    if delivery.source.time_format or values.is_empty():
        return False
    may_be_years = monthly and values["text"].str.len_chars().min() == len("2024")
    return values["text"].str.contains(r"^\d{1,5}$").all() and not may_be_years  # Longer numbers are dates.


def parse_times(delivery: Delivery, column: str, values: pl.DataFrame, monthly: bool = False) -> pl.DataFrame:
    """Add `clock`, the time as written, and `offset`, its distance from UTC where it gives one."""
    given = delivery.source.time_format
    if not delivery.is_text(column) and given != SERIAL_FORMAT:
        given = None
    if given:
        schema = {"clock": pl.Datetime("us"), "offset": pl.Duration("us")}
        parsed = values.hstack(pl.DataFrame([_strptime(text, given) for text in values["text"]], schema, orient="row"))
        unread = parsed.filter(pl.col("clock").is_null())
        if unread.is_empty():
            return parsed
        if column != delivery.source.known_at:  # `known_at` often has another format.
            delivery.refuse(unread["position"][0], column, f"{unread['text'][0]!r} does not fit '{given}'.")
    parts = values.with_columns(pl.col("text").str.extract_groups(PARTS).struct.unnest())
    parts = parts.with_columns(pl.col("hour", "minute", "second", "offset_hour", "offset_minute").cast(pl.Int64))
    hour, half = pl.col("hour"), pl.col("half").str.to_uppercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "PM").cast(pl.Int64))
    seconds = pl.sum_horizontal(hour * 3600, pl.col("minute") * 60, "second")
    offset = pl.sum_horizontal(pl.col("offset_hour") * 3600, pl.col("offset_minute") * 60)
    parts = parts.with_columns(
        date=pl.when(seconds <= 86_400).then(pl.col("date").str.replace_all(SEPARATORS, "-").str.strip_chars("-"))
    )
    parts = parts.with_columns(pl.col("date").str.to_titlecase())  # Polars reads `Jan` in any format, but not `JAN`.
    formats: tuple[str, ...] = DATE_FORMATS
    if monthly:
        formats += MONTH_FORMATS
        for pattern, quarter in product(QUARTER_PATTERNS, range(1, 5)):
            first_month = f"${{year}}-{3 * quarter - 2:02}"
            parts = parts.with_columns(pl.col("date").str.replace(pattern.replace("#", str(quarter)), first_month))
    microseconds = pl.col("fraction").fill_null("").str.pad_end(6, "0").str.head(6).cast(pl.Int64)
    dates = _decide_dates(delivery, column, parts, formats)
    return parts.select(
        *values.columns,
        clock=pl.lit(dates).cast(pl.Datetime("us")) + pl.duration(seconds=seconds, microseconds=microseconds),
        offset=pl.when(pl.col("offset").is_not_null()).then(
            pl.duration(seconds=pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset))
        ),
    )


def to_utc(zone: str, ambiguous: str = "earliest", back: timedelta = timedelta(0)) -> pl.Expr:
    """Return each `clock` in UTC, by its own offset or as `zone` stood a time `back`. A skipped time is null."""
    utc = _converted(pl.col("clock") - back, partial(clocks_to_utc, zone=zone, ambiguous=ambiguous)) + back
    return pl.coalesce(pl.col("clock") - pl.col("offset"), utc)


def to_wall_clock(zone: str) -> pl.Expr:
    """Return each `clock` as the clocks of `zone` show it. One without an offset stays as written."""
    return pl.coalesce(_converted(pl.col("clock") - pl.col("offset"), partial(utc_to_clocks, zone=zone)), "clock")


def _converted(times: pl.Expr, convert: Callable[[Times], Times]) -> pl.Expr:
    return times.map_batches(lambda batch: pl.Series(convert(batch.to_numpy())), pl.Datetime("us"))


def end_label_lag(values: pl.DataFrame, zone: str) -> timedelta:
    """Return how far back to look for the offset of an end label, which matters only when the clocks change.

    Most publishers end an hour on the clock that it ran on: they skip 03:00 and repeat 02:00. Some give the
    time that the clock has just been set to: they skip 02:00 and repeat 01:00.
    """

    def misfit(back: timedelta) -> tuple[int, int]:
        first, second = to_utc(zone, "earliest", back), to_utc(zone, "latest", back)
        skipped, repeated = values.select(first.null_count(), pl.col("rows").filter(first != second).sum()).row(0)
        return skipped, -repeated

    return min(timedelta(seconds=1), timedelta(0), key=misfit)


def _strptime(text: str, time_format: str) -> tuple[datetime | None, timedelta | None]:
    if "%V" in time_format and "%u" not in time_format:  # A week with no day is its Monday.
        text, time_format = f"{text} 1", f"{time_format} %u"
    try:
        if time_format == SERIAL_FORMAT:
            return SERIAL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * DAY)), None
        time = datetime.strptime(text, time_format)
    except (ValueError, OverflowError, re.error):
        return None, None
    return time.replace(tzinfo=None), time.utcoffset()


def _decide_dates(delivery: Delivery, column: str, parts: pl.DataFrame, formats: tuple[str, ...]) -> pl.Series:
    readings = {}
    for date_format in formats:
        dates = parts["date"].str.to_date(date_format, strict=False)
        readings[date_format] = dates.set(dates.dt.year().fill_null(0) < EARLIEST_YEAR, None)
    complete = {name: dates for name, dates in readings.items() if not dates.has_nulls()}
    if not complete:
        odd = parts.filter(min(readings.values(), key=pl.Series.null_count).is_null())
        text = odd["text"][0]
        problem = f"{text!r} is not a date in the column's format. Correct it, or set `time_format`."
        if delivery.source.time and not re.search(r"\d", text):
            problem += " For a total at the end, set `footer: true`."
        delivery.refuse(odd["position"][0], column, problem)
    if (earlier := delivery.inferred_formats.dates.get(column)) in complete:
        return complete[earlier]
    if len(complete) > 1 and "%y-%m-%d" in complete:
        # Read the wrong way round, days become years, so the dates spread over decades.
        years = {name: dates.dt.year().n_unique() for name, dates in complete.items()}
        complete = {name: dates for name, dates in complete.items() if years[name] == min(years.values())}
    (first_format, dates), *others = complete.items()
    if not others:
        delivery.inferred_formats.dates[column] = first_format
    for _, other in others:
        if not (unclear := parts.filter(dates != other)).is_empty():
            text = unclear["text"][0]
            separator = next((character for character in text if not character.isalnum()), "-")
            clock = ""
            if ":" in text:
                clock = " %H:%M" if unclear["second"][0] is None else " %H:%M:%S"
            choices = " or ".join(f'"{name.replace("-", separator)}{clock}"' for name in complete)
            rival = "month" if (dates.dt.year() == other.dt.year()).all() else "year"
            delivery.refuse(
                unclear["position"][0],
                column,
                f"day and {rival} cannot be told apart in {text!r} or any other value. "
                f"Set the source's `time_format` to {choices}.",
            )
    return dates
