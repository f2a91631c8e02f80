from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

from nightcast.pipeline.stages.panel.output import Panel

HEADER = "shop,date,sales\n"


def by_day(workspace):
    return [(time.day, sales) for _, time, sales in workspace.observations()]


@pytest.mark.parametrize(("rule", "value"), [("first", 1), ("last", 3)])
def test_first_and_last_follow_time_and_pass_over_blanks(workspace, rule, value):
    workspace.configure({"aggregate": rule})
    rows = [("17:00:00.5", 3), ("09:00", 1), ("18:00", ""), ("17:00:00.25", 2)]
    workspace.write(HEADER + "".join(f"a,2024-01-01 {time},{sales}\n" for time, sales in rows))
    assert by_day(workspace) == [(1, value)]


@pytest.mark.parametrize("name", ["sales.csv", "sales.parquet"])
def test_instants_fall_into_the_days_of_the_projects_timezone(workspace, name):
    instants = [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (14, 16)]
    workspace.write(pl.DataFrame({"shop": "a", "date": instants, "sales": [1, 2]}), name)
    workspace.configure({"path": name, "aggregate": "sum"})
    assert by_day(workspace) == [(1, 3)]
    workspace.configure({"path": name, "aggregate": "sum"}, timezone="Asia/Tokyo")
    assert by_day(workspace) == [(1, 1), (2, 2)]


def test_the_hour_that_ends_at_midnight_belongs_to_the_day_before(workspace):
    workspace.configure({"aggregate": "sum", "time_label": "end"})
    workspace.write(HEADER + "a,2024-01-01 23:00,1\na,2024-01-02 00:00,2\na,2024-01-02 01:00,4\n")
    assert by_day(workspace) == [(1, 3), (2, 4)]


def test_versions_are_chosen_before_rows_are_combined(workspace):
    workspace.configure({"aggregate": "sum", "known_at": "seen"}, frequency="W")
    workspace.write(
        "shop,date,sales,seen\na,2024-01-01,9,2024-01-02\na,2024-01-01,1,2024-01-03\na,2024-01-02,2,2024-01-04\n"
    )
    assert by_day(workspace) == [(1, 3)]


def test_covariates_take_their_mean_or_last_category(workspace):
    shops = {"path": "shops.csv", "id": "shop", "static": "size", "aggregate": "max"}
    sales = {"path": "sales.csv", "id": "shop", "time": "date", "target": "sales", "past": ["price", "sky"]}
    workspace.configure(sources=[sales | {"aggregate": "sum"}, shops])
    workspace.write("shop,date,sales,price,sky\na,2024-01-01 12:00,1,2,sun\na,2024-01-01 09:00,1,4,rain\n")
    workspace.write("shop,size\na,1\na,3\n", "shops.csv")
    chunk = workspace.chunk()
    assert (chunk.past[0, 0, 0], chunk.layout.past[1].categories, chunk.static.item()) == (3, ("sun",), 2)


def ones(first, last, every="1d"):
    times = pl.datetime_range(datetime.fromisoformat(first), datetime.fromisoformat(last), every, eager=True)
    return pl.DataFrame({"shop": "a", "date": times, "sales": 1})


@pytest.mark.parametrize(
    ("frequency", "rows", "total", "partial"),
    [
        ("W", ones("2023-01-05", "2023-06-06"), 7, ["2023-01-02", "2023-06-05"]),
        ("W", ones("2023-01-02", "2023-06-10"), 7, ["2023-06-05"]),
        ("D", ones("2023-01-02", "2023-01-05 22:00", "1h"), 24, ["2023-01-05"]),
        ("h", ones("2023-01-02", "2023-01-20 10:15", "15m"), 4, ["2023-01-20 10:00:00"]),
        ("QS", ones("2020-01-01", "2023-05-01", "1mo"), 3, ["2023-04-01"]),
    ],
)
def test_a_period_that_the_rows_only_partly_cover_is_held_back(workspace, frequency, rows, total, partial):
    workspace.configure({"aggregate": "sum"}, frequency=frequency)
    workspace.write(rows)
    assert (workspace.chunk().target == total).all()
    assert [note for note in workspace.outputs()[Panel].notes if "only part" in note] == [
        f"The rows of sales.csv cover only part of the period {period}, so it is held back." for period in partial
    ]


@pytest.mark.parametrize(
    ("frequency", "last", "cutoff"), [("W", "2023-06-10", "2023-06-05"), ("MS", "2023-04-29", "2023-04-01")]
)
def test_a_shop_that_closes_on_sundays_keeps_a_period_that_ends_on_one(workspace, frequency, last, cutoff):
    workspace.configure({"aggregate": "sum"}, frequency=frequency)
    workspace.write(ones("2022-01-01", last).filter(pl.col("date").dt.weekday() < 7))
    assert workspace.cutoff() == cutoff


def test_rare_sales_keep_a_last_week_that_ends_early(workspace):
    workspace.configure({"aggregate": "sum"}, frequency="W")
    days = ones("2022-01-01", "2023-06-07")
    sold = np.random.default_rng(0).random(len(days)) < 0.25
    workspace.write(days.filter((pl.col("date") == date(2023, 6, 7)) | sold))
    assert workspace.cutoff() == "2023-06-05"
