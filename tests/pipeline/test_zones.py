from datetime import datetime

import numpy as np
import openpyxl
import polars as pl
import pytest

from nightcast import api
from nightcast.pipeline.core.calendar import Calendar
from nightcast.pipeline.core.date_limits import between
from nightcast.pipeline.core.zones import clocks_to_utc, with_zones_as_text


@pytest.mark.parametrize("zone", ["America/Vancouver", "Africa/Casablanca", "Europe/Berlin", "Asia/Kolkata"])
def test_hours_read_back_as_they_were_written(workspace, zone):
    """The first two zones changed their rules in 2026, which not every library knows."""
    hours = pl.datetime_range(datetime(2026, 12, 1), datetime(2026, 12, 9, 23), "1h", eager=True)
    workspace.set_clock("2026-12-10 03:00")
    workspace.configure({"timezone": zone}, frequency="h", timezone=zone, horizon=24)
    workspace.write(pl.DataFrame({"shop": "a", "date": hours, "sales": hours.dt.hour()}))
    workspace.stages()
    assert workspace.value("SELECT bool_and(hour(timestamp) = sales) FROM observations")
    assert workspace.value("SELECT bool_and(hour(timestamp) = p50) FROM latest_forecast")

    rows = workspace.query("SELECT timestamp, epoch(timestamp) FROM observations").rows()
    assert all(time.timestamp() == seconds for time, seconds in rows)
    for name in ("out.csv", "out.xlsx"):
        api.export(workspace.path, "observations", workspace.folder / name)
    _, *cells = openpyxl.load_workbook(workspace.folder / "out.xlsx").active.values
    for _, text, sales in [*pl.read_csv(workspace.folder / "out.csv").rows(), *cells]:
        assert datetime.fromisoformat(text).hour == sales
        assert datetime.fromisoformat(text).timestamp() in {seconds for _, seconds in rows}


def test_messages_features_and_limits_use_the_same_clock():
    calendar = Calendar(unit="second", step=3600, zone="America/Vancouver")
    periods = calendar.periods(np.array(["2026-12-10T18:00", "2026-12-10T19:00"], "M8[s]"))
    assert calendar.name(periods[1]) == "2026-12-10 12:00:00-07:00"
    assert calendar.phases(periods)[1, 0] == 0.5
    for start in ("2026-12-10 12:00", "2026-12-10 19:00Z"):
        assert between(calendar, periods, start).tolist() == [False, True]


@pytest.mark.parametrize("ambiguous", ["earliest", "latest"])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"])
def test_past_clock_changes_are_converted_as_polars_does(zone, ambiguous):
    clocks = pl.datetime_range(datetime(2011, 1, 1), datetime(2012, 2, 1), "30m", eager=True).append(
        pl.Series([None], dtype=pl.Datetime)
    )
    zoned = clocks.dt.replace_time_zone(zone, ambiguous=ambiguous, non_existent="null")
    assert np.array_equal(clocks_to_utc(clocks.to_numpy(), zone, ambiguous), zoned.to_numpy(), equal_nan=True)
    text = with_zones_as_text(zoned.to_frame().lazy()).collect().to_series()
    assert text.equals(zoned.dt.to_string("%Y-%m-%d %H:%M:%S%:z"))


def test_an_empty_column_of_times_is_written():
    assert with_zones_as_text(pl.LazyFrame(schema={"time": pl.Datetime("us", "UTC")})).collect().is_empty()
