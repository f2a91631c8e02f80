from datetime import date

import numpy as np
import polars as pl
import pytest
from workspace import SALES, daily_sales

from nightcast.api import NightcastError
from nightcast.pipeline.core.calendar import Calendar
from nightcast.pipeline.core.history import Covariate
from nightcast.pipeline.stages.panel import sizing
from nightcast.pipeline.stages.panel.filling import fill_with_usual
from nightcast.pipeline.stages.panel.holidays import holiday_counts
from nightcast.pipeline.stages.panel.output import Panel


def test_a_missing_day_is_masked_and_not_scored_and_lags_follow_the_calendar(workspace):
    sales = daily_sales(shops=["a"]).with_columns(sales=pl.col("date").dt.weekday())
    workspace.write(sales.filter(pl.col("date") != date(2024, 3, 6)))
    workspace.stages()
    assert np.flatnonzero(np.isnan(workspace.chunk().target[0])).tolist() == [66]
    assert workspace.query("SELECT p50 FROM latest_forecast ORDER BY timestamp")["p50"].to_list() == [
        7,
        1,
        2,
        3,
        4,
        5,
        6,
    ]
    assert workspace.value("SELECT min(points) FROM backtest_metrics WHERE scope = 'overall'") == 6


def test_covariates_join_on_all_some_or_none_of_the_ids(workspace):
    workspace.configure(
        sources=[
            SALES | {"id": ["shop", "item"]},
            {"path": "shops.csv", "id": "shop", "time": "date", "past": "visits"},
            {"path": "days.csv", "time": "date", "known": "weather"},
            {"path": "items.csv", "id": "item", "static": "size"},
        ]
    )
    workspace.write("shop,item,date,sales\na,x,2024-03-09,1\na,y,2024-03-09,2\nb,x,2024-03-09,3\n")
    workspace.write("shop,date,visits\na,2024-03-09,10\nb,2024-03-09,20\n", "shops.csv")
    workspace.write("date,weather\n2024-03-09,sun\n2024-03-10,rain\n", "days.csv")
    workspace.write("item,size\ny,6\nx,5\nunsold,7\n", "items.csv")
    chunk = workspace.chunk()
    assert chunk.past.ravel().tolist() == [10, 10, 20]
    assert chunk.static[:, 0].tolist() == [5, 6, 5]
    assert chunk.layout.known[0].categories == ("sun", "rain")  # those of the history come first
    assert chunk.known[:, :2, 0].tolist() == [[0, 1]] * 3


def test_several_targets_are_rows_side_by_side(workspace):
    workspace.configure({"target": ["sales", "promo"]})
    workspace.write(sales := daily_sales())
    workspace.stages()
    assert workspace.chunk().target[3].tolist() == sales.filter(shop="b")["promo"].to_list()
    highest = dict(workspace.query("SELECT variable, max(p50) FROM latest_forecast GROUP BY ALL").rows())
    assert highest["promo"] == 1 < 100 < highest["sales"]


def test_the_forecast_does_not_depend_on_how_series_are_chunked(workspace, monkeypatch):
    workspace.write(daily_sales(shops=list("abcde")))
    results = []
    for size in (5, 2):
        monkeypatch.setattr(sizing, "MOST_SERIES_IN_A_CHUNK", size)
        workspace.configure({"past": "promo"}, store=f"store{size}")
        workspace.stages()
        views = ("forecasts", "screening_decisions", "series_status", "windows")
        results.append([workspace.query(f"FROM {view} ORDER BY ALL") for view in views])
    assert workspace.outputs()[Panel].chunks == 3
    assert all(first.equals(second) for first, second in zip(*results, strict=True))


def test_a_shop_with_no_plan_is_neither_closed_nor_on_promotion_for_good():
    days = np.arange(140)
    is_open = (days % 7 != 6) & (days != 133)
    before = np.stack([is_open, days // 7 % 2], axis=-1)[None].astype(np.float32)
    covariates = [Covariate(name="open"), Covariate(name="promo")]
    filled = fill_with_usual(np.full((1, 7, 2), np.nan, np.float32), before, covariates, season=7)
    assert filled[0].T.tolist() == [[1, 1, 1, 1, 1, 1, 0], [0.5] * 7]


def test_the_status_names_what_was_filled(workspace):
    workspace.configure({"known": ["price", "promo"], "fill": {"promo": 0}}, screening={"enabled": False})
    table = daily_sales(last="2024-03-16").with_columns(price=2.0)
    gap = (pl.col("shop") == "b") & pl.col("date").is_in([date(2024, 2, 1), date(2024, 3, 12)])
    workspace.write(table.with_columns(pl.when(~gap).then(pl.col("price", "promo"))))
    workspace.stages()
    complete, filled = workspace.query("SELECT filled FROM series_status ORDER BY shop")["filled"]
    assert complete is None
    assert "price: 1 future period filled with its usual value" in filled
    assert "promo: 1 future period filled with 0; price: 1 past period filled with its mean" in filled
    assert workspace.value("SELECT count(*) FROM latest_forecast WHERE isfinite(p50)") == 14


def test_a_word_in_the_backtest_does_not_turn_numbers_into_categories(workspace):
    workspace.configure({"known": "promo"})
    table = daily_sales()
    workspace.write(table.with_columns(table["promo"].cast(pl.String).scatter([0, 69], ["NA", "tbd"])))
    chunk = workspace.chunk()
    assert chunk.layout.known[0].categories is None
    assert np.isnan(chunk.known[0, 69, 0])
    assert "words such as 'tbd' count as missing" in workspace.outputs()[Panel].notes[-1]


@pytest.mark.parametrize(
    ("sales", "shops", "note"),
    [
        ("a,45292,1", "a,1", "The times are read as period numbers"),
        ("a,2024-03-09,1\na ,2024-03-09,1", "a,1", "'a' and 'a ' differ only by spaces"),
        ("007,2024-03-09,1", "7,1", "No id in shops.csv, such as '7', is that of a series"),
    ],
)
def test_the_run_notes_what_may_not_be_read_as_it_was_meant(workspace, sales, shops, note):
    workspace.configure(sources=[SALES, {"path": "shops.csv", "id": "shop", "static": "size"}])
    workspace.write(f"shop,date,sales\n{sales}\n")
    workspace.write(f"shop,size\n{shops}\n", "shops.csv")
    assert note in " ".join(workspace.panel().notes)


@pytest.mark.parametrize(("stocked", "empty"), [(1, 0), (True, False), ("Yes", "no"), (None, 0)])
def test_a_stock_out_is_masked_and_not_scored_but_stays_in_the_observations(workspace, stocked, empty):
    out = pl.col("date").dt.day().is_in([2, 8])
    table = daily_sales().with_columns(
        sales=pl.when(out).then(0).otherwise("sales"),
        stocked=pl.when(out).then(pl.lit(empty)).otherwise(pl.lit(stocked)),
    )
    workspace.configure({"available": "stocked"})
    workspace.write(table)
    workspace.stages()
    assert np.isnan(workspace.chunk().target).ravel().tolist() == (table["sales"] == 0).to_list()
    assert workspace.value("SELECT min(actual) FROM backtest_forecasts") >= 100
    assert workspace.value("SELECT min(p50) FROM forecasts") >= 100
    assert workspace.value("SELECT count(*) FROM observations WHERE sales = 0") == 12


def test_without_available_a_chunk_holds_no_masked_values(workspace):
    workspace.write(daily_sales())
    assert workspace.chunk().masked.nbytes == 0


def test_a_word_under_available_is_named(workspace):
    workspace.configure({"available": "stocked"})
    workspace.write("shop,date,sales,stocked\na,2024-01-01,1,perhaps\n")
    with pytest.raises(NightcastError, match="row 2, column 'stocked': 'perhaps' is neither true nor false"):
        workspace.ingest()


def test_public_holidays_and_the_days_beside_them_are_known_through_the_horizon(workspace):
    workspace.configure({"known": "promo"}, holidays="de-BY", horizon=25)
    workspace.write(daily_sales())
    chunk = workspace.chunk()
    days = pl.date_range(date(2023, 12, 31), date(2024, 4, 3), eager=True).dt.strftime("%m-%d")
    marked = {c.name: days.filter(chunk.known[1, :, i] == 1).to_list() for i, c in enumerate(chunk.layout.known)}
    assert marked["holiday DE-BY"] == ["01-01", "01-06", "03-29", "04-01"]
    assert marked["before holiday DE-BY"] == ["12-31", "01-05", "03-28", "03-31"]
    assert marked["after holiday DE-BY"] == ["01-02", "01-07", "03-30", "04-02"]


def test_an_hourly_holiday_runs_from_local_midnight():
    calendar = Calendar(unit="second", step=3600, zone="America/New_York")
    periods = calendar.periods(np.array(["2024-07-04T00"], "M8[s]")) + np.arange(48)
    assert np.flatnonzero(holiday_counts(["US"], calendar, periods)[:, 0]).tolist() == list(range(4, 28))


def test_a_history_that_is_all_unavailable_is_refused_until_it_is_corrected(workspace):
    workspace.configure({"available": "stocked"})
    with pytest.raises(NightcastError, match="`available` is false for all"):
        workspace.night(10, daily_sales().with_columns(stocked=False))
    assert workspace.night(10, daily_sales().with_columns(stocked=True)).published
