"""Totals, orders and overrides on the report's page."""

from datetime import date

import polars as pl
import pytest
from browser import needs_chromium
from report_page import DAY, LONG_SHOP, SHOP, TOO_WIDE, as_amounts, cells, figures, numbers, shared, trace
from workspace import SALES, daily_sales

from nightcast import api
from nightcast.pipeline.outputs.report import totals

pytestmark = needs_chromium
MARKUP = "<b>south</b>"


@shared
def planned(workspace, _):
    """Totals, orders and overrides over two nights. The fair came as the planner said, and the hunch was wrong."""
    table = daily_sales("2024-03-31", 100, ["a", "b", "c", LONG_SHOP])
    is_fair = (SHOP == "a") & DAY.is_between(date(2024, 3, 10), date(2024, 3, 11))
    table = table.with_columns(units=pl.when(is_fair).then(190).otherwise("sales"), revenue=3 * pl.col("sales"))
    workspace.write(f"shop,region\na,north\nb,north\nc,{MARKUP}\n{LONG_SHOP},\n", "shops.csv")
    workspace.write("shop,on_hand\na,100\nb,5000\nc,0\n", "stock.csv")
    overrides = [
        "shop,region,variable,from,to,set,scale,reason",
        "a,,units,2024-03-10,2024-03-11,200,,Fair",
        "c,,units,2024-03-12,2024-03-14,,2,Hunch",
        f",north,units,2024-03-15,2024-03-16,,0.5,{MARKUP}",
    ]
    workspace.write("\n".join(overrides), "overrides.csv")
    sources = [SALES | {"target": ["units", "revenue"]}, {"path": "shops.csv", "id": ["shop"], "static": ["region"]}]
    stock = {"path": "stock.csv", "quantity": "on_hand"}
    orders = {"stock": stock, "variable": "units", "lead_time": 1, "service_level": 0.9}
    planning = {"totals": ["all", "region"], "rollups": ["W", "MS"], "overrides": "overrides.csv"}
    workspace.configure(sources=sources, horizon=14, replenishment=orders, backtest_windows=1, **planning)
    for day in (10, 14):
        workspace.night(day, table.filter(date(2024, 3, day) > DAY))


@pytest.mark.parametrize("target", ["units", "revenue"])
@pytest.mark.parametrize(
    ("level", "by", "rows"),
    [
        ("All series", "By month", "period_totals WHERE level = 'all' AND rollup = 'MS'"),
        ("By region", "By week", "period_totals WHERE level = 'region' AND rollup = 'W'"),
        ("By series", "By week", "period_totals WHERE level = 'series' AND rollup = 'W'"),
        ("By region", "By day", "(SELECT *, 0 AS actual FROM total_forecasts) WHERE level = 'region'"),
        (
            "By series",
            "Whole forecast",
            "(SELECT *, 0 AS actual, first AS timestamp FROM horizon_totals) WHERE shop > ''",
        ),
    ],
)
def test_totals_are_browsed_by_level_and_period(planned, show, target, level, by, rows):
    page = show(planned)
    for choice, label in (("#variable", target), ("#level", level), ("#by", by)):
        page.select_option(choice, label)
    expected = planned.query(f"""
        SELECT if(level = 'all', 'All series', coalesce('shop ' || shop, 'region ' || coalesce(region, '(blank)'))),
            strftime(timestamp, '%Y-%m-%d'), mean, p10, p90, nullif(actual, 0)
        FROM {rows} AND as_of = '2024-03-14' AND variable = '{target}'
    """).rows()
    (_, *periods), *groups = cells(page, "totals")
    shown = {
        (group, period[:10]): figures(cell) for group, *row in groups for period, cell in zip(periods, row, strict=True)
    }
    assert shown == {(group, start): as_amounts(values) for group, start, *values in expected}


def test_totals_say_which_periods_are_partial_and_whether_they_include_the_overrides(planned, show):
    page = show(planned)
    page.select_option("#level", "All series")
    page.select_option("#by", "By week")
    weeks = "SELECT DISTINCT timestamp, complete FROM period_totals WHERE rollup = 'W' AND as_of = '2024-03-14'"
    complete = planned.query(f"{weeks} ORDER BY 1")["complete"].to_list()
    assert ["only part" not in text for text in cells(page, "totals")[0][1:]] == complete == [True, True, False]
    assert "include the overrides" in page.inner_text("#totals-text")
    page.select_option("#by", "By day")
    assert "without the overrides" in page.inner_text("#totals-text")


def test_a_long_table_of_totals_keeps_the_largest_groups_and_says_so(workspace, show, monkeypatch):
    monkeypatch.setattr(totals, "MOST_GROUPS", 2)
    workspace.configure(rollups="W", backtest_windows=0)
    workspace.night(10, daily_sales(shops=[*"123"]).with_columns(pl.col("sales") * SHOP.cast(int)))
    api.report(workspace.path)
    page = show(workspace)
    assert [row[0] for row in cells(page, "totals")[1:]] == ["shop 3", "shop 2"]
    assert "the 2 largest of 3" in page.inner_text("#totals-text")


def test_orders_are_listed_for_the_target_that_is_the_demand(planned, show):
    page = show(planned)
    orders = planned.query("""
        SELECT concat_ws('\n', 'shop ' || shop || ', units', note, if(quantity > 0, 'arrives ' || arrives::DATE, NULL)),
            quantity, expected_shortage, expected_leftover
        FROM orders WHERE as_of = '2024-03-14' ORDER BY quantity DESC NULLS LAST
    """).rows()
    shown = [(series, figures(*rest)) for series, *rest in cells(page, "orders")[1:]]
    assert shown == [(series, as_amounts(rest)) for series, *rest in orders]
    assert "No order could be worked out" in page.inner_text("#attention")
    sums = "SELECT sum(quantity), count_if(quantity > 0), count(*), count(note) FROM orders WHERE as_of = '2024-03-14'"
    assert numbers(page, "#orders-text") == list(planned.query(sums).row(0))
    page.select_option("#variable", "revenue")
    assert page.is_hidden("#orders-part")


def test_overrides_show_what_they_change_and_whether_they_helped(planned, show):
    page, newest = show(planned), "as_of = '2024-03-14' AND variable = 'units'"
    total = planned.value(f"SELECT sum(mean) FROM final_forecast WHERE {newest}")
    assert numbers(page, "#total-overrides") == as_amounts([total])
    applied = planned.query(f"""
        SELECT reason, count(DISTINCT shop), sum(model_mean), sum(mean) FROM final_forecast
        WHERE {newest} AND reason IS NOT NULL GROUP BY reason ORDER BY min(timestamp)
    """).rows()
    rows = cells(page, "overrides")[1:]
    assert [figures(*row[1:]) for row in rows] == [as_amounts(row[1:]) for row in applied]
    assert [row[0] for row in rows] == ["Hunch\n2024-03-14", f"{MARKUP}\n2024-03-15 to 2024-03-16"]
    results = planned.query("SELECT reason, helped, error_before, error_after, 1 FROM override_accuracy ORDER BY 1")
    shown = [(reason, helped == "yes", figures(*rest)) for reason, helped, *rest in cells(page, "results")[1:]]
    assert shown == [(reason, helped, as_amounts(rest)) for reason, helped, *rest in results.rows()]
    assert results["helped"].to_list() == [True, False]
    assert page.locator("html, #orders, #overrides, #results").evaluate_all(TOO_WIDE) == []

    page.select_option("#variable", "revenue")
    assert (page.inner_text("#total-overrides"), cells(page, "overrides"), cells(page, "results")) == ("", [], [])


def test_a_series_chart_marks_its_overrides(planned, show):
    (page := show(planned)).fill("#search", "shop b, units")
    rows = planned.query("""
        SELECT strftime(timestamp, '%Y-%m-%d') AS day, mean, model_mean FROM final_forecast
        WHERE as_of = '2024-03-14' AND shop = 'b' AND reason IS NOT NULL
    """)
    line = trace(page, "series-chart", "overrides")
    drawn = {x: y for x, y in zip(line["x"], line["y"], strict=True) if y is not None}
    assert drawn == pytest.approx(dict(rows.select("day", "mean").rows()))
    assert numbers(page, "#marks")[:2] == as_amounts([rows["model_mean"].sum(), rows["mean"].sum()])
    assert f"({MARKUP}): 2024-03-15 to 2024-03-16." in page.inner_text("#marks")
    page.fill("#search", LONG_SHOP)
    assert trace(page, "series-chart", "overrides") is None
