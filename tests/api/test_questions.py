from datetime import date

import numpy as np
import polars as pl
import pytest
from workspace import TINY_DEEPAR, Workspace, daily_sales

from nightcast import api
from nightcast.pipeline.core.calendar import Calendar
from nightcast.pipeline.core.date_limits import between

LIFT, LAST = 20, date(2024, 3, 9)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """The promotion matters most, then the price, then the weather; the noise does not."""
    with pytest.MonkeyPatch.context() as patch:
        workspace, random = Workspace(tmp_path_factory.mktemp("planted"), patch), np.random.default_rng(1)
        table = daily_sales("2024-03-16", 200, [*"abcdef"])
        price, weather, noise, error = random.normal(0, 1, (4, len(table)))
        sales = 100 + LIFT * table["promo"] - 5 * price + 2 * weather + error
        table = table.with_columns(
            sales=pl.when(pl.col("date") <= LAST).then(sales), price=10 + price, weather=weather, noise=noise
        )
        workspace.write(table.with_columns(region=pl.col("shop") < "c"))
        roles = {"known": ["weather", "noise", "price", "promo"], "static": "region", "categorical": "region"}
        workspace.configure(
            roles, models={"ridge": {"windows": 3000}, "lightgbm": {"rows": 8000, "trees": 40}}, backtest_windows=3
        )
        workspace.stages()
        yield workspace


def test_explanations_rank_the_covariates_and_size_their_effects(planted):
    ranking = api.explain(planted.path)
    assert ranking["covariate"].to_list() == ["promo", "price", "weather", "region"]
    assert ranking["improvement"][3] == pytest.approx(0, abs=0.05)
    effects = planted.query(
        "SELECT shop, timestamp::DATE AS date, effect FROM covariate_effects WHERE covariate = 'price'"
    )
    effects = effects.join(pl.read_csv(planted.folder / "sales.csv", try_parse_dates=True), on=["shop", "date"])
    assert len(effects) == 6 * 7
    assert np.polyfit(effects["price"], effects["effect"], 1)[0] == pytest.approx(-5, rel=0.15)


def test_a_what_if_recovers_the_planted_lift_and_publishes_nothing(planted):
    before = planted.store_content()
    on, off = (api.what_if(planted.path, set={"promo": value}).table["mean"] for value in (True, 0))
    assert (on - off).mean() == pytest.approx(LIFT, rel=0.1)
    assert planted.store_content() == before


def test_flags_and_a_file_choose_the_same_series_and_dates(planted):
    flags = api.what_if(
        planted.path, set={"price": 9.5}, where={"region": "true"}, start="2024-03-12", end="2024-03-13"
    )
    planted.write("Shop;Date;price\n" + "".join(f"{s};{d}.03.2024;9,5\n" for s in "ab" for d in (12, 13)), "change.csv")
    assert api.what_if(planted.path, planted.folder / "change.csv").table.equals(flags.table)
    assert flags.table["shop"].unique().sort().to_list() == ["a", "b"]
    assert flags.table.filter(pl.col("change").abs() > 1e-3)["timestamp"].dt.day().unique().sort().to_list() == [12, 13]
    assert flags.notes == ()


def test_a_frame_is_read_as_a_file_is_and_where_narrows_it(planted):
    frame = pl.DataFrame({"shop": ["a", "f"], "date": date(2024, 3, 12), "price": 9.5})
    table = api.what_if(planted.path, frame, where={"region": pl.Series(["true"])}).table
    assert table.filter(pl.col("change").abs() > 1e-3).select("shop", pl.col("timestamp").dt.day()).rows() == [
        ("a", 12)
    ]


@pytest.mark.parametrize(
    ("calendar", "limit", "label"),
    [
        (Calendar(unit="second", step=3600, zone="America/New_York"), "2024-03-10T09:00Z", "2024-03-10 05:00:00-04:00"),
        (Calendar(unit="month", step=1, label_day=31), "2024-04-01", "2024-04-30"),
        (Calendar(unit="second", step=7 * 86400), "2024-04-06", "2024-04-04"),
    ],
)
def test_a_limit_names_the_period_that_it_falls_in(calendar, limit, label):
    periods = calendar.periods(np.array(["2024-03-10"], "M8[s]")) + np.arange(24)
    chosen = periods[between(calendar, periods, limit, limit)]
    assert [calendar.name(period) for period in chosen] == [label]


@pytest.mark.parametrize(
    ("change", "note"),
    [({"set": {"noise": 1}}, "No model uses noise"), ({"scale": {"price": 3}}, "far outside the range")],
)
def test_a_change_that_cannot_be_answered_well_says_so(planted, change, note):
    assert note in api.what_if(planted.path, **change).notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"set": {"prize": 1}}, "Did you mean 'price'"),
        ({"set": {"price": "low"}}, "takes a number"),
        ({"where": {"shop": ["a", "z"]}}, "has shop 'z'"),
        ({"where": {"shop": "f", "region": "true"}}, "No series with a forecast"),
        ({"where": {"shop": []}}, "No series with a forecast"),
        ({"where": {"price": 1}}, "neither an id nor a static column"),
        ({"start": "2025-01-01"}, "from 2024-03-10 to 2024-03-16"),
    ],
)
def test_a_mistake_in_a_question_is_named(planted, change, message):
    with pytest.raises(api.NightcastError, match=message):
        api.what_if(planted.path, **change)


def test_a_plot_shows_the_published_forecast_of_the_chosen_series(planted):
    figure = api.plot(planted.path, {"shop": "c"})
    assert figure.layout.title.text == "shop c"
    with pytest.raises(api.NightcastError, match="Did you mean 'sales'"):
        api.plot(planted.path, variable="sale")
    assert (
        list(figure.data[-1].y)
        == planted.query("FROM latest_forecast WHERE shop = 'c' ORDER BY timestamp")["p50"].to_list()
    )


def test_no_change_is_exactly_the_baseline_and_each_version_is_explained_anew(workspace):
    workspace.configure({"known": "promo"}, models=TINY_DEEPAR, explain=True)
    table = daily_sales("2024-03-16", 77).with_columns(pl.when(pl.col("date") <= LAST).then("sales"))
    for version in (1, 2):
        workspace.write(table.with_columns(pl.col("sales") + version))
        workspace.run()
        assert workspace.value("SELECT count(*) FROM covariate_effects") == 14
    same = api.what_if(workspace.path, scale={"promo": 1}).table
    assert (same["change"] == 0).all()
    assert same["p90"].to_list() == workspace.query("FROM latest_forecast ORDER BY shop, timestamp")["p90"].to_list()
