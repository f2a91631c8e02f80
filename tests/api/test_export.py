import csv
from datetime import date, datetime

import openpyxl
import polars as pl
import pytest
from workspace import daily_sales

from nightcast import api

IDS = ["-5", "<img src=x onerror=alert(1)>", "=1+1", "http://a.example", "o'brien/../$x$", "{=1+1}"]


def test_ids_stay_text_in_every_format(workspace):
    workspace.configure(horizon=1)
    workspace.write(daily_sales(shops=IDS))
    workspace.run()
    for suffix in ("csv", "parquet", "xlsx"):
        api.export(workspace.path, "latest_forecast", workspace.folder / f"out.{suffix}")
    assert sorted(pl.read_parquet(workspace.folder / "out.parquet")["shop"]) == IDS
    cells = openpyxl.load_workbook(workspace.folder / "out.xlsx").active["A"][1:]
    assert sorted((cell.value, cell.data_type, cell.hyperlink) for cell in cells) == [(name, "s", None) for name in IDS]
    with (workspace.folder / "out.csv").open() as file:
        assert {row["shop"] for row in csv.DictReader(file)} == {*IDS, "'=1+1"} - {"=1+1"}


@pytest.mark.parametrize(
    ("view", "name", "message"),
    [
        ("observation", "out.csv", "Did you mean 'observations'"),
        ("observations", "out.doc", "Cannot tell the format"),
        ("observations", "no/out.csv", "no folder"),
    ],
)
def test_a_mistaken_export_is_named(workspace, view, name, message):
    workspace.write(daily_sales())
    workspace.ingest()
    with pytest.raises(api.NightcastError, match=message):
        api.export(workspace.path, view, workspace.folder / name)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("in/sales.csv", "in/../in/sales.csv"),
        ("in", "in/new.csv"),
        ("in/*.csv", "in/new.csv"),
        ("in", "nightcast.yaml"),
        ("in", "nightcast-store/snapshots/000001/new.parquet"),
    ],
)
def test_an_export_keeps_out_of_the_projects_own_files(workspace, source, name):
    workspace.configure({"path": source})
    workspace.write(daily_sales(), "in/sales.csv")
    workspace.ingest()
    with pytest.raises(api.NightcastError, match="Export to another place"):
        api.export(workspace.path, "observations", workspace.folder / name)


@pytest.mark.parametrize("name", ["overrides.csv", "stock.csv", "due/new.csv", "calendar.csv"])
def test_an_export_keeps_out_of_the_planning_tables_and_calendars(workspace, name):
    replenishment = {
        "stock": {"path": "stock.csv", "quantity": "units"},
        "open_orders": {"path": "due", "time": "arrives", "quantity": "units"},
        "lead_time": 1,
        "service_level": 0.9,
    }
    calendar = {"path": "calendar.csv", "code": "d", "time": "date"}
    workspace.configure({"calendar": calendar}, overrides="overrides.csv", replenishment=replenishment)
    workspace.write("theirs", name)
    with pytest.raises(api.NightcastError, match="Export to another place"):
        api.export(workspace.path, pl.DataFrame({"mean": [1]}), workspace.folder / name)
    assert (workspace.folder / name).read_text() == "theirs"


def test_an_export_keeps_out_of_the_stocks_table(workspace):
    address = f"sqlite:///{workspace.folder}/erp.db"
    api.export(workspace.path, pl.DataFrame({"units": [5]}), address, table="stock")
    stock = {"path": address, "table": "stock", "quantity": "units"}
    workspace.configure(replenishment={"stock": stock, "lead_time": 1, "service_level": 0.9})
    with pytest.raises(api.NightcastError, match="Export to another place"):
        api.export(workspace.path, pl.DataFrame({"units": [0]}), address, table="stock")


def test_a_workbook_keeps_columns_that_differ_only_in_case_and_early_dates(workspace):
    days = [date(1850, 6, 1), date(1900, 2, 28), date(1900, 3, 1)]
    frame = pl.DataFrame({"Mean": list("abc"), "mean": [1.5, None, 3], "day": days})
    api.export(workspace.path, frame.with_columns(time=pl.col("day").cast(pl.Datetime)), workspace.folder / "out.xlsx")
    assert list(openpyxl.load_workbook(workspace.folder / "out.xlsx").active.values) == [
        ("Mean", "mean", "day", "time"),
        ("a", 1.5, "1850-06-01", "1850-06-01 00:00:00"),
        ("b", None, "1900-02-28", "1900-02-28 00:00:00"),
        ("c", 3, datetime(1900, 3, 1), datetime(1900, 3, 1)),
    ]


def test_a_forecast_with_an_id_named_like_a_column_of_ours_is_exported_whole(workspace):
    workspace.configure({"id": ["Mean"]})
    workspace.write(daily_sales().rename({"shop": "Mean"}))
    workspace.stages()
    api.export(workspace.path, "latest_forecast", workspace.folder / "out.xlsx")
    assert openpyxl.load_workbook(workspace.folder / "out.xlsx").active.max_row == 15
