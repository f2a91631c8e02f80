"""A forecast keeps to its series' limits, and a score withstands one odd series."""

import pytest
from business import BACK, DAILY, SALES, SHOP, WEEKLY, Business, changed
from pytest import approx


@pytest.fixture(params=[DAILY, WEEKLY], ids=lambda grid: grid.frequency)
def business(request, workspace):
    return Business(workspace, request.param)


def extremes(business):
    return business.workspace.query("SELECT min(p0_1), max(p99_9) FROM latest_forecast").row(0)


def test_a_rare_return_does_not_remove_the_floor(business):
    business.run(
        business.table.with_columns(sales=SALES % 3).with_columns(changed(BACK == 30, -1)), quantiles=[0.001, 0.999]
    )
    assert extremes(business)[0] == 0


def test_a_signed_series_has_no_floor(business):
    business.run(business.table.with_columns(SALES - 95), quantiles=[0.001, 0.999])
    assert extremes(business)[0] < -20


def test_a_ceiling_that_is_often_touched_is_kept(business):
    business.run(business.table.with_columns(SALES.clip(0, 105)), quantiles=[0.001, 0.999])
    assert extremes(business)[1] == 105


@pytest.mark.parametrize(("bounds", "low", "high"), [([90, 110], 90, 110), ([None, 110], None, 110)])
def test_the_project_can_set_either_bound(business, bounds, low, high):
    business.run(business.table, bounds={"sales": bounds}, quantiles=[0.001, 0.999])
    assert extremes(business)[1] == high
    assert extremes(business)[0] == low if low else extremes(business)[0] < 90


def test_a_large_base_keeps_its_detail(business):
    business.run(
        business.table.with_columns(sales=500_000_000 + BACK % 4 * 5), season=4, models=["seasonal_naive", "ridge"]
    )
    first = business.workspace.query("SELECT mean FROM latest_forecast WHERE shop = 's0' ORDER BY timestamp LIMIT 4")
    assert (first["mean"] - 500_000_000).to_list() == approx([15, 10, 5, 0], abs=0.5)


def test_a_series_that_began_with_cents_does_not_ruin_the_scores(business):
    is_early = (SHOP == "s0") & (business.grid.horizon <= BACK)
    business.run(
        business.table.with_columns(changed(is_early, 0.01 + SALES % 2 / 100)),
        backtest_windows=1,
        cleaning={"outliers": False},
    )
    assert business.workspace.value("SELECT sql FROM backtest_metrics WHERE scope = 'overall'") < 2
