from datetime import date

import numpy as np
import pandas as pd
import pytest

from nightcast.pipeline.core.calendar import Calendar
from nightcast.pipeline.core.countries import public_holidays
from nightcast.pipeline.core.frequency import parse_frequency

ALIASES = [
    "15min",
    "h",
    "6h",
    "D",
    "2D",
    "B",
    "W",
    "W-FRI",
    "2W-MON",
    "MS",
    "ME",
    "QS",
    "QE",
    "QS-FEB",
    "QE-NOV",
    "YS",
    "YE-JUN",
]


@pytest.mark.parametrize("alias", ALIASES)
@pytest.mark.parametrize("start", ["1965-03-17", "2023-12-30"])
def test_labels_continue_as_pandas_does(alias, start):
    expected = pd.date_range(start, periods=40, freq=alias).to_numpy().astype("M8[s]")
    calendar = Calendar.infer(parse_frequency(alias), expected[:20], end_labels=False, zone=None)
    periods = calendar.periods(expected)
    assert (np.diff(periods) == 1).all()
    assert (calendar.labels(periods).to_numpy() == expected).all()


def test_phases_are_in_local_time_across_a_clock_change():
    calendar = Calendar(unit="second", step=3600, zone="Europe/Berlin")
    noons = calendar.periods(np.array(["2024-03-30T11:00", "2024-03-31T10:00"], "M8[s]"))
    assert calendar.phases(noons)[:, 0].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("alias", ["500ms", "ms", "15m", "500us", "1ns"])
def test_a_short_period_is_not_taken_for_months(alias):
    with pytest.raises(ValueError, match="is not a frequency"):
        parse_frequency(alias)


@pytest.mark.parametrize("code", ["DE-Augsburg", "de-augsburg"])
def test_a_region_with_a_name_for_its_code_has_its_own_holidays(workspace, code):
    workspace.configure(holidays=[code])
    (country,) = workspace.stage_run().project.holidays
    assert date(2024, 8, 8) in set(public_holidays(country, [2024])) - set(public_holidays("DE-BY", [2024]))
