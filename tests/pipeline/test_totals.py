import numpy as np
import polars as pl
import pytest
from workspace import SALES, daily_sales

from nightcast import api

SHOPS = [f"{number:02}" for number in range(16)]


def run(workspace, shared):
    """Every shop has noise of 10, of which `shared` is the share of variance that they have in common."""
    table, random = daily_sales(days=400, shops=SHOPS), np.random.default_rng(0)
    noise = shared**0.5 * np.tile(random.normal(size=400), 16) + (1 - shared) ** 0.5 * random.normal(size=len(table))
    workspace.write(table.with_columns(sales=100 + 10 * noise))
    workspace.write(pl.DataFrame({"shop": SHOPS, "region": [123456788, 2] * 7 + [123456789, None]}), "shops.csv")
    sources = [SALES, {"path": "shops.csv", "id": "shop", "static": "region"}]
    workspace.configure(sources=sources, totals=["all", "region"], quantiles=[0.05, 0.95])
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
    np.testing.assert_allclose(alone, own)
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
