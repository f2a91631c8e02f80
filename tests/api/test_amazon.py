import json
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.stages.cleaning.output import CleanPanel

SCHEMAS = {
    "target": {"timestamp": "timestamp", "location": "string", "demand": "float", "item_id": "string"},
    "related": {"item_id": "string", "timestamp": "timestamp", "promo": "integer", "visits": "float"},
    "items": {"item_id": "string", "size": "string"},
}


def init(workspace, header, predictor=None, **flags):
    sales = daily_sales().select("date", pl.lit("north").alias("where"), "sales", "shop")
    visits = pl.when(pl.col("date") <= date(2024, 3, 9)).then("sales")
    tables = {
        "target": sales.filter(pl.col("date") != date(2024, 1, 20)),
        "related": daily_sales("2024-03-16", 77).select("shop", "date", "promo", visits),
        "items": pl.DataFrame({"article": ["a", "b"], "how big": ["1", "2"]}),
    }
    for name, table in tables.items():
        workspace.write(table.write_csv(include_header=header), f"{name}.csv")
        attributes = [{"AttributeName": column, "AttributeType": kind} for column, kind in SCHEMAS[name].items()]
        workspace.write(json.dumps({"Attributes": attributes}), f"{name}.json")
    workspace.write(json.dumps(predictor), "predictor.json")
    names = [f"{name}.{kind}" for name in reversed(tables) for kind in ("csv", "json")] + ["predictor.json"] * bool(
        predictor
    )
    drafted = api.init([workspace.folder / name for name in names], workspace.path, force=True, **flags)
    workspace.path.write_text(drafted.text + "models: seasonal_naive\n")
    return ProjectFile(workspace.path).project


@pytest.mark.parametrize("header", [True, False])
def test_the_three_data_sets_are_read_by_position_with_its_defaults(workspace, header):
    project = init(workspace, header)
    roles = [project.columns(role) for role in ("target", "known", "past", "static")]
    assert (project.ids, project.horizon) == (("item_id", "location"), 7)
    assert roles == [("demand",), ("promo",), ("visits",), ("size",)]
    chunk = workspace.chunk()
    assert (chunk.target[0, 0], chunk.target[0, 20]) == (daily_sales()["sales"][0], 0)
    assert chunk.layout.static[0].categories == ("1", "2")


def test_a_predictor_brings_its_frequency_horizon_quantiles_and_filling(workspace):
    configs = {
        "demand": {"aggregation": "avg", "middlefill": "nan", "backfill": "value", "backfill_value": "2"},
        "visits": {"middlefill": "median", "futurefill": "max"},
    }
    listed = [{"AttributeName": name, "Transformations": rules} for name, rules in configs.items()]
    predictor = {"ForecastHorizon": 2, "ForecastFrequency": "1W", "ForecastTypes": ["0.25", "mean"]}
    project = init(workspace, False, predictor | {"DataConfig": {"AttributeConfigs": listed}})
    assert (project.horizon, project.quantiles, project.lead.aggregate) == (2, (0.25,), "mean")
    assert dict(project.fill_rules("demand")) == {"middle": "unknown", "back": 2, "future": "unknown"}
    assert (project.columns("known"), project.fill_rules("visits").future) == (("visits",), "max")
    assert {time.weekday() for _, _, time, _ in workspace.observations()} == {0}


def test_the_exports_have_its_layout_and_its_definitions(workspace):
    init(workspace, False, quantiles=["0.65", "0.9"])
    workspace.stages()

    def exported(name):
        api.export(workspace.path, name, workspace.folder / "out.csv")
        return pl.read_csv(workspace.folder / "out.csv")

    forecast, points, accuracy = map(exported, ("amazon_forecast", "amazon_backtest_forecasts", "amazon_accuracy"))
    assert forecast.columns == ["item_id", "location", "date", "p65", "p90"]
    assert forecast.row(0)[:3] == ("a", "north", "2024-03-10T00:00:00Z")
    window = {"item_id": "a", "backtestwindow_end_time": "2024-03-09T00:00:00"}
    y, mean, p65 = points.filter(**window).select("target_value", "mean", "p65").to_numpy().T
    history = workspace.outputs()[CleanPanel].chunk_files()[0].load().history(7).target[0]
    expected = {
        "backtestwindow_start_time": datetime(2024, 3, 3).isoformat(),
        "wQL[0.65]": 2 * (0.65 * np.maximum(y - p65, 0) + 0.35 * np.maximum(p65 - y, 0)).sum() / y.sum(),
        "RMSE": np.sqrt(np.mean((y - mean) ** 2)),
        "WAPE": np.abs(y - mean).sum() / y.sum(),
        "MAPE": np.mean(np.abs(y - mean) / y),
        "MASE": np.abs(y - mean).mean() / np.nanmean(np.abs(history[7:] - history[:-7])),
    }
    assert accuracy.filter(**window, backtest_window="Computed")[[*expected]].row(0, named=True) == pytest.approx(
        expected
    )
    summary, computed = (accuracy.filter(item_id="a", backtest_window=kind) for kind in ("Summary", "Computed"))
    assert summary["wQL[0.9]"].item() == pytest.approx(computed["wQL[0.9]"].mean())


def test_a_missing_schema_is_named(workspace):
    init(workspace, False)
    with pytest.raises(api.NightcastError, match="2 data sets and 1 schema"):
        api.init(
            [workspace.folder / name for name in ("target.csv", "items.csv", "target.json")], workspace.path, force=True
        )


def test_a_related_series_reaches_as_far_as_the_period_of_its_last_row(workspace):
    init(workspace, False)
    workspace.write("a,2024-03-04,0,1\na,2024-03-11,1,\n", "related.csv")  # the target ends on Saturday the 9th
    files = [workspace.folder / f"{name}.{kind}" for name in ("target", "related") for kind in ("csv", "json")]
    assert "known: [promo]" in api.init(files, workspace.path, force=True, frequency="W", horizon=1).text


def test_a_forecast_type_that_is_no_quantile_is_refused(workspace):
    with pytest.raises(api.NightcastError, match="ForecastTypes"):
        init(workspace, False, {"ForecastHorizon": 2, "ForecastTypes": ["p10"]})


def test_the_guides_own_schema_is_read(workspace):
    init(workspace, False)
    schema = workspace.folder / "target.json"
    schema.write_text(schema.read_text().replace('"Attributes"', '"attributes"'))
    assert "2 series" in api.init([workspace.folder / "target.csv", schema], workspace.path, force=True).found


def test_a_predictor_brings_its_boundary_dimensions_holidays_and_the_window_of_its_fills(workspace):
    built_in = [{"Name": "holiday", "Configuration": {"CountryCode": ["UK"]}}, {"Name": "weather"}]
    configs = [{"AttributeName": "demand", "Transformations": {"middlefill": "mean", "frontfill": "none"}}]
    predictor = {"ForecastHorizon": 1, "ForecastFrequency": "W", "ForecastDimensions": [], "PredictorName": "mine"}
    predictor |= {"TimeAlignmentBoundary": {"DayOfWeek": "SUNDAY", "Hour": 9}, "OptimizationMetric": "WAPE"}
    predictor["DataConfig"] = {"DatasetGroupArn": "arn", "AdditionalDatasets": built_in, "AttributeConfigs": configs}
    project = init(workspace, False, predictor)
    assert (project.ids, project.holidays, project.lead.fill_window) == (("item_id",), ("GB",), 64)
    assert {time.strftime("%A") for _, time, _ in workspace.observations()} == {"Sunday"}
    assert "Forecast: TimeAlignmentBoundary Hour 9, OptimizationMetric, the weather data." in workspace.path.read_text()


def test_a_year_starts_in_the_boundarys_month_and_a_legacy_predictor_brings_its_holidays(workspace):
    predictor = {"ForecastHorizon": 1, "ForecastFrequency": "Y", "TimeAlignmentBoundary": {"Month": "FEBRUARY"}}
    predictor["InputDataConfig"] = {"SupplementaryFeatures": [{"Name": "holiday", "Value": "US"}]}
    assert init(workspace, False, predictor).holidays == ("US",)
    assert {time for _, _, time, _ in workspace.observations()} == {datetime(2023, 2, 1), datetime(2024, 2, 1)}
    with pytest.raises(api.NightcastError, match="no dimension 'locaton'"):
        init(workspace, False, predictor | {"ForecastDimensions": ["locaton"]})
