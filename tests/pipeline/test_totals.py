from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from workspace import SALES, daily_sales

from nightcast import api

SHOPS = [f"{number:02}" for number in range(16)]


def run(workspace, shared, **settings):
    """Every shop has noise of 10, of which `shared` is the share of variance that they have in common."""
    table, random = daily_sales(days=400, shops=SHOPS), np.random.default_rng(0)
    noise = shared**0.5 * np.tile(random.normal(size=400), 16) + (1 - shared) ** 0.5 * random.normal(size=len(table))
    workspace.write(table.with_columns(sales=100 + 10 * noise))
    workspace.write(pl.DataFrame({"shop": SHOPS, "region": [123456788, 2] * 7 + [123456789, None]}), "shops.csv")
    sources = [SALES, {"path": "shops.csv", "id": "shop", "static": "region"}]
    workspace.configure(sources=sources, totals=["all", "region"], quantiles=[0.05, 0.95], **settings)
    workspace.stages()


def test_means_add_up_and_a_group_of_one_keeps_its_quantiles(workspace):
    run(workspace, 0.5)
    mean = workspace.value("SELECT sum(mean) FROM latest_forecast")
    for view in ("total_forecasts", "horizon_totals"):
        sums = dict(workspace.query(f"SELECT level, sum(mean) FROM {view} GROUP BY level").rows())
        assert sums == pytest.approx(
            dict.fromkeys(["all", "region", *["series"] * (view == "horizon_totals")], mean), rel=1e-12
        )
    alone, own = (
        workspace.query(f"SELECT p5, p95 FROM {rows} ORDER BY timestamp").to_numpy()
        for rows in ("total_forecasts WHERE region = '123456789'", "latest_forecast WHERE shop = '14'")
    )
    np.testing.assert_allclose(alone, own, rtol=1e-4)
    assert "p50" not in workspace.query("FROM total_forecasts").columns + workspace.query("FROM forecasts").columns


@pytest.mark.parametrize("shared", [0, 0.7])
def test_the_interval_of_a_sum_is_as_wide_as_the_correlation_makes_it(workspace, shared):
    run(workspace, shared)
    one = workspace.value("SELECT avg(p95 - p5) FROM latest_forecast")
    expected = one * (16 + 16 * 15 * shared) ** 0.5
    assert workspace.value("SELECT avg(p95 - p5) FROM total_forecasts WHERE level = 'all'") == pytest.approx(
        expected, rel=0.35
    )
    assert workspace.value("SELECT avg(p95 - p5) FROM horizon_totals WHERE level = 'series'") == pytest.approx(
        one * 7**0.5, rel=0.25
    )


def test_a_grouping_must_be_of_ids_and_static_columns(workspace):
    workspace.configure(totals=["shops"])
    with pytest.raises(api.NightcastError, match="Did you mean 'shop'"):
        workspace.run()


def test_paths_have_the_published_quantiles_and_add_up_to_the_totals_across_chunks(workspace, monkeypatch):
    monkeypatch.setattr("nightcast.pipeline.stages.panel.sizing.MOST_SERIES_IN_A_CHUNK", 5)
    run(workspace, 0.7)
    forecast = workspace.query("SELECT shop, timestamp, mean, p5, p95 FROM latest_forecast ORDER BY ALL")
    run(workspace, 0.7, store_paths=True)
    assert workspace.query("SELECT shop, timestamp, mean, p5, p95 FROM latest_forecast ORDER BY ALL").equals(forecast)
    measures = "avg(value), quantile_cont(value, 0.05), quantile_cont(value, 0.95)"
    found = workspace.query(f"SELECT shop, timestamp, {measures} FROM forecast_paths GROUP BY ALL ORDER BY ALL")
    np.testing.assert_allclose(found[:, 2:], forecast[:, 2:], rtol=0.005)
    sums = workspace.query(f"SELECT {measures} FROM (SELECT path, sum(value) AS value FROM forecast_paths GROUP BY 1)")
    whole = workspace.query("SELECT mean, p5, p95 FROM horizon_totals WHERE level = 'all'")
    np.testing.assert_allclose(sums, whole, rtol=0.001)
    one, total = (
        workspace.value(f"SELECT avg(p95 - p5) FROM {rows}")
        for rows in ("latest_forecast", "total_forecasts WHERE level = 'all'")
    )
    assert total > 10 * one  # Four independent chunks would give under 8 times.


def test_slow_sellers_are_sampled_in_whole_numbers_and_their_total_fits_its_past(workspace):
    table = daily_sales(days=60, shops=[str(number) for number in range(144)])
    table = table.with_columns(sales=np.random.default_rng(0).poisson(0.47, len(table)))
    workspace.write(table)
    workspace.configure(horizon=2, totals="all", store_paths=True, models=None, effort="fast")
    workspace.stages()
    assert workspace.value("SELECT max(value % 1) FROM forecast_paths") == 0
    for view, steps in (("total_forecasts", 1), ("horizon_totals", 2)):
        for low, high in workspace.query(f"SELECT p10, p90 FROM {view} WHERE level = 'all'").rows():
            assert 40 < low / steps < 67 < high / steps < 90


def test_paths_of_a_random_walk_move_in_small_steps(workspace):
    table, random = daily_sales(days=800), np.random.default_rng(0)
    workspace.write(table.with_columns(sales=1000 + random.normal(size=(2, 800)).cumsum(axis=1).ravel()))
    workspace.configure(horizon=40, models=["random_walk"], store_paths=True)
    workspace.stages()
    moves = "SELECT value - lag(value) OVER (PARTITION BY shop, path ORDER BY timestamp) AS move FROM forecast_paths"
    assert workspace.value(f"SELECT stddev(move) FROM ({moves})") == pytest.approx(1, rel=0.3)


@pytest.mark.parametrize("horizon_from", ["cutoff", "run_date"])
def test_rollups_take_in_the_actuals_so_far_and_mark_what_the_horizon_does_not_cover(workspace, horizon_from):
    workspace.write(table := daily_sales())
    workspace.configure(horizon=10, rollups=["W", "MS"], totals="all", horizon_from=horizon_from)
    workspace.stages()
    rows = workspace.query("FROM period_totals WHERE level = 'all' ORDER BY rollup, timestamp")
    assert rows.select("rollup", pl.col("timestamp").dt.day(), "complete").rows() == [
        ("MS", 1, False),
        ("W", 4, True),
        ("W", 11, True),
        ("W", 18, False),
    ]
    so_far = [table.filter(pl.col("date") >= date(2024, 3, day))["sales"].sum() for day in (1, 4, 11, 18)]
    assert rows["actual"].to_list() == so_far
    assert rows["p10"][1] > so_far[1] + 200  # Sunday counts, even where it is not published.
    week = workspace.query("FROM latest_forecast").filter(pl.col("timestamp").dt.week() == 11)
    assert rows["mean"][2] == pytest.approx(week["mean"].sum())
    own = workspace.query("FROM period_totals WHERE shop = 'a'").filter(timestamp=datetime(2024, 3, 11))
    assert own["mean"].item() == pytest.approx(week.filter(shop="a")["mean"].sum())


def ten_a_day(sales_when_out):
    """Shop a runs out of stock on 5 March, and shop b never does."""
    out = (pl.col("shop") == "a") & (pl.col("date") == date(2024, 3, 5))
    return daily_sales().with_columns(sales=pl.when(out).then(sales_when_out).otherwise(10), stocked=~out)


def test_rollups_count_what_was_sold_while_unavailable_and_follow_its_correction(workspace):
    workspace.configure({"available": "stocked"}, rollups="MS", totals="all")
    sums = "SELECT actual, mean, p50 FROM period_totals ORDER BY level, shop"
    workspace.night(10, ten_a_day(10))
    assert workspace.query(sums).rows() == [(180, 320, 320), (90, 160, 160), (90, 160, 160)]
    assert workspace.night(10, ten_a_day(3)).published
    assert workspace.query(sums).rows() == [(173, 313, 313), (83, 153, 153), (90, 160, 160)]
    assert workspace.query("SELECT DISTINCT mean, p10, p90 FROM forecasts").rows() == [(10, 10, 10)]


@pytest.mark.parametrize(("source", "actual"), [({}, 90), ({"available": "stocked"}, 80)])
def test_rollups_count_the_fill_of_a_blank_only_while_available(workspace, source, actual):
    workspace.configure(source | {"fill": {"sales": {"middle": "mean"}}}, rollups="MS")
    workspace.night(10, ten_a_day(None))
    assert workspace.value("SELECT actual FROM period_totals WHERE shop = 'a'") == actual


def test_rollups_count_a_predecessors_sales_while_unavailable_once(workspace):
    shops = {"path": "shops.csv", "id": "shop", "replaces": "old"}
    workspace.configure(sources=[SALES | {"available": "stocked"}, shops], rollups="MS", totals="all")
    workspace.write("shop,old\nc,a\n", "shops.csv")
    moved = (pl.col("shop") == "a") & (pl.col("date") >= date(2024, 3, 8))
    workspace.night(10, ten_a_day(3).with_columns(shop=pl.when(moved).then(pl.lit("c")).otherwise("shop")))
    actuals = dict(workspace.query("SELECT shop, actual FROM period_totals").rows())
    assert actuals == {"a": 63, "b": 90, "c": 20, None: 173}


def test_one_series_without_ids_has_totals_and_rollups(workspace):
    workspace.write(daily_sales(shops=["a"]))
    workspace.configure({"id": []}, rollups="MS", totals="all")
    workspace.stages()
    assert workspace.query("SELECT level, complete FROM period_totals").rows() == [("all", False)]


def test_a_rollup_must_be_coarser_than_the_data(workspace):
    workspace.configure(rollups="h")
    with pytest.raises(api.NightcastError, match="no longer than the frequency"):
        workspace.run()
