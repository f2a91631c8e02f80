import json
import shutil
from datetime import date, datetime

import duckdb
import polars as pl
import pytest
from workspace import SALES, TINY_DEEPAR, daily_sales

from nightcast import api
from nightcast.pipeline.core.prediction import Prediction
from nightcast.pipeline.models.random_walk import RandomWalk
from nightcast.pipeline.stages.candidate.validation import find_problems
from nightcast.pipeline.stages.ensemble.predictor import Predictor
from nightcast.pipeline.stages.graph import STAGE_OF
from nightcast.pipeline.stages.publish.publication import Publication


def next_night(workspace, day):
    workspace.set_clock(f"2024-03-{day} 02:00")
    workspace.write(daily_sales(last=f"2024-03-{day - 1:02}", days=60 + day))
    return workspace.stages()


def test_a_run_with_nothing_new_fits_nothing_publishes_nothing_and_says_since_when(workspace, caplog):
    next_night(workspace, 10)
    workspace.set_clock("2024-03-11 02:00")
    with caplog.at_level("INFO", "nightcast"):
        caplog.clear()
        assert not workspace.run().published
    assert "Nothing new since 2024-03-10" in caplog.text
    assert "Fitting" not in caplog.text
    assert workspace.value("SELECT count(DISTINCT as_of) FROM forecasts") == 1


def test_a_connected_client_sees_each_new_forecast(workspace):
    next_night(workspace, 10)
    with duckdb.connect(workspace.store.catalog, read_only=True) as client:
        next_night(workspace, 11)
        assert client.sql("SELECT as_of, count(*) FROM latest_forecast GROUP BY 1").fetchall() == [
            (date(2024, 3, 11), 14)
        ]


def test_a_backfill_replaces_neither_a_live_forecast_nor_the_latest(workspace):
    next_night(workspace, 10)
    workspace.set_clock("2024-03-12 02:00")
    workspace.configure(season=2)
    api.backfill(workspace.path, "2024-03-09", "2024-03-10")
    shown = workspace.query("SELECT DISTINCT day(as_of), kind FROM forecasts ORDER BY 1")
    assert shown.rows() == [(9, "backfill"), (10, "live")]
    assert workspace.query("SELECT DISTINCT day(as_of), kind FROM latest_forecast").rows() == [(10, "live")]


def test_a_backfill_includes_both_ends_and_resumes(workspace):
    workspace.write(daily_sales())
    workspace.run("2024-03-01")
    results = api.backfill(workspace.path, "2024-03-01", "2024-03-05", every=2)
    assert [(result.as_of.day, result.published) for result in results] == [(1, False), (3, True), (5, True)]


@pytest.mark.parametrize(("source", "reruns"), [({}, 0), ({"known_at": "date_known"}, 1)], ids=["plain", "known_at"])
def test_a_new_schedule_makes_a_backfill_rerun_a_date_once_at_most(workspace, caplog, source, reruns):
    workspace.write(daily_sales().with_columns(date_known="date"))
    workspace.configure(source)
    workspace.stages("2024-03-05")
    workspace.configure(source, schedule="05:00")
    with caplog.at_level("INFO", "nightcast"):
        for _ in range(2):
            assert not api.backfill(workspace.path, "2024-03-05", "2024-03-05")[0].published
    assert caplog.text.count("is done already") == 2 - reruns


def test_a_backfill_redoes_a_date_whose_cutoff_a_new_schedule_moves(workspace):
    workspace.write(daily_sales())
    workspace.configure(settles_after="3h")
    workspace.stages("2024-03-05")
    workspace.configure(settles_after="3h", schedule="05:00")
    assert api.backfill(workspace.path, "2024-03-05", "2024-03-05")[0].published


def test_a_backfill_publishes_a_date_whose_live_run_had_nothing_new(workspace):
    next_night(workspace, 10)
    workspace.set_clock("2024-03-11 02:00")
    assert not workspace.stages().published
    workspace.set_clock("2024-03-12 02:00")
    assert api.backfill(workspace.path, "2024-03-11", "2024-03-11")[0].published


def test_a_candidate_that_fails_its_check_leaves_the_last_forecast_published(workspace, monkeypatch):
    next_night(workspace, 10)
    blank = Prediction.blank(2, 7)
    monkeypatch.setattr(Predictor, "__call__", lambda _, origin, chunk: origin.constrained(blank))
    with pytest.raises(api.NightcastError, match="not sound: 14 rows with a value that is not finite"):
        next_night(workspace, 11)
    with pytest.raises(api.NightcastError, match="not published"):
        workspace.outputs().execute(STAGE_OF[Publication])
    assert workspace.value("SELECT max(as_of) FROM latest_forecast") == date(2024, 3, 10)


def test_the_check_finds_missing_rows_and_crossed_quantiles():
    forecast, status = (
        pl.LazyFrame({"mean": 1.0, "p10": [1.0, 3], "p90": 2.0}),
        pl.LazyFrame({"status": ["forecast"]}),
    )
    assert find_problems(forecast, status, rows=2, points=3, levels=[0.1, 0.9]) == [
        "it accounts for 1 of 2 series",
        "it has 2 rows instead of 3",
        "1 row with quantiles out of order",
    ]


def test_the_run_fails_only_if_every_model_does(workspace, monkeypatch):
    monkeypatch.setattr(RandomWalk, "fit", lambda *_: 1 / 0)
    workspace.configure(models=["random_walk"])
    with pytest.raises(api.NightcastError, match=r"Every model failed\. random_walk: ZeroDivisionError: division by"):
        next_night(workspace, 10)
    workspace.configure(models=["random_walk", "seasonal_naive"])
    assert workspace.run().published


def test_only_listed_models_are_published_but_seasonal_naive_is_always_tested(workspace):
    workspace.configure(models=TINY_DEEPAR, quantiles=[0.025, 0.65])
    next_night(workspace, 10)
    assert workspace.value("SELECT DISTINCT model FROM series_status") == "deepar"
    assert {"deepar", "seasonal_naive"} <= set(workspace.query("FROM backtest_metrics")["model"])
    assert workspace.query("SELECT COLUMNS('^p') FROM forecasts").columns == ["p2_5", "p65"]


@pytest.mark.parametrize(("models", "status"), [(["seasonal_naive"], "not_forecast"), (TINY_DEEPAR, "cold_start")])
def test_a_series_that_is_about_to_launch_gets_a_forecast_or_a_reason(workspace, models, status):
    workspace.configure(
        models=models, sources=[SALES, {"path": "shops.csv", "id": "shop", "static": "size", "launch": "opens"}]
    )
    workspace.write("shop,size,opens\na,1,\nb,2,\nnew,3,2024-03-10\n", "shops.csv")
    next_night(workspace, 10)
    assert (
        workspace.value("SELECT status FROM series_status WHERE shop = 'new' AND detail LIKE '%no history%'") == status
    )
    assert workspace.value("SELECT count(*) FROM forecasts WHERE shop = 'new'") == 7 * (status == "cold_start")


def test_old_runs_lose_their_cache_and_keep_their_records(workspace):
    workspace.configure(keep_runs=1)
    for day in (10, 11, 12):
        next_night(workspace, day)
    assert len(list(workspace.store.cache.glob("panel/*"))) == 1
    dates = {
        view: workspace.value(f"SELECT count(DISTINCT as_of) FROM {view}")
        for view in ("forecasts", "backtest_metrics", "backtest_forecasts")
    }
    assert dates == {"forecasts": 3, "backtest_metrics": 3, "backtest_forecasts": 1}


def test_a_store_that_is_moved_keeps_working(workspace):
    next_night(workspace, 10)
    shutil.move(workspace.store.root, workspace.folder / "o'moved [1]")
    workspace.configure(store="o'moved [1]")
    assert workspace.value("SELECT count(*) FROM latest_forecast") == 14
    assert next_night(workspace, 11).published


def test_a_store_from_a_newer_version_is_refused(workspace):
    next_night(workspace, 10)
    (workspace.store.root / "store.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(api.NightcastError, match="has format 99"):
        workspace.run()


def test_an_id_may_share_its_name_with_a_column_of_ours(workspace):
    workspace.configure({"id": ["Model", "version"]})
    workspace.write(daily_sales().rename({"shop": "Model"}).with_columns(version=pl.lit("v1")))
    workspace.run()
    assert workspace.query("SELECT DISTINCT Model, version, model_1 FROM series_status ORDER BY 1").rows() == [
        ("a", "v1", "seasonal_naive"),
        ("b", "v1", "seasonal_naive"),
    ]


def test_one_series_needs_no_id(workspace):
    workspace.configure({"id": [], "past": "promo"})
    workspace.write(daily_sales(shops=["a"]))
    workspace.run()
    views = workspace.query("SHOW TABLES")["name"]
    assert {view for view in views if not workspace.value(f"SELECT count(*) FROM {view}")} == {
        "cleaned_periods",
        "screening_correlations",
        "live_accuracy",
    }


def test_the_newest_views_have_the_columns_and_types_of_the_present_settings(workspace):
    workspace.configure({"id": ["shop", "item"], "timezone": "Asia/Tokyo"}, frequency="12h", quantiles=[0.2])
    sales = daily_sales().with_columns(item=pl.lit("x"))
    workspace.write(pl.concat(sales.with_columns(pl.format("{} {}:00", "date", hour)) for hour in (0, 12)))
    workspace.run()
    workspace.configure(quantiles=[0.5])
    next_night(workspace, 11)
    latest, windows = workspace.query("FROM latest_forecast"), workspace.query("FROM windows")
    assert not {"item", "p20"} & {*latest.columns, *windows.columns}
    assert latest["timestamp"].min() == datetime(2024, 3, 11)
    assert windows["timestamp"].dtype == pl.Datetime("us")
    assert {"item", "p20", "p50"} <= set(workspace.query("FROM forecasts").columns)


def test_a_rerun_without_a_backtest_withdraws_that_dates_metrics(workspace):
    dates = []
    for day, windows in [(10, 1), (11, 1), (11, 0), (11, 2)]:
        workspace.configure(backtest_windows=windows)
        next_night(workspace, day)
        views = ("backtest_metrics", "backtest_forecasts")
        dates.append([workspace.value(f"SELECT count(DISTINCT as_of) FROM {view}") for view in views])
    assert dates == [[1, 1], [2, 2], [1, 1], [2, 2]]


def test_a_backfill_passes_over_dates_before_any_period_has_ended(workspace, caplog):
    workspace.write(daily_sales())
    with caplog.at_level("INFO", "nightcast"):
        results = api.backfill(workspace.path, "2023-12-31", "2024-01-01")
    assert [result.published for result in results] == [False, True]
    assert "2023-12-31 is passed over" in caplog.text
