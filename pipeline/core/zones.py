"""Convert the data's times between UTC and a zone's clocks.

Polars, DuckDB and the operating system each carry their own rules, of different ages. The views are read through
DuckDB, so only its rules are used. Polars may label a column with a zone, but never works out its clock.
"""

import re
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import duckdb
import numpy as np
import polars as pl
from numpy.typing import NDArray

from .sql import Database, literal

ONE_DAY = np.timedelta64(1, "D")


def utc_to_clocks(times: NDArray[np.datetime64], zone: str) -> NDArray[np.datetime64]:
    """Return what the zone's clocks show at these UTC times."""
    return times + _offsets(times, zone)


def clocks_to_utc(clocks: NDArray[np.datetime64], zone: str, ambiguous: str = "earliest") -> NDArray[np.datetime64]:
    """Return when the zone's clocks show these times. A repeated one is `earliest` or `latest`, a skipped one NaT."""
    guesses = np.stack([clocks - _offsets(clocks + shift, zone) for shift in (-ONE_DAY, ONE_DAY)])
    fitting = np.where([utc_to_clocks(guess, zone) == clocks for guess in guesses], guesses, np.datetime64("NaT"))
    return (np.fmin if ambiguous == "earliest" else np.fmax).reduce(fitting)


def wall_clock(times: pl.Series) -> pl.Series:
    """Return a column as the clocks of its zone show it, without the zone. Any other column stays as it is."""
    zone = _zone_of(times)
    return pl.Series(times.name, utc_to_clocks(times.to_numpy(), zone)) if zone else times


def clock_and_offset(times: pl.Series) -> pl.Series:
    """Write times that have a zone as text, such as 2024-03-10 12:00:00+01:00."""
    clocks = wall_clock(times)
    minutes = (clocks - pl.Series(times.to_numpy())).dt.total_minutes()
    offsets = {n: f"{'-' if n < 0 else '+'}{abs(n) // 60:02}:{abs(n) % 60:02}" for n in minutes.drop_nulls().unique()}
    suffixes = minutes.replace_strict(offsets, default=None, return_dtype=pl.String)
    return clocks.dt.to_string("%Y-%m-%d %H:%M:%S") + suffixes


def with_zones_as_text(table: pl.LazyFrame) -> pl.LazyFrame:
    zoned = pl.col(pl.Datetime(time_zone="*"))
    return table.with_columns(zoned.map_batches(clock_and_offset, pl.String, is_elementwise=True))


def safe_for_polars(table: pl.DataFrame) -> pl.DataFrame:
    """Put in UTC each column of times for which Polars would show the wrong hour."""
    zoned = (times for times in table if _zone_of(times))
    misread = (times for times in zoned if (times.dt.replace_time_zone(None) != wall_clock(times)).any())
    return table.with_columns(times.dt.convert_time_zone("UTC") for times in misread)


@cache
def named_zone(zone: str) -> str:
    """Return a zone that keeps a fixed offset such as +05:30, which DuckDB and Polars refuse, or UTC if none does."""
    if not re.fullmatch(r"[+-]\d\d:?\d\d", zone):
        return zone
    offset = datetime.strptime(zone, "%z").utcoffset()
    times = [datetime(year, month, 1) for year in range(2026, 1970, -1) for month in (1, 7)]

    def half_years_kept(name: str) -> int:
        return next((n for n, time in enumerate(times) if ZoneInfo(name).utcoffset(time) != offset), len(times))

    best = max(sorted(available_timezones()), key=lambda name: (half_years_kept(name), name.startswith("Etc/GMT")))
    return best if half_years_kept(best) > 1 else "UTC"


def _zone_of(times: pl.Series) -> str | None:
    return times.dtype.time_zone if isinstance(times.dtype, pl.Datetime) else None


def _offsets(times: NDArray[np.datetime64], zone: str) -> NDArray[np.timedelta64]:
    """Return how far the zone's clocks are ahead at these UTC times."""
    every = np.where(np.isnat(times), 0, times.astype("M8[s]").astype(np.int64))
    seconds, places = np.unique(every, return_inverse=True)
    with _database().cursor() as database:
        database.register("instants", {"seconds": seconds})
        offset = f"epoch(timezone({literal(zone)}, to_timestamp(seconds)))::BIGINT - seconds"
        found = database.sql(f"SELECT {offset} AS ahead FROM instants ORDER BY seconds").fetchnumpy()
    return np.asarray(found["ahead"])[places].astype("m8[s]")


@cache
def _database() -> Database:
    return duckdb.connect(config={"threads": 1})
