"""Comparisons, checked against backfills that are scored one row at a time."""

from datetime import date, timedelta
from statistics import mean

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from click.testing import CliRunner
from scipy import stats
from workspace import SALES, daily_sales

from nightcast import api
from nightcast.cli.main import main
from nightcast.pipeline.outputs.comparison.file_columns import quantile_level
from nightcast.pipeline.outputs.comparison.replay import replay
from nightcast.pipeline.outputs.comparison.uncertainty import ratio_interval, with_blocks
from nightcast.pipeline.stages.warm_start import WarmStart

DAY = date(2024, 2, 20)
WEEK = pl.col("date").is_between(DAY, DAY + timedelta(6))


def variant(workspace, **settings):
    """Write a second project file, and leave the first as it was."""
    original = workspace.path.read_text()
    workspace.configure(**settings)
    other = workspace.path.rename(workspace.folder / "other.yaml")
    workspace.path.write_text(original)
    return other


def plan(sales):
    """A week of forecasts that are each 10 too high."""
    return sales.filter(WEEK).select("shop", "date", forecast=pl.col("sales") + 10)


def compare_file(workspace, name, **options):
    return api.compare(workspace.path, workspace.folder / name, DAY, DAY, **options)


def reference(forecasts, sales):
    actuals = {(row["shop"], row["date"]): row["sales"] for row in sales.iter_rows(named=True)}
    losses, misses, excesses, sizes, insides = {}, [], [], [], []
    for row in forecasts.iter_rows(named=True):
        if (y := actuals.get((row["shop"], row["timestamp"].date()))) is None:
            continue
        history = sales.filter(shop=row["shop"])["sales"].to_list()
        scale = mean(abs(now - before) for now, before in zip(history[7:], history, strict=False))
        errors = {level / 100: y - row[f"p{level}"] for level in range(10, 100, 10)}
        loss = mean(2 * max(level * error, (level - 1) * error) for level, error in errors.items())
        losses.setdefault(row["as_of"], []).append(loss / scale)
        misses.append(abs(y - row["p50"]))
        excesses.append(row["mean"] - y)
        sizes.append(abs(y))
        insides.append(row["p10"] <= y <= row["p90"])
    figures = {"wape": sum(misses) / sum(sizes), "bias": sum(excesses) / sum(sizes), "coverage": mean(insides)}
    return figures | {"loss": mean(loss for day in losses.values() for loss in day)}, losses


def test_two_projects_get_the_figures_of_their_backfills(workspace):
    workspace.write(sales := daily_sales())
    other = variant(workspace, models=["random_walk"])
    found = api.compare(workspace.path, other, "2024-02-13", "2024-03-05", 7, by=["series", "step"])
    assert sorted(path.name for path in workspace.folder.iterdir()) == ["nightcast.yaml", "other.yaml", "sales.csv"]
    assert (found.overall["rows"], found.left_out["have no actual"]) == (52, 4)

    dates, losses = [date(2024, 2, 13) + timedelta(7 * week) for week in range(4)], []
    for prefix, model in (("", "seasonal_naive"), ("other_", "random_walk")):
        workspace.configure(models=[model], store=model, quantiles=[level / 10 for level in range(1, 10)])
        for day in dates:
            workspace.stages(str(day))
        forecasts = workspace.query("FROM forecasts")
        expected, by_date = reference(forecasts, sales)
        losses.append(by_date)
        shop, _ = reference(forecasts.filter(shop="b"), sales)
        step, _ = reference(forecasts.filter(pl.col("timestamp").dt.date() == pl.col("as_of")), sales)
        for name, value in expected.items():
            assert found.overall[prefix + name] == pytest.approx(value, rel=1e-5)
            assert found.breakdowns["series"].filter(shop="b")[prefix + name][0] == pytest.approx(shop[name], rel=1e-5)
            assert found.breakdowns["step"].filter(step=1)[prefix + name][0] == pytest.approx(step[name], rel=1e-5)

    def log_ratio(without=None):
        own, theirs = (sum(sum(side[day]) for day in dates if day != without) for side in losses)
        return np.log(own / theirs)

    pseudo_values = [4 * log_ratio() - 3 * log_ratio(day) for day in dates]
    ends = np.expm1(stats.t.interval(0.95, 3, log_ratio(), stats.sem(pseudo_values)))
    assert [found.overall["low"], found.overall["high"]] == pytest.approx(ends, rel=1e-4)


def test_both_sides_see_the_past_as_the_store_held_it_and_the_store_stays_as_it_was(workspace):
    sales = daily_sales()
    workspace.configure({"path": "."})
    workspace.night(1, sales.filter(pl.col("date") < date(2024, 3, 1)))
    live = workspace.query("FROM forecasts ORDER BY shop, timestamp")["p50"].to_list()
    workspace.set_clock("2024-03-10 02:00")
    workspace.write(sales.with_columns(pl.col("sales") + 7))
    before = workspace.store_content()
    other = variant(workspace, source={"path": "."}, name="renamed")
    found = api.compare(workspace.path, other, "2024-03-01", "2024-03-01")
    assert found.rows["p50"].to_list() == found.rows["other_p50"].to_list() == live
    assert found.rows["actual"][0] == sales.filter(shop="a", date=date(2024, 3, 1))["sales"][0] + 7
    assert (found.notes, found.verdict) == ((), "The two have the same loss.")
    assert workspace.store_content() == before


def test_a_blocked_date_is_named_and_the_others_are_scored(workspace):
    sales = daily_sales()
    workspace.write(sales.with_columns(pl.col("sales") * pl.when(date=date(2024, 2, 26)).then(100).otherwise(1)))
    workspace.write(sales.select("shop", "date", forecast="sales"), "plan.csv")
    found = api.compare(workspace.path, workspace.folder / "plan.csv", DAY, "2024-02-27", 7)
    assert "no forecast for 2024-02-27. The check `units_are_unchanged` blocked it" in found.notes[0]
    assert set(found.rows["as_of"]) == {DAY}
    assert found.left_out["have no actual"] == 2


def test_a_replayed_date_starts_warm_from_the_one_before(workspace):
    workspace.write(daily_sales())
    workspace.ingest()
    replay("test", workspace.stage_run(), [DAY, DAY + timedelta(1)])
    assert workspace.outputs("2024-02-21")[WarmStart].parent.as_of == DAY


def german_csv(workspace, table):
    rows = [f"{shop};{day:%d.%m.%Y};{value},0" for shop, day, value in table.rows()]
    workspace.write("\r\n".join(["Shop;Datum;Schätzung", *rows, "Total;;1,0"]).encode("cp1252"), "plan.csv")
    return "plan.csv"


def wide_workbook(workspace, table):
    wide = table.pivot("date", index="shop").with_columns(Total=1)
    with xlsxwriter.Workbook(workspace.folder / "plan.xlsx") as book:
        book.add_worksheet("Read me").write_column(0, 0, ["Our plan", "Made by hand"])
        sheet = book.add_worksheet("Plan")
        sheet.write(0, 0, "Plan for February")
        for number, row in enumerate([wide.columns, *wide.rows()], 2):
            sheet.write_row(number, 0, row)
    return "plan.xlsx"


def cross_validation(workspace, table):
    table = table.select(unique_id="shop", ds="date", cutoff=DAY - timedelta(1), y=0, AutoETS="forecast")
    earlier = table.with_columns(cutoff=DAY - timedelta(2), AutoETS=pl.col("AutoETS") * 2)
    workspace.write(pl.concat([table, earlier]).cast({pl.Date: pl.Datetime}), "plan.parquet")
    return "plan.parquet"


def dated_versions(workspace, table):
    made = {"2024-02-19 09:00": 2, "2024-02-20 09:00": 1, "2024-02-20 08:00": 3}
    versions = (
        table.select(pl.lit(time).alias("Forecast date"), "shop", Day="date", sales=0, fcst=pl.col("forecast") * factor)
        for time, factor in made.items()
    )
    workspace.write(pl.concat(versions), "plan.csv")
    return "plan.csv"


@pytest.mark.parametrize("save", [german_csv, wide_workbook, cross_validation, dated_versions])
def test_a_point_forecast_is_read_as_people_save_it(workspace, save):
    workspace.write(sales := daily_sales())
    found = compare_file(workspace, save(workspace, plan(sales).slice(1)))
    share = 10 / sales.filter(WEEK).slice(1)["sales"].mean()
    assert (found.overall["other_wape"], found.overall["other_bias"]) == pytest.approx((share, share))
    assert found.overall["loss"] == pytest.approx(
        found.rows.select(((pl.col("actual") - pl.col("p50")).abs() / pl.col("scale")).mean()).item()
    )
    assert (found.overall["other_coverage"], found.overall["low"]) == (None, None)
    assert (found.overall["rows"], found.left_out["only nightcast.yaml forecasts"]) == (13, 1)
    assert not any("Check the spelling" in note for note in found.notes)
    assert any("does not say when" in note for note in found.notes) == (save in (german_csv, wide_workbook))


def test_a_series_that_one_side_spells_otherwise_is_named(workspace):
    workspace.write(sales := daily_sales())
    first = pl.col("shop").min()
    respelt = plan(sales).with_columns(
        shop=pl.when(pl.col("shop") == first).then(pl.lit("Elsewhere")).otherwise("shop")
    )
    found = compare_file(workspace, german_csv(workspace, respelt))
    assert sum("forecasts 1 series, such as" in note for note in found.notes) == 2
    assert any("such as 'Elsewhere'" in note for note in found.notes)


def test_a_project_ties_with_its_own_export_across_a_clock_change(workspace):
    hours = pl.datetime_range(date(2023, 10, 1), date(2023, 11, 1), "1h", time_zone="Europe/Berlin", eager=True)
    load = np.random.default_rng(0).normal(100, 5, len(hours))
    workspace.write(pl.DataFrame({"mean": "it's", "date": hours, "sales": load, "other": 2 * load}))
    source = {"id": ["mean"], "timezone": "Europe/Berlin", "target": ["sales", "other"]}
    workspace.configure(source, frequency="h", horizon=24, timezone="Europe/Berlin", quantiles=[0.05, 0.5, 0.95])
    workspace.stages("2023-10-29")
    api.export(workspace.path, "forecasts", export := workspace.folder / "export.parquet")
    found = api.compare(workspace.path, export, "2023-10-28", "2023-10-29", by="series", columns={"forecast": "mean_1"})
    assert (found.overall["rows"], found.interval, len(found.breakdowns["series"])) == (48, 0.9, 2)
    for name in ("loss", "wape", "bias", "coverage"):
        assert found.overall[name] == pytest.approx(found.overall[f"other_{name}"])


def test_the_command_breaks_down_by_a_static_column_and_scores_absent_rows_as_zero(workspace):
    sales = daily_sales()
    workspace.write(sales.remove(shop="a", date=DAY))
    workspace.write("shop,region\na,North\nb,South\n", "shops.csv")
    workspace.configure(sources=[SALES | {"absent": "zero"}, {"path": "shops.csv", "id": "shop", "static": "region"}])
    workspace.write(plan(sales).with_columns(guess=1), "plan.csv")
    arguments = f"compare {workspace.path} --with {workspace.folder}/plan.csv --from {DAY} --to {DAY} --by region"
    output = CliRunner().invoke(main, [*arguments.split(), "--column", "forecast=guess"], catch_exceptions=False).output
    for text in ("| North ", "Scored 14 rows of 1 date", "forecast from 'guess'", "less loss", "may be chance"):
        assert text in output
    assert "Published" not in output


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("shop,date,ets,arima\na,2024-02-20,1,2\n", {}, "--column forecast=NAME"),
        ("store,date,forecast\na,2024-02-20,1\n", {}, "--column shop=NAME"),
        ("shop,date,forecast\na,2024-02-20,many\n", {}, "row 2, column 'forecast': 'many' is not a number"),
        ("shop,date,forecast\nA,2024-02-20,1\n", {}, "first series is 'A'"),
        ("shop,date,forecast\na,2024-02-20,\n", {}, "no row with a forecast"),
        ("shop,date,forecast,as_of\na,2024-02-20,1,2024-02-19\n", {}, "It has them for 2024-02-19"),
        ("shop,date,forecast\na,2024-02-20,1\n", {"by": "shops"}, "Did you mean 'shop'?"),
        ("shop,date,forecast\na,2024-02-20,1\n", {"columns": {"forcast": "x"}}, "Did you mean 'forecast'?"),
        ("shop,date,forecast\na,2024-02-20,1\n", {"columns": {"forecast": "date", "date": "date"}}, "listed twice"),
        ("shop,date,forecast\na,2024-02-20,1\n", {"source": {"shet": "x"}}, "shet"),
    ],
)
def test_a_mistake_in_the_file_gives_one_message(workspace, content, options, message):
    workspace.write(daily_sales())
    workspace.write(content, "plan.csv")
    with pytest.raises(api.NightcastError) as error:
        compare_file(workspace, "plan.csv", **options)
    assert message in str(error.value)
    assert not list(workspace.folder.glob(".nightcast*"))


def test_projects_with_other_periods_are_refused(workspace):
    workspace.write(daily_sales())
    with pytest.raises(api.NightcastError, match="periods do not line up"):
        api.compare(workspace.path, variant(workspace, source={"aggregate": "sum"}, frequency="W"), DAY, DAY)


def test_quantiles_are_known_by_their_usual_names():
    names = ["p10", "P2_5", "0.1", "q0.9", "q90", "10%", "ETS-lo-80", "ETS-hi-95", "median", "Q1", "2024", "p0"]
    assert [*map(quantile_level, names)] == [0.1, 0.025, 0.1, 0.9, 0.9, 0.1, 0.1, 0.975, 0.5, None, None, None]


@pytest.mark.parametrize(("dates", "every"), [(4, 7), (12, 7), (52, 1), (130, 1)])
def test_the_interval_holds_the_truth_though_errors_are_shared(dates, every):
    """The sides are equally good. Each has a shock for each period and each date, as if all series shared it."""
    random, held = np.random.default_rng(0), []
    date_of, step = np.divmod(np.arange(dates * 7), 7)
    period = date_of * every + step + 1
    blocks = with_blocks(pl.DataFrame({"cutoff": date_of * every, "period": period}))["block"].to_numpy()
    for _ in range(1000):
        errors = random.normal(size=(2, period.max() + 1))[:, period] + random.normal(size=(2, dates))[:, date_of] / 2
        low, high = ratio_interval(*(np.bincount(blocks, np.abs(side)) for side in errors))
        held.append(low <= 1 <= high)
    assert 0.92 <= mean(held) <= 0.98
