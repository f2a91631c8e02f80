"""What a run may see: its moment, snapshot and cutoff."""

from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from workspace import SALES, TINY_DEEPAR, daily_sales

from nightcast.api import NightcastError
from nightcast.pipeline.evaluation.splits import Window, plan_windows
from nightcast.pipeline.stages.ensemble.stage import Ensemble
from nightcast.pipeline.stages.panel.output import Panel
from nightcast.pipeline.stages.plan import Plan
from nightcast.pipeline.stages.screening.stage import Screening
from nightcast.pipeline.stages.training.stage import Training

PLAN = {"path": "plan.csv", "id": ["shop"], "time": "date", "known": ["promo"]}


def with_last_sale(value):
    sales = daily_sales(shops=["a"])
    return sales.with_columns(sales["sales"].scatter(len(sales) - 1, value))


def monthly(dates):
    return pl.DataFrame({"shop": "a", "date": dates, "sales": [float(i % 12 + i) for i in range(len(dates))]})


def test_a_run_for_today_sees_a_file_that_arrived_an_hour_before(workspace):
    workspace.set_clock("2024-03-10 00:30")
    workspace.write(daily_sales(last="2024-03-08"))
    workspace.ingest()
    workspace.write(daily_sales(days=71))
    workspace.set_clock("2024-03-10 02:00")
    workspace.stages()
    plan = workspace.outputs()[Plan]
    assert (plan.kind, plan.snapshot, plan.point.moment) == ("live", 2, datetime(2024, 3, 10, 2, tzinfo=UTC))
    assert workspace.value("SELECT max(cutoff) FROM latest_forecast") == datetime(2024, 3, 9)


def test_a_typo_fixed_the_same_day_gives_a_new_version_and_keeps_the_old(workspace):
    workspace.write(with_last_sale(299))
    workspace.stages()
    workspace.set_clock("2024-03-10 09:00")
    workspace.write(with_last_sale(99))
    workspace.stages()
    last_step = "SELECT version, p50 FROM {} WHERE timestamp = '2024-03-16' ORDER BY version"
    assert workspace.query(last_step.format("forecasts")).rows() == [(2, 99)]
    assert workspace.query(last_step.format("forecast_versions")).rows() == [(1, 299), (2, 99)]


def test_a_past_date_takes_the_moment_and_snapshot_of_its_last_live_run(workspace):
    for moment, value in [("2024-03-10 02:00", 1), ("2024-03-10 15:00", 2)]:
        workspace.set_clock(moment)
        workspace.write(with_last_sale(value))
        workspace.panel()
    workspace.set_clock("2024-03-12 02:00")
    workspace.write(with_last_sale(3))
    assert workspace.chunk("2024-03-10").target[0, -1] == 2
    plan = workspace.outputs("2024-03-10")[Plan]
    assert (plan.kind, plan.point.moment.hour, plan.point.reconstructed) == ("backfill", 15, False)


def test_a_past_date_without_a_live_run_takes_its_scheduled_time_in_the_projects_zone(workspace):
    workspace.configure(timezone="Asia/Tokyo", schedule="05:00")
    for moment, value in [("2024-03-10 04:59", 1), ("2024-03-10 05:01", 2)]:
        workspace.set_clock(moment)
        workspace.write(with_last_sale(value))
        workspace.ingest()
    workspace.set_clock("2024-03-11 00:00")
    assert workspace.chunk("2024-03-10").target[0, -1] == 1
    assert workspace.outputs("2024-03-10")[Plan].point.moment == datetime(2024, 3, 9, 20, tzinfo=UTC)


def test_a_date_before_the_store_uses_the_newest_snapshot_and_is_marked_reconstructed(workspace):
    workspace.write(daily_sales(last="1994-06-30"))
    workspace.run("1994-06-15")
    shown = "SELECT DISTINCT as_of, cutoff::DATE, kind, reconstructed FROM forecasts"
    assert workspace.query(shown).rows() == [(date(1994, 6, 15), date(1994, 6, 14), "backfill", True)]


@pytest.mark.parametrize(
    ("as_of", "message"), [("2024-03-11", "in the future"), ("2020-01-01", "starts with 2023-12-31")]
)
def test_a_date_outside_the_data_is_refused(workspace, as_of, message):
    workspace.write(daily_sales())
    with pytest.raises(NightcastError, match=message):
        workspace.run(as_of)


@pytest.mark.parametrize(("settles_after", "cutoff"), [("0", "2024-03-09"), ("2h", "2024-03-09"), ("3h", "2024-03-08")])
def test_the_cutoff_is_the_last_period_that_has_ended_and_settled(workspace, settles_after, cutoff):
    workspace.configure(settles_after=settles_after)
    workspace.write(daily_sales(last="2024-03-12"))
    assert workspace.cutoff() == cutoff


def test_a_file_that_ended_long_ago_is_forecast_from_its_last_target_and_the_run_says_so(workspace):
    sales = daily_sales(last="2015-07-31")
    workspace.write(sales.with_columns(sales=pl.when(pl.col("date") < date(2015, 7, 30)).then("sales")))
    assert "The data ends with 2015-07-29, so the forecast starts with 2015-07-30." in workspace.panel().notes


def test_all_series_share_the_cutoff(workspace):
    workspace.write(pl.concat([daily_sales(shops=["a"]), daily_sales(last="2024-02-20", shops=["b"])]))
    workspace.stages()
    starts = workspace.query("SELECT shop, min(timestamp)::DATE FROM latest_forecast GROUP BY shop ORDER BY shop")
    assert starts.rows() == [("a", date(2024, 3, 10)), ("b", date(2024, 3, 10))]


def test_a_model_is_handed_the_past_to_the_cutoff_and_known_covariates_through_the_horizon(workspace):
    table = daily_sales(last="2024-04-30", days=100, shops=["a"]).with_columns(day=pl.col("date").dt.ordinal_day())
    workspace.write(
        table.with_columns(sales="day", promo="day", visits="day", size=pl.when(pl.col("day") > 115).then(7))
    )
    workspace.configure({"known": "promo", "past": "visits", "static": "size"})
    chunk = workspace.chunk()
    history, cutoff = chunk.history(), date(2024, 3, 9).timetuple().tm_yday
    assert history.target.max() == history.past.max() == history.known.max() == cutoff
    assert chunk.future().known.ravel().tolist() == list(range(cutoff + 1, cutoff + 8))
    assert history.static.tolist() == [[7]]
    assert chunk.history(back=10).target.max() == chunk.history(back=10).past.max() == cutoff - 10


@pytest.mark.parametrize(
    ("frequency", "dates", "start_cutoff", "end_cutoff"),
    [
        ("h", ["2024-03-10 01:00", "2024-03-10 02:00"], "2024-03-10 01:00:00", "2024-03-10 02:00:00"),
        ("W", ["2024-03-02", "2024-03-09"], "2024-03-02", "2024-03-09"),
    ],
)
def test_a_timestamp_labels_the_start_of_its_period_unless_the_source_says_end(
    workspace, frequency, dates, start_cutoff, end_cutoff
):
    workspace.write(pl.DataFrame({"shop": "a", "date": dates, "sales": 1}))
    workspace.configure(frequency=frequency)
    assert workspace.cutoff() == start_cutoff
    workspace.configure({"time_label": "end"}, frequency=frequency, store="another")
    assert workspace.cutoff() == end_cutoff


def test_the_row_for_march_is_held_back_until_april_and_the_run_says_so(workspace):
    workspace.configure(frequency="MS")
    workspace.write(monthly(["2024-01-05", "2024-02-20", "2024-03-05"]))
    assert "Rows after 2024-02-05 are held back" in workspace.panel().notes[0]
    workspace.set_clock("2024-04-01 02:00")
    assert workspace.cutoff("2024-04-01") == "2024-03-05"


def test_months_dated_at_their_start_or_end_give_the_same_values_labelled_as_they_came(workspace):
    starts, forecasts = pl.date_range(date(2021, 1, 1), date(2023, 12, 1), "1mo", eager=True), []
    workspace.configure(frequency="MS", horizon=2)
    for dates in (starts, starts.dt.month_end()):
        workspace.write(monthly(dates))
        workspace.stages()
        forecasts.append(workspace.query("SELECT timestamp::DATE AS day, p10, p50 FROM latest_forecast ORDER BY 1"))
    assert forecasts[0].drop("day").equals(forecasts[1].drop("day"))
    assert forecasts[0]["day"].to_list() == [date(2024, 1, 1), date(2024, 2, 1)]
    assert forecasts[1]["day"].to_list() == [date(2024, 1, 31), date(2024, 2, 29)]


def test_with_known_at_the_latest_version_known_at_the_moment_wins_and_never_lifts_the_cutoff(workspace):
    workspace.configure({"known_at": "seen"})
    workspace.write(
        "shop,date,sales,seen\na,2024-03-01,1,2024-03-02 01:00\na,2024-03-01,2,2024-03-04 01:00\n"
        "a,2024-03-02,5,2024-03-03 09:00\na,2024-03-20,9,2024-03-01 00:00\n"
    )
    assert workspace.chunk("2024-03-03").target.tolist() == [[1]]
    assert workspace.chunk("2024-03-04").target.tolist() == [[2, 5]]


def test_a_backtest_window_reads_known_covariates_as_known_at_says_they_stood(workspace):
    workspace.configure(sources=[SALES, PLAN | {"known_at": "issued"}], backtest_windows=1)
    workspace.write(daily_sales())
    days = daily_sales(last="2024-03-16", days=77).select("shop", "date")
    early = days.with_columns(promo=1, issued=pl.col("date").dt.offset_by("-10d"))
    workspace.write(
        pl.concat([early, days.with_columns(promo=2, issued=pl.col("date").dt.offset_by("1d"))]), "plan.csv"
    )
    chunk = workspace.chunk()
    assert (chunk.future(back=7).known == 1).all()
    assert (chunk.history().known == 2).all()


def test_a_backtest_window_reads_known_covariates_as_the_store_held_them(workspace):
    workspace.configure(sources=[SALES, PLAN], backtest_windows=1)
    workspace.write(daily_sales())
    for moment, promo in [("2024-03-03 01:00", 1), ("2024-03-10 02:00", 2)]:
        workspace.set_clock(moment)
        workspace.write(daily_sales(last="2024-03-16", days=77).with_columns(promo=promo), "plan.csv")
        workspace.ingest()
    chunk = workspace.chunk()
    assert (chunk.future(back=7).known == 1).all()
    assert (chunk.future().known == 2).all()


def test_nothing_after_the_cutoff_changes_a_forecast(workspace):
    later, forecasts = pl.when(pl.col("date") >= date(2024, 3, 1)).then(1000).otherwise(1), []
    for number, factor in enumerate([pl.lit(1), later]):
        workspace.configure({"known": "promo", "past": "visits"}, models=TINY_DEEPAR, store=f"store{number}")
        workspace.write(daily_sales().with_columns(sales=pl.col("sales") * factor, visits=pl.col("sales") % 7 * factor))
        workspace.run("2024-03-01")
        forecasts.append(
            [workspace.query(f"FROM {view} ORDER BY ALL") for view in ("forecasts", "screening_regressions")]
        )
    assert all(first.equals(second) for first, second in zip(*forecasts, strict=True))


def test_nothing_in_the_backtest_windows_changes_screening_or_the_backtest_models(workspace):
    workspace.configure(
        {"known": ["promo", "kind"]}, models=TINY_DEEPAR, backtest_windows=2, screening={"keep": "kind"}
    )
    held_out, results = pl.col("date") > date(2024, 2, 24), []
    sales = daily_sales().with_columns(kind=pl.when(pl.col("sales") % 2 == 0).then(pl.lit("x")).otherwise(pl.lit("y")))
    changed = {"sales": pl.col("sales") * 1000, "promo": pl.lit(5), "kind": pl.lit("a new kind")}
    for table in (
        sales,
        sales.with_columns(pl.when(held_out).then(v).otherwise(k).alias(k) for k, v in changed.items()),
    ):
        workspace.write(table)
        outputs = workspace.through(Training)
        decisions, folder = outputs[Screening].decisions, outputs[Training].weights("deepar").folder
        results.append((decisions, *((folder / name).read_bytes() for name in ("shape.json", "weights.safetensors"))))
    assert outputs[Panel].held_out == 14
    assert results[0] == results[1]


def test_the_published_model_is_the_backtest_model_continued_to_the_cutoff(workspace):
    workspace.configure(models=TINY_DEEPAR)
    workspace.write(daily_sales())
    workspace.stages()
    tested, continued = (workspace.outputs()[kind].weights("deepar") for kind in (Training, Ensemble))
    assert continued.parent == tested.key
    assert len({(output.folder / "weights.safetensors").read_bytes() for output in (tested, continued)}) == 2


@pytest.mark.parametrize(
    ("length", "windows"),
    [
        (400, [(30, 10), (20, 10), (10, 10)]),
        (80, [(20, 10), (15, 10), (10, 10)]),
        (60, [(15, 10), (10, 10)]),
        (24, [(6, 6)]),
        (7, []),
    ],
    ids=["apart", "overlapping", "fewer", "shorter", "none"],
)
def test_backtest_windows_give_way_to_leave_enough_history(length, windows):
    assert plan_windows(length, 10, rows=1, wanted=3) == tuple(
        Window(back=back, steps=steps) for back, steps in windows
    )


def test_with_no_backtest_window_the_run_says_so_and_still_publishes(workspace):
    workspace.configure(models=None)
    workspace.write(daily_sales(days=3))
    assert workspace.stages().published
    assert "There is no backtest, so the models count equally." in workspace.outputs()[Panel].notes
    assert np.isfinite(workspace.query("SELECT p10, p90 FROM latest_forecast").to_numpy()).sum() == 28


def test_a_horizon_from_the_runs_date_is_whole_though_the_data_is_late_and_backtests_leave_the_same_gap(workspace):
    workspace.configure(horizon=2, horizon_from="run_date")
    workspace.write(daily_sales(last="2024-03-07"))
    workspace.stages()
    assert workspace.query("SELECT DISTINCT day(cutoff), day(timestamp) FROM forecasts ORDER BY 2").rows() == [
        (7, 11),
        (7, 12),
    ]
    leads = "SELECT DISTINCT date_diff('day', cutoff, timestamp) FROM backtest_forecasts ORDER BY 1"
    assert workspace.query(leads).to_series().to_list() == [4, 5]
    assert workspace.value("SELECT max(points) FROM backtest_metrics WHERE scope = 'series'") == 2


def test_all_of_tomorrow_is_23_hours_when_the_clocks_go_forward(workspace):
    workspace.set_clock("2024-03-30 10:00")
    workspace.configure(
        frequency="h",
        horizon=24,
        horizon_from="run_date",
        timezone="Europe/Berlin",
        source={"timezone": "Europe/Berlin"},
    )
    hours = pl.datetime_range(date(2024, 3, 20), date(2024, 3, 30), "1h", eager=True)
    workspace.write(pl.DataFrame({"shop": "a", "date": hours, "sales": hours.dt.hour()}))
    workspace.run("2024-03-30")
    local = workspace.query("SELECT day(timestamp), hour(timestamp) FROM forecasts ORDER BY timestamp")
    assert local.rows() == [(31, hour) for hour in range(24) if hour != 2]
