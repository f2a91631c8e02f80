"""This module dates a table whose periods are codes, such as `d_1`, through a calendar among the other tables."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby

import polars as pl

from ...ingestion.headers import FEWEST_PERIOD_COLUMNS, folded
from ...ingestion.survey import DetectedTable

FEWEST_DATES = 14


def with_calendars(tables: Sequence[DetectedTable]) -> list[DetectedTable]:
    calendars = [table for table in tables if _is_calendar(table)]
    return [table if table.layout.time or table.layout.periods else _dated(table, calendars) for table in tables]


def _is_calendar(table: DetectedTable) -> bool:
    """Say whether a file has a row for each day or week, in order."""
    if len(table.layout.time) != 1 or table.reading.keys() & {"sheet", "table", "query"} or len(table.paths) > 1:
        return False
    try:
        dates = pl.Series(table.layout.top[table.layout.time[0]], dtype=pl.String).str.to_datetime()
    except pl.exceptions.PolarsError:
        return False
    return len(dates) >= FEWEST_DATES and dates.diff().is_between(timedelta(1), timedelta(7)).all()


def _dated(table: DetectedTable, calendars: Sequence[DetectedTable]) -> DetectedTable:
    """Look for a calendar's codes among the table's headers, or under the same name in a column."""
    layout = table.layout
    for calendar in calendars:
        for name, codes in calendar.layout.top.items():
            runs = [code for code, _ in groupby(codes)]
            if not 1 < len(runs) == len(set(runs)):  # A period's code never comes back.
                continue
            if len({*codes} & {*layout.names}) >= FEWEST_PERIOD_COLUMNS:
                shapes = {*map(_shape, codes)}
                layout = replace(layout, periods=tuple(own for own in layout.names if _shape(own) in shapes))
            elif same := [own for own in layout.names if folded(own) == folded(name)]:
                layout = replace(layout, time=(same[0],))
            else:
                continue
            setting = {"path": calendar.paths[0], "code": name, "time": calendar.layout.time[0]}
            reading = table.reading | {"calendar": setting}
            return replace(table, layout=layout, reading=reading, calendar_files=calendar.files)
    return table


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", code)
