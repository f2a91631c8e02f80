import numpy as np
import pandas as pd
import pytest

from nightcast.pipeline.core.calendar import Calendar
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
