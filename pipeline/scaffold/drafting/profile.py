"""This module reads a table as a run would, and measures its columns."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import polars as pl

from ...core.calendar import Times
from ...core.errors import NightcastError
from ...core.sql import Database, connect, count
from ...ingestion.date_formats import SERIAL_FORMAT, is_serial_date
from ...ingestion.dates import are_period_numbers, distinct_values, parse_times
from ...ingestion.delivery import FILE_SHIFT, Delivery
from ...ingestion.headers import folded
from ...ingestion.layout import words
from ...ingestion.numbers import MISSING, decimal_mark, text_as_number
from ...ingestion.survey import DetectedTable, source_without_roles
from ...store.snapshots import InferredFormats
from .column_names import names_a_key
from .hints import OF_TIMES, Hints

FILE, TIME, WIDE_TIME, WIDE_TARGET = "(file)", "(time)", "period", "value"
MOSTLY = 0.9
UNEVEN_MONTHS = 1.15
FEWEST_MONTHS = 6
FEWEST_COARSER_PERIODS = 2  # A lone one is a mistake, which the run names.


@dataclass(frozen=True)
class Column:
    distinct: int
    blanks: int
    numeric: bool
    whole: bool
    lowest: float | None
    highest: float | None
    last: datetime | None  # This is the time of its last value.


class Profile:
    """A profile holds a table's data and statistics. Its `settings` are those of a source, without the roles."""

    def __init__(self, table: DetectedTable, hints: Hints, database: Database, scratch: Path) -> None:
        self.table, self._database, layout = table, database, table.layout
        self.settings, self.guesses = dict(table.reading), dict[str, str]()
        if layout.skip_rows is not None:
            self.settings |= {"names": layout.names, "skip_rows": layout.skip_rows}
        names = [
            name for name in dict.fromkeys(layout.names) if name not in (*layout.time, *layout.periods, *layout.junk)
        ]
        if layout.time or layout.periods:
            time, *parts = layout.time or (WIDE_TIME,)
            self.settings |= {"time": time, "time_parts": tuple(parts)} | hints.given(*OF_TIMES)
        if [*map(words, layout.time)] == [["year"], ["week"]] and not hints.time_format:
            self.settings["time_format"], self.guesses["time_format"] = "%G %V", "ISO weeks, which start on Monday"
        cells = layout.top.get(layout.time[0]) if layout.time and not table.calendar_files else None
        if cells and all(map(is_serial_date, cells)) and not hints.time_format:
            self.settings["time_format"], self.guesses["time_format"] = SERIAL_FORMAT, "a spreadsheet's day numbers"
        if layout.periods:
            self.settings |= {"wide": WIDE_TIME, "target": (hints.target or (WIDE_TARGET,))[:1]}
            self.settings["time_parts"] = (WIDE_TIME,) if layout.time else ()
        self._names = [*self.settings.get("target", ()), *names]
        self._load(scratch)
        if any(file.footer_rows for file in self._delivery.files):
            self.settings["footer"], self.guesses["footer"] = True, "the last rows are a total or a note"
        if self.time:
            self._drop_coarser_periods(self.time)
        self.numbered, self.times = False, np.array([], "M8[s]")
        self._make_data()
        self.rows = count(database, "data")
        if not self.rows:
            raise NightcastError(f"{table.label} has a header but no rows.")
        self.columns = {name: self._column(name) for name in self._names}
        if self.time and not self.numbered and not hints.frequency:
            self._round_to_months()

    @property
    def time(self) -> str | None:
        return self.settings.get("time")

    def find(self, name: str) -> str | None:
        """Return what this table calls a column."""
        return next((own for own in self.columns if folded(own) == folded(name)), None)

    def distinct(self, *names: str) -> int:
        cells = ", ".join(map(self.text, names))
        return count(self._database, f"(SELECT DISTINCT {cells} FROM data)") if names else 1

    def text(self, name: str) -> str:
        return {FILE: "file", TIME: "written"}.get(name) or f"text{self._names.index(name)}"

    def number(self, name: str) -> str:
        return f"number{self._names.index(name)}"

    def row(self, query: str) -> tuple[Any, ...]:
        """Return the first row of a query over `data`, whose columns are `time` and those of `text` and `number`."""
        return self._database.execute(query).fetchall()[0]

    def _load(self, scratch: Path) -> None:
        reading = {key: value for key, value in self.settings.items() if key not in ("wide", "target", "time")}
        roles = {key: self.settings[key] for key in ("wide", "target", "time") if key in self.settings}
        others = tuple(name for name in self._names if name not in roles.get("target", ()))
        source = source_without_roles(path=self.table.paths[0], **reading).model_copy(update=roles | {"past": others})
        self._source = source.model_copy(update={"footer": bool(self.time)})
        files, calendar_files = self.table.files, self.table.calendar_files
        self._delivery = Delivery(self._database, self._source, files, InferredFormats(), scratch, calendar_files)

    def _drop_coarser_periods(self, time: str) -> None:
        """Keep the finest periods of a column that stacks years, quarters and months, as statistics offices do."""
        cell = f"trim({self._delivery.column(time)}::VARCHAR)"
        shape = f"regexp_replace({cell}, '\\d', '?', 'g')"
        written = f"(SELECT DISTINCT {self._delivery.column(time)} FROM raw)"
        counts = self._database.sql(f"SELECT {shape}, count(DISTINCT {cell}) FROM {written} GROUP BY 1")
        shapes = dict(counts.fetchall())
        years = [own for own in shapes if own == "????"]
        quarters = [own for own in shapes if own and re.fullmatch(r"(?i)[-? ]*Q[-? ]+", own)]
        finer = [own for own in shapes if own and own not in (*years, *quarters) and re.search(r"[^?]", own)]
        coarser = years + quarters if finer else years if quarters else []
        if coarser := sorted(own for own in coarser if shapes[own] >= FEWEST_COARSER_PERIODS):
            self._database.execute(f"DELETE FROM raw WHERE {shape} IN ?", [coarser])
            self.settings["ignore_rows"] = {time: coarser}
            self.guesses["ignore_rows"] = "years or quarters are mixed with finer periods, which are kept"

    def _make_data(self) -> None:
        delivery, decimal = self._delivery, self._source.decimal or decimal_mark(self._delivery)
        columns, join = [f"position >> {FILE_SHIFT} AS file", "NULL::TIMESTAMP AS time"], ""
        if self.time:
            times = self._read_times(self.time)
            self.times = np.unique(times["clock"].to_numpy().astype("M8[s]"))
            self._database.register("times", times.select("value", "clock"))
            columns[1], join = (
                "clock AS time, value::VARCHAR AS written",
                f"JOIN times ON value = {delivery.column(self.time)}",
            )
        for name in self._names:
            cell = f"trim({delivery.column(name)}::VARCHAR)"
            columns.append(f"if(lower({cell}) IN {MISSING}, NULL, {cell}) AS {self.text(name)}")
            columns.append(f"nullif({text_as_number(cell, decimal)}, 'nan'::DOUBLE) AS {self.number(name)}")
        self._database.execute(f"CREATE TABLE data AS SELECT {', '.join(columns)} FROM raw {join}; DROP TABLE raw")

    def _read_times(self, name: str) -> pl.DataFrame:
        values = distinct_values(self._delivery, name, self._delivery.files[0].zone or "UTC")
        self.numbered = are_period_numbers(self._delivery, values, monthly=True)  # No frequency rules years out yet.
        if self.numbered:
            return values.with_columns(clock=pl.col("text").cast(pl.Int32).cast(pl.Date).cast(pl.Datetime("us")))
        try:
            return parse_times(self._delivery, name, values, monthly=True)
        except NightcastError:
            if self._source.time_format or len(regular := self._regular_readings(name, values)) != 1:
                raise
        self.settings["time_format"], times = regular[0]
        self.guesses["time_format"] = "read the other way round, the dates would not be evenly spaced"
        return times

    def _regular_readings(self, name: str, values: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
        """Return those of the day-first and month-first readings that space the dates evenly."""
        written = re.fullmatch(r"\d\d?([-/.])\d\d?\1(\d\d(\d\d)?)", values["text"][0])
        if not written:
            return []
        readings = []
        for order in ("%d-%m-", "%m-%d-"):
            time_format = order.replace("-", written[1]) + ("%Y" if written[3] else "%y")
            self._delivery.source = self._source.model_copy(update={"time_format": time_format})
            with suppress(NightcastError):
                times = parse_times(self._delivery, name, values)
                gaps = np.diff(np.unique(times["clock"].to_numpy())).astype(float)
                if len(gaps) and gaps.max() <= UNEVEN_MONTHS * gaps.min():
                    readings.append((time_format, times))
        self._delivery.source = self._source
        return readings

    def _round_to_months(self) -> None:
        """Drop the day if each series has one row a month, since the day of booking then says nothing."""
        months = np.unique(self.times.astype("M8[M]"))
        if len(months) < FEWEST_MONTHS or np.array_equal(months, self.times):
            return
        labels = [
            name
            for name, column in self.columns.items()
            if (names_a_key(name) or not column.numeric) and column.distinct * FEWEST_MONTHS <= self.rows
        ]
        month, span = "date_trunc('month', time)", (months[-1] - months[0]).astype(int) + 1
        if MOSTLY * span * self.distinct(*labels) > self.rows or self.rows > span * self.distinct(*labels):
            return
        keys = f"(SELECT DISTINCT {', '.join([month, *map(self.text, labels)])} FROM data)"
        if count(self._database, keys) == self.rows:
            self._database.execute(f"UPDATE data SET time = {month}, written = {month}")
            self.times = months.astype("M8[s]")
            self.columns = {name: self._column(name) for name in self._names}

    def _column(self, name: str) -> Column:
        text, number = self.text(name), self.number(name)
        distinct, blanks, numbers, whole, lowest, highest, last = self._database.execute(f"""
            SELECT count({text}), coalesce(sum(rows) FILTER ({text} IS NULL), 0), count({number}),
                bool_and({number} = floor({number})), min({number}), max({number}),
                max(last) FILTER ({text} IS NOT NULL)
            FROM (SELECT {text}, {number}, count(*) AS rows, max(time) AS last FROM data GROUP BY ALL)
        """).fetchall()[0]
        numeric = numbers > MOSTLY * distinct
        return Column(distinct, blanks, numeric, numeric and bool(whole), lowest, highest, last)


def profiles_of(
    tables: Sequence[DetectedTable], hints: Hints, stack: ExitStack, scratch: Path
) -> tuple[list[Profile], list[str]]:
    """Profile each table in a database of its own. A sheet that is no table, such as a cover, gets a remark."""
    profiles, problems = [], {}
    for table in tables:
        folder = Path(mkdtemp(dir=scratch))
        try:
            profiles.append(Profile(table, hints, stack.enter_context(connect(folder)), folder))
        except NightcastError as error:
            if "sheet" not in table.reading:
                raise
            problems[table.label] = error
    if not any(profile.time for profile in profiles) and problems:
        raise next(iter(problems.values()))
    if not profiles:
        raise NightcastError("The data has no rows.")
    return profiles, [f"{label} is left out. {error}" for label, error in problems.items()]


def steps_between(times: Times, start: datetime | None, end: datetime | None) -> int:
    """Count the times that lie after `start`, through `end`."""
    return int(((times > np.datetime64(start)) & (times <= np.datetime64(end))).sum()) if start and end else 0
