from datetime import date

import numpy as np
import polars as pl
import pytest
from workspace import daily_sales, sales_before

from nightcast.pipeline.stages.panel.gaps import silence_of_ended
from nightcast.pipeline.stages.panel.output import Panel

NAN = np.nan
GAPPY = "shop,date,sales,price\n" + "".join(
    f"{shop},2024-03-0{day},{sales},{price}\n"
    for shop, day, sales, price in [("a", 2, 2, 1), ("a", 3, "", 2), ("a", 5, 4, 9), ("b", 1, 1, 1), ("b", 6, 1, 1)]
)


@pytest.mark.parametrize(
    ("settings", "expected", "note"),
    [
        ({}, [NAN, 2, NAN, NAN, 4, NAN], "Left 6 periods unknown"),
        ({"absent": "zero"}, [NAN, 2, NAN, 0, 4, 0], "Filled 6 periods with zero"),
        (
            {"fill": {"sales": {"middle": "mean", "back": 7}}},
            [NAN, 2, 3, 3, 4, 7],
            "Filled 7 periods of sales (middle: mean",
        ),
    ],
)
def test_gaps_after_a_series_begins_are_filled_as_declared_and_counted(workspace, settings, expected, note):
    workspace.configure(settings)
    workspace.write(GAPPY)
    np.testing.assert_array_equal(workspace.chunk().target[0], expected)
    assert note in " ".join(workspace.outputs()[Panel].notes)


def test_a_covariate_has_a_rule_for_each_part(workspace):
    workspace.configure(
        {"known": "price", "fill": {"price": {"middle": "median", "back": "min", "future": "max"}}}, horizon=1
    )
    workspace.write(GAPPY)
    np.testing.assert_array_equal(workspace.chunk().known[0, :, 0], [NAN, 1, 2, 2, 9, 1, 9])


@pytest.mark.parametrize("absent", ["unknown", "zero"])
def test_a_series_that_ended_long_ago_is_reported_as_ended(workspace, absent):
    workspace.configure({"absent": absent})
    workspace.write(daily_sales().filter((pl.col("shop") == "a") | (pl.col("date") < date(2024, 2, 1))))
    workspace.stages()
    rows = workspace.query("SELECT status, detail FROM series_status ORDER BY shop")
    assert rows["status"].to_list() == ["forecast", "ended"]
    assert "the last 38 periods" in rows["detail"][1]
    assert (workspace.value("SELECT max(p50) FROM latest_forecast WHERE shop = 'b'") == 0) == (absent == "zero")


def test_a_slow_seller_has_not_ended_until_its_silence_dwarfs_its_pauses():
    given = np.zeros((3, 200), bool)
    given[0, [20, 80, 140]] = given[1, 100:140] = True
    assert silence_of_ended(given, horizon=7).tolist() == [0, 60, 0]


def test_live_accuracy_scores_an_absent_row_as_the_zero_that_it_is(workspace):
    workspace.configure({"absent": "zero"})
    workspace.night(10)
    workspace.night(11, sales_before(11).filter((pl.col("shop") == "a") | (pl.col("date") < date(2024, 3, 10))))
    assert workspace.value("SELECT points FROM live_accuracy") == 2
