"""Values that are incomplete or unbelievable are masked, and real ones are not."""

from datetime import timedelta

import polars as pl
import pytest
from business import BACK, DAILY, HOURLY, MONTHLY, SALES, SHOP, TIME, WEEKLY, Business, changed
from pytest import approx

from nightcast import api


@pytest.fixture(params=[HOURLY, DAILY, WEEKLY, MONTHLY], ids=lambda grid: grid.frequency)
def business(request, workspace):
    return Business(workspace, request.param)


def test_clean_data_is_left_alone(business):
    business.run(business.table)
    assert business.workspace.query("FROM cleaned_periods").is_empty()
    assert not business.warnings


@pytest.mark.parametrize("wrong", [4006381333931, -999, SALES * 100], ids=["barcode", "placeholder", "cents"])
def test_a_wrong_value_is_masked_and_named(business, wrong):
    business.run(business.table.with_columns(changed((SHOP < "s3") & (BACK < 2), wrong)))
    assert business.shops_forecast() == approx(10, rel=0.1)
    assert business.cleaned("outlier") == ["s0", "s1", "s2"]
    assert business.warnings == {"new_values_are_believable"}
    assert "unbelievable value, in 3 series" in api.status(business.workspace.path).cleaned[0]


def test_an_old_outlier_is_masked_without_an_alarm_and_stays_in_the_observations(business):
    business.run(business.table.with_columns(changed(business.grid.long + 5 == BACK, 100_000)))
    assert business.shops_forecast() == approx(10, rel=0.1)
    assert not business.warnings
    assert business.workspace.value("SELECT max(sales) FROM observations") == 100_000


def test_a_barcode_as_a_new_series_only_sale_is_masked(business):
    first_sale = business.table.tail(1).with_columns(shop=pl.lit("new"), sales=4006381333931)
    business.run(pl.concat([business.table, first_sale]))
    assert business.shops_forecast() == approx(10, rel=0.1)


def test_a_fixed_weekly_payment_is_no_placeholder(workspace):
    business = Business(workspace, DAILY)
    business.run(business.table.with_columns(changed(TIME.dt.weekday() == 5, -500)))
    assert business.mean("isodow(timestamp) = 5") == -500


def test_a_day_of_returns_or_a_kept_peak_does_not_block(workspace):
    business = Business(workspace, DAILY)
    assert business.run(business.table.with_columns(changed(BACK == 0, -1))).published
    table = business.table.with_columns(changed(BACK == 0, 5000))
    assert business.run(table, cleaning={"keep": [{"from": "2024-03-31"}]}).published


def test_growth_that_lasts_is_believed(business):
    business.run(
        business.table.with_columns(changed((SHOP == "s0") & (business.grid.long // 2 > BACK), SALES * 5)), season=1
    )
    assert business.shops_forecast("shop = 's0'") == approx(5, rel=0.2)


def test_a_late_shop_is_masked_though_absent_rows_mean_zero(business):
    business.run(business.table.filter((SHOP != "s0") | (BACK >= 2)), {"absent": "zero"}, season=1)
    assert business.shops_forecast() == approx(10, rel=0.1)
    assert (business.cleaned("late"), business.warnings) == (["s0"], {"new_periods_are_whole"})


@pytest.mark.parametrize("grid", [DAILY, WEEKLY], ids=lambda grid: grid.frequency)
def test_zeros_that_were_filled_in_ahead_are_no_sales(workspace, grid):
    business = Business(workspace, grid)
    now = f"{business.date(2) + timedelta(hours=2):%Y-%m-%d %H:%M}"
    business.run(business.table.with_columns(changed(BACK < 12, 0)), now=now, season=1)
    assert business.shops_forecast() == approx(10, rel=0.1)


@pytest.mark.parametrize("grid", [DAILY, WEEKLY, MONTHLY], ids=lambda grid: grid.frequency)
def test_a_period_that_was_exported_before_it_ended_is_incomplete(workspace, grid):
    business = Business(workspace, grid)
    table, start = business.table.with_columns(changed(BACK == 0, SALES * 0.7)), business.date(0)
    business.run(table, now=f"{start + 0.7 * (business.end - start):%Y-%m-%d %H:%M}", season=1)
    business.run(table, season=1)
    assert business.shops_forecast() == approx(10, rel=0.1)
    assert len(business.cleaned("incomplete")) == 10


@pytest.mark.parametrize("grid", [DAILY, WEEKLY], ids=lambda grid: grid.frequency)
def test_one_row_with_a_stray_date_does_not_end_the_other_series(workspace, grid):
    business = Business(workspace, grid)
    business.run(business.table.filter((grid.long <= BACK) | ((BACK == 0) & (SHOP == "s0"))), {"absent": "zero"})
    assert business.shops_forecast() == approx(10, rel=0.1)
    assert "new_periods_are_whole" in business.warnings


def test_lumps_are_ordinary_for_spare_parts(business):
    lumps = pl.when(pl.int_range(pl.len()).hash(0) % 8 == 0).then((SALES - 60).clip(1) ** 2 // 100).otherwise(0)
    business.run(business.table.with_columns(sales=lumps))
    assert business.cleaned("outlier") == business.cleaned("late") == business.cleaned("ended") == []


def test_a_peak_that_a_known_covariate_explains_is_believed(workspace):
    business = Business(workspace, DAILY)
    table = business.table.with_columns(promo=BACK.is_in([1, 70, 140]).cast(int))
    business.run(table.with_columns(changed(pl.col("promo") == 1, SALES * 8)), {"known": "promo", "fill": {"promo": 0}})
    assert business.cleaned("outlier") == []


def test_the_user_can_overrule_the_stage(workspace):
    business = Business(workspace, DAILY)
    table = business.table.with_columns(changed((SHOP < "s2") & (BACK == 0), 5000))
    business.run(table, cleaning={"keep": [{"from": "2024-03-31", "where": {"shop": "s0"}}]})
    assert business.cleaned("outlier") == ["s1"]
    business.run(table, cleaning={"outliers": False})
    assert business.cleaned("outlier") == []


@pytest.mark.parametrize("grid", [DAILY, MONTHLY], ids=lambda grid: grid.frequency)
def test_an_excluded_lockdown_is_neither_learned_nor_scored(workspace, grid):
    business = Business(workspace, grid)
    start = business.date(grid.long)
    business.run(business.table.with_columns(changed(start <= TIME, SALES // 3)), exclude=[{"from": start.date()}])
    assert business.shops_forecast() == approx(10, rel=0.1)
    assert workspace.value(f"SELECT count(actual) FROM backtest_forecasts WHERE timestamp >= '{start}'") == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exclude": [{"where": {"shop": "s99"}}]}, "No series has"),
        ({"exclude": [{"where": {"shops": "s0"}}]}, "neither an id nor a static column"),
        ({"exclude": [{"from": "March"}]}, "'March' is not a date"),
        ({"exclude": [{"form": "2024-03-01"}]}, "unknown key 'form'.*'from'"),
        ({"exclude": [{"from": "2000-01-01"}]}, "Nothing is left"),
        ({"bounds": {"sale": [0, 1]}}, "no target"),
        ({"bounds": {"sales": [1, 0]}}, "lower bound first"),
        ({"checks": {"unit_are_unchanged": "off"}}, "no check"),
        ({"checks": {"candidate_is_sound": "off"}}, "only be set to block"),
    ],
)
def test_a_mistaken_setting_is_named(workspace, settings, message):
    business = Business(workspace, DAILY)
    with pytest.raises(api.NightcastError, match=message):
        business.run(business.table, **settings)
