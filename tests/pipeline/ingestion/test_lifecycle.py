from datetime import date, datetime

import duckdb
import polars as pl
import pytest
from workspace import SALES

from nightcast.api import NightcastError
from nightcast.pipeline.store.columns import number_column, text_column
from nightcast.pipeline.store.snapshots import newest_snapshot

SHOPS = {"path": "shops.csv", "id": "shop", "launch": "opened", "end": "closed", "replaces": "old"}
HEADER = "shop,opened,closed,old\n"


def prepare(workspace, shops=None, sales=None, time="2024-01-01", **settings):
    workspace.configure(sources=[SALES | (sales or {}), SHOPS | (shops or {})], **settings)
    workspace.write(f"shop,date,sales\na,{time},1\n")


def stored(workspace):
    """Each shop's launch, end and predecessor, with the periods by name."""
    workspace.ingest()
    snapshot = newest_snapshot(workspace.store)
    source = list(snapshot.tables.values())[-1].source
    columns = f"{number_column(source.launch)}, {number_column(source.end)}, {text_column(source.replaces)}"
    rows = duckdb.connect().sql(f'SELECT {columns} FROM {snapshot.rows(workspace.store, source)} ORDER BY "id:shop"')
    return [
        (*(None if period is None else snapshot.calendar.name(int(period)) for period in periods), old)
        for *periods, old in rows.fetchall()
    ]


@pytest.mark.parametrize(
    ("frequency", "time", "cells", "launch", "end"),
    [
        ("D", "2024-01-01", "2023-05-06,2024-02-03", "2023-05-06", "2024-02-03"),
        ("D", "2024-01-01", "25/05/2023,03/02/2024", "2023-05-25", "2024-02-03"),
        ("D", "2024-01-01", "6 May 2023,20240203.0", "2023-05-06", "2024-02-03"),
        ("D", "2024-01-01", "2023-05-06 12:00,2023-05-06", "2023-05-06", "2023-05-06"),
        ("D", "2024-01-01", ",", None, None),
        ("D", "2024-01-01", "NULL,N/A", None, None),
        ("D", "2024-01-01", "25/05/2023,31/12/9999", "2023-05-25", "9999-12-31"),
        ("W", "2024-01-01", "2024-01-03,2024-01-14", "2024-01-01", "2024-01-08"),
        ("B", "2024-01-01", "2024-01-06,2024-01-14", "2024-01-08", "2024-01-12"),
        ("MS", "2024-01", "2023-05,2024-02-29", "2023-05-01", "2024-02-01"),
        ("h", "2024-01-01 05:00", "2024-01-02,2024-01-03", "2024-01-02 00:00:00", "2024-01-03 23:00:00"),
        ("h", "2024-01-01 05:00", "2024-01-02 09:30,2024-01-03 17:00", "2024-01-02 09:00:00", "2024-01-03 17:00:00"),
        ("W", "7", "3,12.0", "period 3", "period 12"),
        ("W", "7", ",", None, None),
    ],
)
def test_dates_are_stored_as_periods(workspace, frequency, time, cells, launch, end):
    prepare(workspace, time=time, frequency=frequency)
    workspace.write(f"{HEADER}a,{cells},\n", "shops.csv")
    assert stored(workspace) == [(launch, end, None)]


@pytest.mark.parametrize("shops", [{}, {"time_format": "%d.%m.%Y"}])
def test_the_usual_placeholder_fits_a_column_of_any_format(workspace, shops):
    prepare(workspace, shops)
    workspace.write(f"{HEADER}a,,25.01.2024,\nb,9999-12-31,9999-12-31 23:59:59,\n", "shops.csv")
    assert stored(workspace) == [(None, "2024-01-25", None), ("9999-12-31", "9999-12-31", None)]


def test_days_follow_the_calendars_zone_even_where_it_skips_midnight(workspace):
    prepare(workspace, sales={"timezone": "America/Sao_Paulo"}, time="2024-01-01 05:00", frequency="h")
    workspace.write(f"{HEADER}a,04/11/2018,16/02/2019,\nb,25/01/2024,31/12/9999,\n", "shops.csv")
    first, second = stored(workspace)
    assert first == ("2018-11-04 01:00:00-02:00", "2019-02-16 23:00:00-03:00", None)
    assert second[0] == "2024-01-25 00:00:00-03:00"


def test_typed_columns_are_read_as_data_frames_write_them(workspace):
    prepare(workspace, {"path": "shops.parquet"}, time="2024-01-01 05:00", frequency="h")
    table = {"shop": [101, 102], "opened": [None, date(2024, 1, 2)], "closed": [datetime(2024, 1, 3), None]}
    workspace.write(pl.DataFrame(table | {"old": [float("nan"), 101.0]}), "shops.parquet")
    assert stored(workspace) == [(None, "2024-01-03 23:00:00", None), ("2024-01-02 00:00:00", None, "101")]


@pytest.mark.parametrize(
    ("row", "old"), [("8,,,007", "007"), ("b,,,NA", "NA"), ("b,,, ", None), ("1.1,,,1.0", "1.0"), ("b,?,?,?", None)]
)
def test_a_predecessor_is_spelt_as_ids_are(workspace, row, old):
    prepare(workspace, {"missing": "?"})
    workspace.write(f"{HEADER}{row}\n", "shops.csv")
    assert stored(workspace) == [(None, None, old)]


def test_periods_follow_corrections_and_a_new_frequency(workspace):
    prepare(workspace)
    workspace.write(f"{HEADER}a,2024-01-03,,\n", "shops.csv")
    workspace.ingest()
    workspace.write(f"{HEADER}a,2024-01-03,2024-01-10,z\n", "shops.csv")
    assert stored(workspace) == [("2024-01-03", "2024-01-10", "z")]
    prepare(workspace, frequency="W")
    assert stored(workspace) == [("2024-01-01", "2024-01-08", "z")]


@pytest.mark.parametrize(
    ("time", "cells", "problem"),
    [
        ("2024-01-01", "2024-01-03,2024-01-02", "row 2, column 'closed': the end '2024-01-02' is before the launch"),
        ("2024-01-01", "soon,", "row 2, column 'opened': 'soon' is not a date"),
        ("2024-01-01", ",2023-02-29", "row 2, column 'closed': '2023-02-29' is not a date"),
        ("2024-01-01", "01/02/2024,", "day and month cannot be told apart"),
        ("7", "2024-01-03,", "row 2, column 'opened': '2024-01-03' is not a period number"),
        ("7", "5,4", "the end '4' is before the launch"),
    ],
)
def test_dates_that_make_no_sense_are_refused(workspace, time, cells, problem):
    prepare(workspace, time=time, frequency="W")
    workspace.write(f"{HEADER}a,{cells},\n", "shops.csv")
    with pytest.raises(NightcastError, match=problem) as error:
        workspace.ingest()
    assert "footer" not in str(error.value)


@pytest.mark.parametrize("shops", [{"time": "date"}, {"id": []}, {"aggregate": "max"}])
def test_lifecycle_columns_need_a_table_with_a_row_for_each_id(workspace, shops):
    prepare(workspace, shops)
    with pytest.raises(NightcastError, match="belong in a table with one row for each id"):
        workspace.ingest()
