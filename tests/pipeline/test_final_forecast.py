from datetime import date

import polars as pl
import pytest
from workspace import SALES, daily_sales

from nightcast import api
from nightcast.pipeline.stages.training.stage import Training

HEADER = "shop,region,from,to,set,scale,reason\n"


def sales(last):
    """The shops sell 10, 30 and 50 a day."""
    table = daily_sales(last, shops=["a", "b", "c"])
    return table.with_columns(sales=pl.col("shop").replace_strict({"a": 10, "b": 30, "c": 50}))


def configure(workspace, text, **settings):
    workspace.write(sales("2024-03-09"))
    workspace.write("shop,region\na,north\nb,north\nc,south\n", "shops.csv")
    workspace.write(text, "overrides.csv")
    sources = [SALES, {"path": "shops.csv", "id": "shop", "static": "region"}]
    workspace.configure(sources=sources, **{"overrides": "overrides.csv"} | settings)


def test_overrides_reach_the_final_forecast_rollups_and_orders_with_no_training(workspace):
    workspace.write("shop,units\na,0\nb,0\nc,0\n", "stock.csv")
    orders = {"stock": {"path": "stock.csv", "quantity": "units"}, "lead_time": 1, "service_level": 0.9}
    configure(workspace, HEADER, rollups="W", totals="all", replenishment=orders)
    workspace.stages()
    trained = workspace.outputs()[Training].key
    rows = ",north,2024-03-11,2024-03-12,80,,Fair\nb,,2024-03-11,2024-03-11,,0.5,Works\nz,,2023-01-01,2023-01-02,1,,Old"
    workspace.write(HEADER + rows, "overrides.csv")
    assert workspace.stages().published
    assert workspace.outputs()[Training].key == trained
    final = "SELECT mean, p90, model_mean, reason FROM final_forecast WHERE timestamp = '2024-03-11' ORDER BY shop"
    assert workspace.query(final).rows() == [(20, 20, 10, "Fair"), (30, 30, 30, "Fair; Works"), (50, 50, 50, None)]
    assert workspace.query("SELECT quantity FROM orders ORDER BY shop")["quantity"].to_list() == [20, 30, 50]
    week = "SELECT mean, p50 FROM period_totals WHERE level = 'all' AND timestamp = '2024-03-11'"
    assert workspace.query(week).row(0) == (6 * 90 + 50,) * 2
    for view in ("forecasts", "total_forecasts"):
        assert workspace.value(f"SELECT sum(mean) FROM {view}") == 7 * 90
    assert not workspace.stages().published


def test_each_override_is_later_judged_by_what_happened(workspace):
    configure(workspace, HEADER + "a,,2024-03-10,2024-03-11,14,,Fair\n,south,2024-03-10,2024-03-10,,2,Hunch\n")
    workspace.stages()
    is_fair = (pl.col("shop") == "a") & (pl.col("date") >= date(2024, 3, 10))
    workspace.night(13, sales("2024-03-12").with_columns(pl.col("sales") + 3 * is_fair))
    found = "SELECT reason, periods, error_before, error_after, helped FROM override_accuracy ORDER BY override"
    assert workspace.query(found).rows() == [("Fair", 2, 3, 1, True), ("Hunch", 1, 0, 50, False)]


def with_revenue(last):
    return sales(last).with_columns(revenue=100 * pl.col("sales"))


def configure_two_targets(workspace, text):
    workspace.write(with_revenue("2024-03-09"))
    workspace.write(text, "overrides.csv")
    workspace.configure({"target": ["sales", "revenue"]}, overrides="overrides.csv")


def test_an_override_of_several_targets_is_judged_for_each_apart(workspace):
    configure_two_targets(workspace, "shop,from,to,scale,reason\na,2024-03-10,2024-03-11,2,Fair\n")
    workspace.stages()
    is_fair = (pl.col("shop") == "a") & (pl.col("date") >= date(2024, 3, 10))
    workspace.night(13, with_revenue("2024-03-12").with_columns(pl.col("sales") + 9 * is_fair))
    found = "SELECT variable, periods, actual, error_before, error_after, helped FROM override_accuracy ORDER BY 1"
    assert workspace.query(found).rows() == [("revenue", 2, 2000, 0, 1000, False), ("sales", 2, 38, 9, 1, True)]


def test_one_total_is_not_split_between_targets(workspace):
    header = "shop,variable,from,to,set,reason\n"
    configure_two_targets(workspace, header + "a,,2024-03-10,2024-03-10,20,Fair\n")
    with pytest.raises(api.NightcastError, match="row 2 sets one total for revenue and sales"):
        workspace.stages()
    workspace.write(
        header + "a,sales,2024-03-10,2024-03-10,20,Fair\nb,,2024-03-10,2024-03-10,0,Shut\n", "overrides.csv"
    )
    workspace.stages()
    changed = "SELECT shop, variable, mean FROM final_forecast WHERE reason IS NOT NULL ORDER BY ALL"
    assert workspace.query(changed).rows() == [("a", "sales", 20), ("b", "revenue", 0), ("b", "sales", 0)]


def test_a_workbook_with_only_some_columns_scales_every_quantile(workspace):
    configure(workspace, "", overrides="plan.xlsx")
    workspace.write(daily_sales())
    plan = pl.DataFrame({"From": date(2024, 3, 1), "To": date(2024, 4, 1), "Scale": 1.5, "Reason": "Campaign"})
    plan.write_excel(workspace.folder / "plan.xlsx")
    workspace.stages()
    final, own = (
        workspace.query(f"SELECT mean, p10, p90 FROM {view} ORDER BY shop, timestamp").to_numpy()
        for view in ("final_forecast", "forecasts")
    )
    assert final == pytest.approx(1.5 * own)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            HEADER + "c,north,2024-03-11,2024-03-12,1,,x",
            "row 2 matches no series: none has shop 'c' and region 'north'",
        ),
        (HEADER + "a,,2024-03-11,2024-03-12,1,2,x", "row 2: give a number under either"),
        (HEADER + "a,,2024-03-12,2024-03-11,1,,x", "row 2: `from` is after `to`"),
        (HEADER + "a,,2024-03-11,,1,,x", "row 2, column 'to'"),
        (HEADER + "a,,2024-03-11,2024-03-12,1,,", "row 2, column 'reason'"),
        ("shops,from,to,set,reason\na,2024-03-11,2024-03-12,1,x", "Did you mean 'shop'"),
    ],
)
def test_a_faulty_row_is_named(workspace, text, message):
    configure(workspace, text)
    with pytest.raises(api.NightcastError, match=message):
        workspace.stages()
