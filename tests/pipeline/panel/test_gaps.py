from datetime import date

import numpy as np
import polars as pl
import pytest
from workspace import daily_sales, sales_before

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
    forecast = workspace.query("SELECT p90 FROM latest_forecast WHERE shop = 'b'")
    assert forecast["p90"].to_list() == ([0] * 7 if absent == "zero" else [])


@pytest.mark.parametrize(("sales", "points"), [(pl.col("sales") % 2, 2), (pl.col("sales"), 1)], ids=["slow", "steady"])
def test_live_accuracy_scores_an_absent_row_as_zero_unless_it_is_late(workspace, sales, points):
    workspace.configure({"absent": "zero"})
    workspace.night(10, sales_before(10).with_columns(sales))
    is_there = (pl.col("shop") == "a") | (pl.col("date") < date(2024, 3, 10))
    workspace.night(11, sales_before(11).with_columns(sales).filter(is_there))
    assert workspace.value("SELECT points FROM live_accuracy") == points


@pytest.mark.parametrize("rule", ["mean", "median", "min", "max"])
def test_a_fill_window_takes_the_last_values_before_each_gap(workspace, rule):
    table = daily_sales().with_columns(pl.when(pl.Series(np.random.default_rng(0).random(140) < 0.7)).then("sales"))
    workspace.configure({"fill": {"sales": {"middle": rule, "back": rule}}, "fill_window": 5})
    workspace.write(table)
    filled = workspace.chunk().target
    for row, values in zip(filled, table["sales"].to_numpy().reshape(2, -1)[:, : filled.shape[1]], strict=True):
        for step, value in enumerate(values):
            earlier = values[:step][~np.isnan(values[:step])][-5:]
            expected = getattr(np, rule)(earlier) if np.isnan(value) and len(earlier) else value
            np.testing.assert_allclose(row[step], expected)
