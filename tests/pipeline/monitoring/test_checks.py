import shutil
from datetime import date

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from workspace import TINY_DEEPAR, daily_sales, sales_before

from nightcast import api
from nightcast.cli.main import main
from nightcast.pipeline.core.prediction import Prediction
from nightcast.pipeline.models.networks.deepar import DeepAR
from nightcast.pipeline.models.seasonal_naive import SeasonalNaive

SHOPS = [f"s{number}" for number in range(8)]
NEW = pl.col("date") >= date(2024, 3, 10)


def scaled(column, factor, where=NEW):
    return pl.when(where).then(pl.col(column) * factor).otherwise(pl.col(column))


def status(workspace):
    return CliRunner().invoke(main, ["status", str(workspace.path)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: table.with_columns(scaled("sales", 100)), "On 2024-03-10, .* 100% .* many times larger"),
        (lambda table: table.with_columns(scaled("sales", 0.01)), "On 2024-03-10, .* many times smaller"),
        (lambda table: table.with_columns(scaled("sales", 100, NEW & (pl.col("shop") < "s4"))), "50% .* larger"),
        (lambda table: table.filter(pl.col("date") < date(2024, 3, 8)), "ends with 2024-03-07, but .* 2024-03-09"),
        (lambda table: table.with_columns(pl.col("sales") * 100), "The history is 100 times what the run of"),
        (lambda table: table.with_columns(scaled("price", 100)), "price is many times larger"),
        (lambda table: table.filter(pl.col("shop") != "s0"), "Of the 8 series that the run of 2024-03-10 saw, 7"),
    ],
)
def test_bad_data_is_blocked_and_the_last_good_forecast_stays(workspace, damage, message):
    workspace.configure({"past": "price"}, screening={"keep": "price"})
    workspace.night(10, sales_before(10, SHOPS).with_columns(price=2 + pl.col("promo")))
    with pytest.raises(api.BlockedError, match=message):
        workspace.night(12, damage(sales_before(12, SHOPS).with_columns(price=2 + pl.col("promo"))))
    assert workspace.value("SELECT max(as_of) FROM forecasts") == date(2024, 3, 10)


SHORT_FALLS = {
    "zeros": lambda table: table.with_columns(scaled("sales", 0)),
    "lost shops": lambda table: table.filter(~NEW | (pl.col("shop") < "s3")),
}


@pytest.mark.parametrize("damage", SHORT_FALLS.values(), ids=SHORT_FALLS)
def test_a_fall_is_masked_at_first_and_blocks_once_it_has_lasted(workspace, damage):
    workspace.night(10, sales_before(10, SHOPS))
    assert workspace.night(12, damage(sales_before(12, SHOPS))).published
    assert "new_periods_are_whole" in workspace.failed_checks()
    assert workspace.value("SELECT min(p50) FROM latest_forecast") >= 100
    with pytest.raises(api.BlockedError, match="next to no sales"):
        workspace.night(17, damage(sales_before(17, SHOPS)))


def test_a_restated_old_day_is_masked_and_named_once(workspace):
    workspace.night(10)
    restated = scaled("sales", 20, pl.col("date") == date(2024, 3, 7))
    for _ in range(2):
        workspace.night(12, sales_before(12).with_columns(restated))
        assert workspace.failed_checks()["new_values_are_believable"].startswith("On 2024-03-07")
    workspace.night(13, sales_before(13).with_columns(restated))
    assert workspace.failed_checks() == {}
    assert workspace.value("SELECT max(p50) FROM latest_forecast") < 200


def test_a_run_is_compared_with_a_publication_of_the_same_day(workspace):
    workspace.night(10)
    with pytest.raises(api.BlockedError, match="The history is 100 times"):
        workspace.night(10, sales_before(10).with_columns(pl.col("sales") * 100))


@pytest.mark.parametrize(("severity", "outcome"), [("warn", "warned"), ("off", "off")])
def test_a_check_can_be_softened(workspace, severity, outcome):
    workspace.configure(checks={"units_are_unchanged": severity})
    workspace.night(10)
    assert workspace.night(11, sales_before(11).with_columns(pl.col("sales") * 100), dagster=True).published
    assert api.status(workspace.path).checks["units_are_unchanged"] == outcome


def test_a_plan_that_runs_out_warns_and_can_be_made_to_block(workspace):
    table = sales_before(13).with_columns(sales=pl.when(~NEW).then("sales"))
    workspace.configure({"known": "promo"})
    workspace.night(10, table)
    assert "promo runs out before the horizon ends" in workspace.failed_checks()["plans_cover_the_horizon"]
    workspace.configure({"known": "promo"}, checks={"plans_cover_the_horizon": "block"}, seed=1)
    with pytest.raises(api.BlockedError, match="promo runs out"):
        workspace.run()


def test_the_owner_is_told_and_can_publish_anyway(workspace, webhook):
    workspace.configure(webhook="$HOOK")
    workspace.night(10, dagster=True)
    assert (status(workspace).exit_code, webhook) == (0, [])
    with pytest.raises(api.BlockedError, match="nightcast publish"):
        workspace.night(11, sales_before(11).with_columns(scaled("sales", 100)), dagster=True)
    assert ["many times larger" in message["text"] for message in webhook] == [True]
    assert (status(workspace).exit_code, status(workspace).output.count("Has the unit changed?")) == (1, 1)

    assert api.publish(workspace.path) == api.RunResult(date(2024, 3, 11), published=True)
    assert workspace.value("SELECT max(p50) FROM latest_forecast") < 200
    checks = api.status(workspace.path).checks
    assert (checks["units_are_unchanged"], checks["new_values_are_believable"]) == ("overridden", "warned")
    with pytest.raises(api.NightcastError, match="No blocked candidate"):
        api.publish(workspace.path)
    assert not any(b"secret" in content for content in workspace.store_content().values())


def test_a_missing_column_is_reported_until_a_run_succeeds(workspace, webhook):
    workspace.configure(webhook="$HOOK")
    workspace.night(10)
    with pytest.raises(api.NightcastError):
        workspace.night(11, sales_before(11).rename({"sales": "<!channel>"}), dagster=True)
    assert "no column 'sales'" in webhook[0]["reason"]
    assert "<" not in webhook[0]["text"]
    assert "no column 'sales'" in api.status(workspace.path).attention[0]
    workspace.night(11, dagster=True)
    assert api.status(workspace.path).attention == []
    workspace.set_clock("2024-03-12 09:00")
    assert api.status(workspace.path).attention == ["No run has reached its checks since 2024-03-11 02:00."]


def test_a_run_history_that_cannot_be_opened_raises_the_alarm(workspace, webhook):
    workspace.configure(webhook="$HOOK")
    workspace.write("storage: {sqlite: {base_dir: {env: NOT_SET}}}", "nightcast-store-dagster/dagster.yaml")
    with pytest.raises(api.NightcastError, match="Cannot open the run history"):
        workspace.night(10, dagster=True)
    assert len(webhook) == 1


def test_a_removal_that_the_owner_allowed_is_not_blocked(workspace):
    workspace.night(10)
    workspace.set_clock("2024-03-11 02:00")
    workspace.write(sales_before(11).filter(shop="a"))
    assert api.run(workspace.path, allow_removal=True).published


def test_a_used_covariate_with_no_future_values_blocks_unless_it_has_a_fill(workspace):
    workspace.configure({"known": "promo"})
    with pytest.raises(api.BlockedError, match="use promo, but no series has a value of it after 2024-03-09"):
        workspace.night(10)
    workspace.configure({"known": "promo", "fill": {"promo": 0}})
    assert workspace.run().published


@pytest.mark.parametrize(("level", "message"), [(1e4, "over 5 times the highest"), (1, "under 5% of the lowest")])
def test_an_implausible_candidate_is_blocked(workspace, monkeypatch, level, message):
    monkeypatch.setattr(SeasonalNaive, "predict", lambda *_: Prediction.normal(np.full((2, 7), level), np.ones((2, 7))))
    with pytest.raises(api.BlockedError, match=message):
        workspace.night(10)


def test_a_backfill_goes_on_past_a_blocked_date_and_earlier_dates_do_not_see_the_fault(workspace):
    workspace.set_clock("2024-03-20 02:00")
    workspace.write(sales_before(20).with_columns(scaled("sales", 100)))
    with pytest.raises(api.BlockedError, match=r"(?s)2024-03-11 was not published.*2024-03-12 was not published"):
        api.backfill(workspace.path, "2024-03-10", "2024-03-12")
    assert workspace.value("SELECT DISTINCT as_of FROM forecasts") == date(2024, 3, 10)
    assert api.status(workspace.path).attention == ["No live run has reached its checks yet."]
    shutil.rmtree(workspace.store.date_folder(date(2024, 3, 11)) / "run")  # as later dates would
    assert api.publish(workspace.path, "2024-03-11").published


@pytest.mark.parametrize("now", ["2024-03-11 09:00", "2024-03-12 01:00"], ids=["that day", "the next day"])
@pytest.mark.parametrize(
    "settings", [{}, {"quantiles": [0.5]}, {"source": {"past": "promo"}}], ids=["upgrade", "quantiles", "source"]
)
def test_publishing_anyway_makes_again_what_is_gone_or_out_of_date(workspace, settings, now):
    workspace.night(10)
    with pytest.raises(api.BlockedError):
        workspace.night(11, sales_before(11).with_columns(scaled("sales", 100)))
    workspace.set_clock(now)
    workspace.configure(**settings)
    if not settings:  # A new release cannot use the cache of the last.
        shutil.rmtree(workspace.store.cache)
    assert api.publish(workspace.path) == api.RunResult(date(2024, 3, 11), published=True)
    assert workspace.query("SELECT DISTINCT day(as_of), kind FROM latest_forecast").rows() == [(11, "live")]
    assert api.status(workspace.path).checks["units_are_unchanged"] == "overridden"


def test_a_block_outlasts_new_settings_and_ends_once_it_is_overridden(workspace):
    workspace.night(10)
    workspace.configure(quantiles=[0.5], horizon_from="run_date")
    with pytest.raises(api.BlockedError, match="On 2024-03-10"):
        workspace.night(13, sales_before(13).with_columns(scaled("sales", 100)))
    api.publish(workspace.path)
    assert workspace.night(14, sales_before(14).with_columns(scaled("sales", 100))).published


def test_intermittent_demand_and_one_small_sale_on_a_closed_day_are_ordinary(workspace):
    table, day = sales_before(11, SHOPS), pl.col("date")
    table = table.with_columns(scaled("sales", 0, day.dt.weekday() == 7))
    workspace.night(11, table.with_columns(sales=pl.when(NEW, pl.col("shop") == "s0").then(3).otherwise("sales")))
    assert workspace.failed_checks() == {}
    workspace.configure(horizon=40, store="sparse")
    workspace.night(11, table.with_columns(sales=np.random.default_rng(0).poisson(0.1, len(table))))
    assert workspace.failed_checks() == {}


def test_a_half_loaded_last_period_warns_and_is_masked(workspace):
    workspace.night(10, sales_before(10, SHOPS))
    assert workspace.night(11, sales_before(11, SHOPS).filter(~NEW | (pl.col("shop") < "s4"))).published
    assert list(workspace.failed_checks()) == ["new_periods_are_whole"]
    assert workspace.value("SELECT min(p50) FROM latest_forecast") >= 100


def test_a_source_that_used_to_advance_and_has_stopped_warns(workspace):
    for day in (10, 11, 12):
        workspace.night(day)
    workspace.night(13, sales_before(12))
    assert workspace.failed_checks() == {}
    workspace.night(15, sales_before(12))
    assert workspace.failed_checks() == {
        "sources_advance": "sales.csv last advanced on 2024-03-12, and still ends with 2024-03-11."
    }


def test_a_candidate_worse_than_seasonal_naive_warns(workspace):
    workspace.configure(models=["random_walk"])
    workspace.night(10, sales_before(10).with_columns(sales=pl.col("sales") * pl.col("date").dt.weekday()))
    assert list(workspace.failed_checks()) == ["beats_seasonal_naive"]


def test_a_first_christmas_is_published_and_closed_sundays_are_ordinary(workspace):
    day, big = pl.col("date").dt.strftime("%m-%d"), pl.col("shop") == "s0"
    table = daily_sales("2023-12-31", 80, SHOPS).filter((pl.col("date").dt.weekday() < 7) | big)
    table = table.filter(~day.is_in(["12-25", "12-26"]) | big).with_columns(
        scaled("sales", 3, day.is_between(pl.lit("12-18"), pl.lit("12-23")))
    )
    table = table.with_columns(scaled("sales", 0.01, day == "12-25"))
    for night in (18, 21, 24, 26, 27, 28):
        workspace.set_clock(f"2023-12-{night} 02:00")
        workspace.write(table.filter(pl.col("date") < date(2023, 12, night)))
        assert workspace.stages().published
        assert night > 18 or workspace.failed_checks() == {}


@pytest.mark.parametrize("failing", ["the backtest", "continuing", "the forecast", "time"])
def test_a_model_that_fails_at_any_point_is_left_out_and_named(workspace, monkeypatch, failing):
    fit, predict = DeepAR.fit, DeepAR.predict
    if failing == "continuing":
        monkeypatch.setattr(
            DeepAR, "fit", lambda self, history, parent, *rest: 1 / 0 if parent else fit(self, history, parent, *rest)
        )
    elif failing != "time":
        fails = lambda history: (history.target.shape[1] == 78) == (failing == "the forecast")  # noqa: E731
        monkeypatch.setattr(DeepAR, "predict", lambda self, h, *rest: 1 / 0 if fails(h) else predict(self, h, *rest))
    slow = {"models": {"deepar": {"steps": 10**6}, "seasonal_naive": {}}, "time_limit": "1s"}
    workspace.configure(**slow if failing == "time" else {"models": TINY_DEEPAR | {"seasonal_naive": {}}})
    assert workspace.night(10).published
    assert workspace.value("SELECT DISTINCT model FROM series_status") == "seasonal_naive"
    assert workspace.failed_checks()["models_ran"].startswith("The forecast is made without deepar")
