from datetime import datetime, timedelta

import polars as pl
import pytest
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.core.budget import GIB, Budget
from nightcast.pipeline.core.sql import connect
from nightcast.pipeline.stages.panel import sizing


def test_a_sample_is_trained_and_backtested_on_and_every_series_is_forecast(workspace, monkeypatch):
    monkeypatch.setattr(sizing, "MOST_SERIES_IN_A_CHUNK", 100)
    workspace.configure(sampled_series=40)
    workspace.write(daily_sales(days=30, shops=[str(number) for number in range(200)]))
    workspace.stages()
    sample = workspace.query("SELECT DISTINCT shop::INT AS shop FROM backtest_metrics WHERE scope = 'series'")["shop"]
    assert 36 <= len(sample) <= 44
    assert (sample % 5).n_unique() == 5  # every fifth would be one product
    assert workspace.value("SELECT count(DISTINCT shop) FROM windows") == len(sample)
    assert workspace.value("SELECT count(DISTINCT shop) FROM latest_forecast") == 200


def test_memory_bounds_the_processes_and_the_database(workspace, tmp_path):
    workspace.configure(memory="3 GiB", cores=16)
    project = ProjectFile(workspace.path).project
    assert Budget.of(project.memory, project.cores) == Budget(3 * GIB, cores=2)
    with connect(tmp_path, project.budget) as database:
        assert database.sql("SELECT current_setting('memory_limit')").fetchall() == [("1.0 GiB",)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"memory": 8}, "such as 8GB"), ({"source": {"past": [f"x{n}" for n in range(501)]}}, "501 covariates")],
)
def test_settings_past_a_limit_are_refused(workspace, settings, message):
    workspace.configure(**settings)
    with pytest.raises(api.NightcastError, match=message):
        workspace.run()


@pytest.mark.parametrize(("limit", "message"), [("MAX_SERIES", "2 series"), ("MAX_VALUES_OF_A_SERIES", "70 values")])
def test_data_past_a_limit_is_refused(workspace, monkeypatch, limit, message):
    monkeypatch.setattr(sizing, limit, 1)
    workspace.write(daily_sales())
    with pytest.raises(api.NightcastError, match=message):
        workspace.panel()


@pytest.mark.parametrize("frequency", ["min", "D"])
@pytest.mark.parametrize("year", [1900, 2999])
@pytest.mark.parametrize("delivered_alone", [False, True])
def test_a_stray_year_is_refused_by_its_row(workspace, frequency, year, delivered_alone):
    step = timedelta(minutes=1) if frequency == "min" else timedelta(1)
    rows = pl.DataFrame({"shop": "a", "date": [datetime(2024, 1, 1) + n * step for n in range(50)], "sales": 1})
    stray = rows.head(1).with_columns(date=datetime(year, 1, 1))
    workspace.configure({"path": "in", "mode": "upsert"}, frequency=frequency)
    if delivered_alone:
        workspace.write(rows, "in/history.csv")
        workspace.ingest()
    workspace.write(stray if delivered_alone else pl.concat([rows[:9], stray, rows[9:]]), "in/new.csv")
    with pytest.raises(api.NightcastError, match=f"new.csv, row {2 if delivered_alone else 11}, .*'{year}-01-01"):
        workspace.ingest()


@pytest.mark.parametrize(("start", "minutes"), [(50, 15_000), (-15_000, 15_000), (20_000, 100), (999_950, 100)])
def test_a_long_delivery_or_one_after_a_pause_is_no_stray(workspace, start, minutes):
    workspace.configure({"path": "in", "mode": "upsert"}, frequency="min")
    for first, length in ((0, 50), (start, minutes)):
        times = [datetime(2024, 1, 1) + timedelta(minutes=first + n) for n in range(length)]
        workspace.write(pl.DataFrame({"shop": "a", "date": times, "sales": 1}), f"in/{first}.csv")
        workspace.ingest()
    assert workspace.value("SELECT count(*) FROM observations") == 50 + minutes
