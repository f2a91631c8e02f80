"""Seasons follow the local clock, and peaks follow the calendar."""

from datetime import datetime, timedelta

import polars as pl
import pytest
from business import DAILY, SALES, TIME, WEEKLY, Business, changed
from dateutil.easter import easter
from pytest import approx

LAST_BUSINESS_DAY = TIME.dt.date().dt.month_end().dt.add_business_days(0, roll="backward")
EASTER_SATURDAYS = [datetime.combine(easter(year), datetime.min.time()) - timedelta(1) for year in range(2021, 2025)]


@pytest.mark.parametrize(
    ("until", "is_event", "day", "factor"),
    [
        ("2023-12-26", (TIME.dt.month() == 12) & (TIME.dt.day() >= 28), "2023-12-30", 50),
        ("2023-12-20", (TIME.dt.month() == 12) & (TIME.dt.day() >= 24), "2023-12-25", 0.15),
        ("2024-02-26", TIME.dt.month_end() == TIME, "2024-02-29", 4),
        ("2024-03-25", TIME.dt.date() == LAST_BUSINESS_DAY, "2024-03-29", 5),
        ("2024-03-22", TIME.dt.day() == 25, "2024-03-25", 3),
        ("2024-03-26", TIME.is_in(EASTER_SATURDAYS), "2024-03-30", 6),
    ],
    ids=["fireworks", "shutdown", "month end", "last business day", "payday", "easter"],
)
def test_a_daily_event_that_has_been_seen_twice_lands_on_its_day(workspace, until, is_event, day, factor):
    business = Business(workspace, DAILY, until, periods=900)
    business.run(business.table.with_columns(changed(is_event, (SALES * factor).round())))
    assert business.mean(f"timestamp = '{day}'") == approx(100 * factor, rel=0.15)
    assert business.mean(f"timestamp = '{until}'") == approx(100, rel=0.15)
    assert business.cleaned("outlier") == []


def test_a_weekly_peak_follows_easter(workspace):
    business = Business(workspace, WEEKLY, "2024-03-18", periods=130)
    weeks = [day - timedelta(5) for day in EASTER_SATURDAYS]
    business.run(business.table.with_columns(changed(TIME.is_in(weeks), SALES * 5)))
    means = workspace.query("SELECT avg(mean) FROM latest_forecast GROUP BY timestamp ORDER BY timestamp")
    assert means.to_series().to_list() == approx([100, 500, 100, 100], rel=0.15)


@pytest.mark.parametrize("until", ["2024-03-30 23:00", "2023-10-28 22:00", "2024-04-01 22:00"])
@pytest.mark.parametrize("minutes", [60, 30])
def test_the_working_day_follows_the_local_clock_when_it_changes(workspace, until, minutes):
    end = datetime.fromisoformat(until)
    times = pl.datetime_range(end - timedelta(28), end, f"{minutes}m", closed="left", time_zone="UTC", eager=True)
    is_working = times.dt.convert_time_zone("Europe/Berlin").dt.hour().is_between(8, 16)
    workspace.write(pl.DataFrame({"shop": "a", "date": times, "sales": 100 + 100 * is_working.cast(int)}))
    workspace.configure({"timezone": "Europe/Berlin"}, frequency=f"{minutes}min", horizon=26 * 60 // minutes)
    workspace.set_clock(f"{end + timedelta(minutes=10):%F %R}")
    workspace.stages()
    forecast = workspace.query("SELECT hour(timestamp AT TIME ZONE 'Europe/Berlin') AS hour, p50 FROM latest_forecast")
    assert forecast["p50"].to_list() == [200 if 8 <= hour <= 16 else 100 for hour in forecast["hour"]]
