"""Series start, pause, end and follow each other."""

from datetime import date

import polars as pl
import pytest
from business import BACK, DAILY, HOURLY, MONTHLY, SHOP, TIME, WEEKLY, Business, changed
from pytest import approx
from workspace import SALES as SOURCE

from nightcast import api
from nightcast.pipeline.stages.panel.output import Panel

SHOP_TABLE = {"path": "shops.csv", "id": "shop"}
RIDGE = {"models": ["ridge"]}


@pytest.fixture(params=[DAILY, WEEKLY, MONTHLY], ids=lambda grid: grid.frequency)
def business(request, workspace):
    return Business(workspace, request.param)


def test_a_row_in_a_static_table_makes_no_series(business):
    business.workspace.write(pl.DataFrame({"shop": [f"s{n}" for n in range(50)], "size": range(50)}), "shops.csv")
    business.run(business.table, sources=[SOURCE, SHOP_TABLE | {"static": "size"}])
    assert business.workspace.value("SELECT count(*) FROM series_status") == 10
    assert "no forecast for 40 ids in shops.csv" in " ".join(business.workspace.outputs()[Panel].notes)


@pytest.mark.parametrize("absent", ["zero", "unknown"])
def test_shops_that_have_closed_add_nothing_to_a_total(business, absent):
    business.run(business.table.filter((SHOP > "s3") | (business.grid.long <= BACK)), {"absent": absent}, totals="all")
    assert business.workspace.value("SELECT avg(mean) FROM total_forecasts") == approx(600, rel=0.1)
    assert business.cleaned("ended") == ["s0", "s1", "s2", "s3"]
    rows = business.workspace.value("SELECT count(*) FROM latest_forecast WHERE shop = 's0'")
    assert rows == (business.grid.horizon if absent == "zero" else 0)


def test_nothing_is_sold_before_a_launch_or_after_an_end(business):
    launch, end = business.date(-2), business.date(-1)
    business.workspace.write(
        f"shop,opens,closes\nnew,{launch:%F},\ns0,,{end:%F}\nlater,2030-01-01,\nold,2000-01-01,\n", "shops.csv"
    )
    sources = [SOURCE | {"absent": "zero"}, SHOP_TABLE | {"launch": "opens", "end": "closes"}]
    business.run(business.table, sources=sources, models={"lightgbm": {}}, backtest_windows=0)
    assert business.mean(f"shop = 'new' AND timestamp < '{launch}'") == 0
    assert business.mean(f"shop = 'new' AND timestamp >= '{launch}'") > 20
    assert business.mean(f"shop = 's0' AND timestamp <= '{end}'") > 70
    assert business.mean(f"shop = 's0' AND timestamp > '{end}'") == 0
    assert business.workspace.value("SELECT count(*) FROM series_status") == 11


def test_a_successor_inherits_through_a_chain_and_is_counted_once(business):
    renamed = pl.when(SHOP != "s0").then(SHOP).when(BACK < 2).then(pl.lit("c")).when(BACK < 9).then(pl.lit("b"))
    table = business.table.with_columns(shop=renamed.otherwise(SHOP))
    business.workspace.write("shop,was\nb,s0\nc,b\n", "shops.csv")
    business.run(table, sources=[SOURCE | {"absent": "zero"}, SHOP_TABLE | {"replaces": "was"}])
    assert business.shops_forecast() == approx(10, rel=0.1)
    assert business.shops_forecast("shop IN ('s0', 'b')") == 0
    chunk = business.workspace.chunk()
    assert chunk.target[1].tolist() == business.table.filter(shop="s0")["sales"].to_list()
    assert not business.warnings


def test_a_product_takes_over_in_its_predecessors_shops_on_its_launch_date(workspace):
    business = Business(workspace, DAILY)
    table = business.table.with_columns(product=pl.when(SHOP < "s3").then(pl.lit("old")).otherwise(pl.lit("other")))
    workspace.write("product,launch,was\nnew,2024-04-04,old\n", "products.csv")
    products = {"path": "products.csv", "id": "product", "launch": "launch", "replaces": "was"}
    business.run(table, sources=[SOURCE | {"id": ["shop", "product"]}, products])
    spans = workspace.query("""
        SELECT product, count(DISTINCT shop), day(min(timestamp)), day(max(timestamp))
        FROM latest_forecast GROUP BY ALL ORDER BY ALL""")
    assert spans.rows() == [("new", 3, 4, 7), ("old", 3, 1, 3), ("other", 7, 1, 7)]
    assert business.shops_forecast() == approx(10, rel=0.1)


def test_a_predecessors_sell_off_counts_as_its_successors(business):
    successor = business.table.filter(SHOP == "s0", BACK < 3).with_columns(shop=pl.lit("new"), sales=70)
    table = business.table.with_columns(changed((SHOP == "s0") & (BACK < 3), 30))
    business.workspace.write("shop,was\nnew,s0\n", "shops.csv")
    sources = [SOURCE, SHOP_TABLE | {"replaces": "was"}]
    business.run(pl.concat([table, successor], how="vertical_relaxed"), sources=sources, season=1)
    assert (business.shops_forecast("shop = 's0'"), business.shops_forecast("shop = 'new'")) == (0, 1)


def test_a_circle_of_successors_is_refused(business):
    business.workspace.write("shop,was\ns0,s1\ns1,s0\ns2,s1\n", "shops.csv")
    with pytest.raises(api.NightcastError, match="'s0' is its own predecessor"):
        business.run(business.table, sources=[SOURCE, SHOP_TABLE | {"replaces": "was"}])


def test_excluded_lockdowns_are_no_closed_season(workspace):
    business = Business(workspace, DAILY, "2022-03-25", periods=900)
    table = business.table.with_columns(changed(TIME.dt.month().is_in([4, 5]), 0))
    business.run(table, horizon=14, exclude=[{"from": f"{year}-04-01", "to": f"{year}-05-31"} for year in (2020, 2021)])
    assert business.shops_forecast() == approx(10, rel=0.1)


def test_one_long_pause_of_a_slow_seller_is_no_closed_season(workspace):
    business = Business(workspace, DAILY, "2024-06-25", periods=900)
    is_paused = TIME.is_between(date(2023, 1, 15), date(2023, 4, 15))
    business.run(business.table.with_columns(changed((SHOP == "s0") & (is_paused | (BACK % 10 > 1)), 0)))
    assert business.cleaned("out_of_season") == []


def test_ids_that_change_their_case_continue_their_series_and_warn(business):
    business.run(business.table.with_columns(shop=pl.when(BACK < 2).then(SHOP.str.to_uppercase()).otherwise(SHOP)))
    assert business.shops_forecast() == approx(10, rel=0.1)
    assert business.warnings == {"ids_are_consistent"}


def test_a_shop_whose_plan_says_that_it_reopens_comes_back(business):
    ahead = business.table.filter(business.grid.horizon > BACK).with_columns(back=-1 - BACK)
    ahead = ahead.with_columns(date=business.time(BACK), sales=None)
    table = pl.concat([business.table, ahead], how="vertical_relaxed")
    is_shut = (SHOP == "s0") & BACK.is_between(0, business.grid.long)
    business.run(table.with_columns(changed(is_shut, 0), open=(~is_shut).cast(int)), {"known": "open"}, **RIDGE)
    assert business.shops_forecast("shop = 's0'") == approx(1, rel=0.35)


@pytest.mark.parametrize(("until", "shops"), [("2023-10-30", 10), ("2024-01-01", 7)], ids=["returns", "stops"])
@pytest.mark.parametrize(("grid", "periods"), [(DAILY, 1200), (WEEKLY, 170)], ids=["D", "W"])
def test_a_seasonal_product_comes_and_goes_each_year(workspace, grid, periods, until, shops):
    business = Business(workspace, grid, until, periods)
    table = business.table.filter((SHOP > "s2") | (TIME.dt.month() > 10))
    business.run(table, {"absent": "zero"}, season=1, horizon=3 * grid.horizon // 2)
    assert business.mean(f"timestamp > '{business.date(-5)}'") == approx(10 * shops, rel=0.12)
    assert business.cleaned("ended") == []


@pytest.mark.parametrize("grid", [HOURLY, DAILY], ids=lambda grid: grid.frequency)
def test_nothing_is_forecast_for_the_hours_and_days_that_never_have_a_row(workspace, grid):
    business = Business(workspace, grid, until="2024-04-03")
    is_open = (TIME.dt.weekday() < 7) & (TIME.dt.hour().is_between(8, 16) if grid is HOURLY else True)
    business.run(business.table.filter(is_open))
    closed = "isodow(timestamp) = 7" + (" OR hour(timestamp) NOT BETWEEN 8 AND 16" if grid is HOURLY else "")
    assert business.shops_forecast(closed) == 0
    assert business.mean(f"NOT ({closed})") == approx(100, rel=0.1)
    assert not business.warnings
