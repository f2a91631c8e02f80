import subprocess
import sys
import tempfile
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from workspace import daily_sales, sales_with_a_unit_error

from nightcast import api

QUICK = {"models": "seasonal_naive"}
NIXTLA = {"shop": "unique_id", "date": "ds", "sales": "y"}


def test_a_frame_gives_what_a_run_gives_and_leaves_no_file(workspace, monkeypatch):
    settings = {"models": ["seasonal_naive", "ridge"], "seed": 3}
    workspace.configure({"past": "promo"}, **settings)
    workspace.write(daily_sales())
    workspace.run()
    (scratch := workspace.folder / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(scratch)
    result = api.forecast(daily_sales(), 7, details=True, **settings)
    expected = "SELECT shop, timestamp::DATE AS date, mean, p10, p50, p90 FROM latest_forecast ORDER BY 1, 2"
    assert_frame_equal(result.forecast, workspace.query(expected), check_exact=True)
    assert {"seasonal_naive", "ridge"} <= {*result.leaderboard["model"]}
    assert result.statuses.select("shop", "status").rows() == [("a", "forecast"), ("b", "forecast")]
    assert list(result.plot({"shop": "b"}).data[-1].y) == result.forecast.filter(shop="b")["p50"].to_list()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("convert", "kind"), [(pl.DataFrame.to_pandas, pd.DataFrame), (pl.DataFrame.to_arrow, pa.Table)]
)
def test_the_same_kind_of_frame_comes_back_with_the_same_names_and_types(workspace, convert, kind):
    frame = convert(daily_sales(shops=[7]).rename(NIXTLA))
    forecast = api.forecast(frame, 3, quantiles=[0.25], **QUICK)
    assert isinstance(forecast, kind)
    assert pl.DataFrame(forecast).columns == ["unique_id", "ds", "mean", "p25"]
    assert pl.DataFrame(forecast).dtypes[:2] == pl.DataFrame(frame).dtypes[:2]


def test_an_index_gives_columns_and_a_related_frame_gives_the_future(workspace):
    names = {"shop": "item_id", "date": "timestamp", "sales": "target"}
    frame = daily_sales().rename(names).to_pandas().astype({"item_id": "category"}).set_index(["item_id", "timestamp"])
    plan = daily_sales("2024-03-14", 5).rename(names).drop("target")
    result = api.forecast(frame, related=plan, details=True, **QUICK)
    assert (len(result.forecast), result.forecast["item_id"].dtype) == (10, "category")
    assert "known: [promo]" in result.project_text


@pytest.mark.parametrize(
    ("index", "following"),
    [
        (pd.period_range("2020-01", periods=40, freq="M"), pd.Timestamp("2023-05-01")),
        (pd.date_range("2024-01-01 00:00+05:30", periods=40, freq="h"), pd.Timestamp("2024-01-02 16:00+05:30")),
        (pd.RangeIndex(40, name="ds"), 40),
    ],
)
def test_a_pandas_series_is_forecast_along_its_index(workspace, index, following):
    forecast = api.forecast(pd.Series(np.arange(40) % 12, index, name="y"), 2, **QUICK)
    assert forecast.iloc[0, 0] == following


def test_small_work_needs_neither_dagster_nor_another_process():
    program = """
import sys, pandas, psutil
from nightcast import api
api.forecast(pandas.DataFrame({"ds": range(60), "y": [1, 5, 2] * 20}), 3, models="ridge")
assert "dagster" not in sys.modules and not psutil.Process().children()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("frame", "settings", "problem"),
    [
        ([1, 2], {}, "got a list"),
        (daily_sales(), {"efort": "fast"}, "Did you mean 'effort'"),
        (daily_sales(), {"effort": "quick"}, "^effort"),
        (daily_sales(), {"store": "here"}, "no setting 'store'"),
        (daily_sales().clear(), {}, "no rows"),
        (daily_sales()[[*range(140), 0]], {}, "^The frame, row 141 has the same series"),
        (pd.DataFrame({"y": [1, "a"]}), {}, "Cannot read the frame.*column y"),
        (sales_with_a_unit_error(), QUICK, "units_are_unchanged.*'warn'"),
    ],
)
def test_a_mistake_is_named_in_the_callers_terms(workspace, frame, settings, problem):
    with pytest.raises(api.NightcastError, match=problem):
        api.forecast(frame, **settings)


def test_init_what_if_and_export_take_pandas(workspace):
    sales = daily_sales("2024-03-16", 77).with_columns(pl.when(pl.col("date") < date(2024, 3, 10)).then("sales"))
    drafted = api.init(sales.to_pandas(), workspace.path, force=True)
    with pytest.raises(api.NightcastError, match="no column 'sails'"):
        api.init(sales[:9].to_pandas(), workspace.path, force=True, target="sails")
    assert len(pl.read_parquet(workspace.folder / "frame.parquet")) == len(sales)
    workspace.path.write_text(drafted.text + "models: seasonal_naive\n")
    workspace.stages()
    changes = pd.DataFrame({"shop": ["a"], "date": [pd.Timestamp("2024-03-11")], "promo": [1]})
    assert_frame_equal(api.what_if(drafted, changes).table, api.what_if(drafted, pl.DataFrame(changes)).table)
    api.export(drafted, changes, workspace.folder / "out.csv")
    assert pl.read_csv(workspace.folder / "out.csv").columns == ["shop", "date", "promo"]
