from datetime import UTC, datetime

import polars as pl
import pytest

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
