"""The report as its reader gets it: opened as a file, on a phone. Tests share a few projects, to be quick."""

from dataclasses import replace
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from browser import needs_chromium
from report_page import DAY, LONG_COVARIATE, LONG_SHOP, SHOP, TOO_WIDE, as_shown, numbers, shared, trace
from workspace import SALES, daily_sales

from nightcast import api
from nightcast.pipeline.core.errors import BlockedError
from nightcast.pipeline.outputs.report import content
from nightcast.pipeline.stages.graph import run_stages
from nightcast.pipeline.stages.plan import Plan

pytestmark = needs_chromium
SHOPS = ["Zürich", "spike", "late", "gone", "closed", LONG_SHOP, "big"]
UNMASKED = """NOT EXISTS (FROM cleaned_periods AS c WHERE c.shop = o.shop AND c.variable = '{0}'
    AND reason IN ('late', 'incomplete', 'outlier') AND {1})"""


@shared
def shops(workspace, _):
    """Two targets and two nights. The units jump after the first night, and several shops have a fault."""
    table = daily_sales("2024-03-31", 100, SHOPS).rename({"promo": LONG_COVARIATE})
    units = pl.col("sales") * pl.when(SHOP == "big").then(10).otherwise(1)
    units *= pl.when(date(2024, 3, 10) <= DAY, SHOP == "big").then(2).otherwise(1)
    units *= pl.when(date(2024, 3, 12) == DAY, SHOP == "spike").then(50).otherwise(1)
    table = table.with_columns(units=units, revenue=1234567.25 + pl.col("sales"))
    table = table.filter((SHOP != "closed") | (DAY.dt.weekday() != 7))
    table = table.filter((SHOP != "gone") | (date(2024, 2, 20) > DAY), (SHOP != "late") | (date(2024, 3, 14) > DAY))
    workspace.write(pl.DataFrame({"shop": SHOPS, "region": ["Rhône", *["North"] * 6]}), "shops.csv")
    sales = {"path": "sales.csv", "id": ["shop"], "time": "date", "target": ["units", "revenue"]}
    sources = [sales | {"known": LONG_COVARIATE}, {"path": "shops.csv", "id": ["shop"], "static": ["region"]}]
    workspace.configure(sources=sources, totals="all", models={"ridge": {"windows": 300}}, backtest_windows=1)
    for day in (10, 16):
        workspace.night(day, table.with_columns(pl.when(date(2024, 3, day) > DAY).then(pl.col("units", "revenue"))))


@shared
def stores(workspace, monkeypatch):
    """Numbered weeks of slow sellers with a wild last window, and more series than the page holds."""
    monkeypatch.setattr(content, "MOST_SERIES", 40)
    keys = pl.DataFrame(
        [(store, item) for store in (1, 2, 11, 12, 21) for item in range(1, 13)], ["store", "item"], orient="row"
    )
    table = keys.join(pl.DataFrame({"week": range(1, 61)}), how="cross")
    rate = np.where(table["week"] > 58, 2.0, 0.4)
    sales = pl.Series(np.random.default_rng(0).poisson(rate))
    is_large = pl.format("{} {}", "store", "item").is_in(["1 2", "2 1", "11 12"])
    is_small = pl.format("{} {}", "store", "item") == "1 1"
    table = table.with_columns(
        sales=pl.when(is_large).then(sales + 2 * pl.col("store")).when(~is_small).then(sales).otherwise(0)
    )
    workspace.write(table)
    source = {"id": ["store", "item"], "time": "week"}
    workspace.configure(source, frequency="W", horizon=2, backtest_windows=3, models={"ridge": {"windows": 1000}})
    workspace.stages()


@shared
def meters(workspace, _):
    """Half hours that ended years ago with a change of units, and were published anyway."""
    times = pl.datetime_range(datetime(2019, 5, 1), datetime(2019, 5, 20, 23, 30), "30m", eager=True)
    values = 100 + np.arange(len(times)) % 48 + np.random.default_rng(0).integers(0, 5, len(times))
    values[-48:] *= 100
    workspace.write(pl.DataFrame({"shop": "a", "date": times, "sales": values}))
    workspace.configure({"timezone": "Europe/Berlin"}, frequency="30min", horizon=48, backtest_windows=1)
    with pytest.raises(BlockedError):
        workspace.stages()
    run_stages(replace(workspace.stage_run(), publish_anyway=True))


def backtest_error(workspace, where):
    return workspace.value(
        f"SELECT 100 * sum(abs(actual - p50)) / sum(abs(actual)) FROM backtest_forecasts WHERE {where}"
    )


@pytest.mark.parametrize("target", ["units", "revenue"])
def test_every_number_on_the_first_screen_is_a_query_for_the_chosen_target_and_live_results_lead(shops, show, target):
    (page := show(shops)).select_option("#variable", target)
    newest = f"variable = '{target}' AND as_of = '2024-03-16'"
    series, steps = shops.query(f"""
        SELECT (SELECT count(*) FROM series_status WHERE {newest}), count(DISTINCT timestamp) FROM latest_forecast
    """).row(0)
    assert page.inner_text("#scope") == (
        f"Forecast of 2024-03-16, for {series} series. It covers {steps} days: 2024-03-16 to 2024-03-22."
    )
    mean, low, high = shops.query(f"SELECT mean, p10, p90 FROM horizon_totals WHERE level = 'all' AND {newest}").row(0)
    whole = UNMASKED.format(target, "last >= '2024-03-09'")
    change, left_out = shops.query(f"""
        SELECT 100 * abs((SELECT sum(mean) FROM latest_forecast AS o WHERE {newest} AND {whole})
            / (SELECT sum({target}) FROM observations AS o WHERE timestamp >= '2024-03-09' AND {whole}) - 1),
            (SELECT count(DISTINCT shop) FROM observations AS o WHERE NOT {whole})
    """).row(0)
    shown = numbers(page, "#total") + numbers(page, "#total-text")
    assert shown[:5] == pytest.approx([mean, steps, 80, low, high], abs=0.5, rel=1e-6)
    assert shown[5:] == as_shown([change, steps, left_out])
    line = shops.query(f"SELECT mean FROM total_forecasts WHERE {newest} ORDER BY timestamp")["mean"]
    assert trace(page, "total-chart", "forecast")["y"] == pytest.approx(line.to_list())

    live = shops.query(f"""
        SELECT 100 * sum(abs(p50 - {target})) / sum({target}), count(DISTINCT as_of), count(DISTINCT timestamp),
            100 * abs(sum(mean - {target})) / sum({target}), 80, 100 * avg(({target} BETWEEN p10 AND p90)::INT)
        FROM forecasts JOIN observations AS o USING (shop, timestamp)
        WHERE variable = '{target}' AND {target} IS NOT NULL
            AND {UNMASKED.format(target, "o.timestamp BETWEEN first AND last")}
    """).row(0)
    assert numbers(page, "#trust") + numbers(page, "#trust-text") == as_shown(live)
    own, naive = (backtest_error(shops, f"{newest} AND model = '{name}'") for name in ("ridge", "seasonal_naive"))
    assert numbers(page, "#trust-backtest") == as_shown([own, naive])
    ended = shops.value(f"SELECT count(*) FROM series_status WHERE status = 'ended' AND {newest}")
    assert f"ended ({ended})" in page.inner_text("#attention")
    assert all(text.strip().endswith(target) for text in page.locator("#matches button").all_inner_texts())


def test_series_are_ranked_by_the_volume_at_stake_and_open_their_marked_charts(shops, show):
    page = show(shops)
    rows = page.locator("#urgent-list button")
    stakes = [float(text.replace(",", "")) for text in rows.locator("> :last-child").all_inner_texts()]
    assert stakes == sorted(stakes, reverse=True)
    assert rows.locator("b").all_inner_texts()[:4] == [
        f"shop {each}, units" for each in ("big", "spike", "gone", "late")
    ]
    assert "too low" in rows.first.inner_text()

    page.fill("#search", "nothing like it")
    rows.nth(1).click()
    recorded = shops.value("SELECT units::INT FROM observations WHERE shop = 'spike' AND timestamp = '2024-03-12'")
    assert f"not believable: 2024-03-12 (recorded {recorded:,})" in page.inner_text("#marks")
    assert trace(page, "series-chart", "outlier")["x"] == ["2024-03-12"]
    said = shops.query("""
        SELECT strftime(timestamp, '%Y-%m-%d'), mean FROM forecasts
        WHERE shop = 'spike' AND variable = 'units' AND as_of = '2024-03-10'
    """)
    earlier = trace(page, "series-chart", "earlier forecasts")
    drawn = {x: y for x, y in zip(earlier["x"], earlier["y"], strict=True) if y is not None}
    assert drawn == pytest.approx(dict(said.rows()))

    rows.nth(2).click()
    assert "It has no forecast." in page.inner_text("#series-text")
    assert trace(page, "series-chart", "forecast") is None


def test_a_total_does_not_dip_where_a_value_is_masked_and_a_closed_day_keeps_its_place(shops, show):
    (page := show(shops)).select_option("#variable", "revenue")
    assert trace(page, "total-chart", "actual")["y"][-5:] == pytest.approx([6 * 1234700] * 5, rel=1e-3)
    assert trace(page, "total-chart", "partly estimated")["x"] == ["2024-03-14", "2024-03-15"]
    page.fill("#search", "closed")
    rows = shops.query("""
        SELECT strftime(timestamp, '%Y-%m-%d'), mean FROM latest_forecast WHERE shop = 'closed' AND variable = 'revenue'
    """)
    line = trace(page, "series-chart", "forecast")
    assert dict(zip(line["x"], line["y"], strict=True)) == pytest.approx(dict(rows.rows()) | {"2024-03-17": None})


def test_actuals_keep_their_digits_and_terms_are_explained(shops, show):
    (page := show(shops)).select_option("#variable", "revenue")
    page.fill("#search", "big")
    last = shops.value("SELECT revenue FROM observations WHERE shop = 'big' AND timestamp = '2024-03-15'")
    assert trace(page, "series-chart", "actual")["text"][-1] == f"actual {last:,}"
    assert "here, 7 days" in page.inner_text("#season")
    assert "`" not in page.inner_text("main")
    assert page.locator("#attention code").count()


@pytest.mark.parametrize("text", ["zurich", "ZÜRICH", "rhone", "region Rhône"])
def test_search_ignores_accents_and_finds_categories(shops, show, text):
    (page := show(shops)).fill("#search", text)
    assert page.locator("#matches button > :first-child").all_inner_texts() == ["shop Zürich, units"]


def test_the_value_box_clears_when_another_series_is_tapped(shops, show):
    (page := show(shops)).locator("#matches button").first.tap()
    page.locator("#series-chart").tap(position={"x": 150, "y": 150})
    page.wait_for_selector("#series-chart .hoverlayer text")
    page.locator("#matches button").nth(1).tap()
    assert page.locator("#series-chart .hoverlayer text").count() == 0


def test_long_names_wrap_on_a_phone(shops, show):
    (page := show(shops)).fill("#search", LONG_SHOP)
    assert LONG_COVARIATE in page.inner_text("#effects-legend")
    assert LONG_COVARIATE in page.inner_text("#verdicts")
    assert page.locator("html, h3, .scroll, .key, #matches").evaluate_all(TOO_WIDE) == []


def test_the_line_of_slow_sellers_adds_up_to_the_headline(stores, show):
    page = show(stores)
    means, medians = stores.query("SELECT sum(mean), sum(p50) FROM latest_forecast").row(0)
    assert sum(trace(page, "total-chart", "forecast")["y"]) == pytest.approx(means)
    assert numbers(page, "#total") == [round(means)] != [round(medians)]


def test_the_headline_and_each_series_pool_the_windows_alike_and_the_worst_show_their_error(stores, show):
    page, own = show(stores), "model = 'ridge'"
    by_window = stores.value(f"SELECT 100 * avg(wape) FROM backtest_metrics WHERE scope = 'overall' AND {own}")
    assert [by_window] != as_shown(numbers(page, "#trust")) == [backtest_error(stores, own)]
    page.fill("#search", "")
    page.select_option("#order", "error")
    errors = [float(text.strip("%–") or 0) for text in page.locator("#matches button > :last-child").all_inner_texts()]
    assert errors == sorted(errors, reverse=True)
    store, item = map(int, numbers(page, "#series-title"))
    assert errors[:1] == as_shown([backtest_error(stores, f"{own} AND store = '{store}' AND item = '{item}'")])


@pytest.mark.parametrize("title", ["store 1, item 2", "store 2, item 1"])
def test_an_exact_match_comes_first(stores, show, title):
    (page := show(stores)).fill("#search", title)
    assert page.inner_text("#series-title") == title


def test_a_search_beyond_the_page_says_why_and_clears_the_chart(stores, show):
    (page := show(stores)).fill("#search", "store 1, item 1")
    assert "This page holds 40 of the 60 series" in page.inner_text("#matches")
    assert page.is_hidden("#series-chart")


def test_numbered_periods_are_named_and_ticks_fall_on_them(stores, show):
    page = show(stores)
    assert page.inner_text("#scope").endswith("It covers 2 weeks: week 61 to week 62.")
    assert page.text_content("#total-chart .xtitle") == "week number"
    assert all(text.isdigit() for text in page.locator("#total-chart .xtick").all_text_contents())


def test_half_hours_are_named_with_their_zone(meters, show):
    page = show(meters)
    covers = "48 periods of 30 minutes: 2019-05-21 00:00 to 2019-05-21 23:30, in Europe/Berlin time."
    assert page.inner_text("#scope").endswith(covers)
    assert page.text_content("#total-chart .xtitle") == "30-minute periods, in Europe/Berlin time"


def test_an_overridden_check_is_named(meters, show):
    assert "published although units_are_unchanged failed" in show(meters).inner_text("#attention")


def test_data_that_ended_years_ago_needs_attention(meters, show):
    assert "all of this forecast already lay in the past" in show(meters).inner_text("#attention")


def test_a_project_whose_series_have_all_ended_still_has_a_page(workspace, show):
    workspace.configure(sources=[SALES, {"path": "ends.csv", "id": ["shop"], "end": "until"}], backtest_windows=0)
    workspace.write(daily_sales())
    workspace.write("shop,until\na,2024-03-09\nb,2024-03-09\n", "ends.csv")
    run_stages(replace(workspace.through(Plan).run, publish_anyway=True))
    api.report(workspace.path)
    assert show(workspace).inner_text("#total") == "None"


def test_a_project_without_planning_has_no_such_parts_and_is_told_how_to_get_totals(stores, show):
    page = show(stores)
    assert [page.is_hidden(part) for part in ("#totals-browser", "#orders-part", "#overrides-part")] == [True] * 3
    assert "Set totals and rollups" in page.inner_text("#totals-text")
