import shutil
import zipfile
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest

from nightcast import api

EXAMPLES = Path(__file__).parents[1] / "examples"


def example(name, real_data, folder):
    for source in (EXAMPLES / name, real_data / "raw" / name):
        for path in source.iterdir():
            shutil.copyfile(path, folder / path.name)
    return folder


def test_walmart_is_forecast_from_its_untouched_file_and_deepar_beats_seasonal_naive(real_data, tmp_path):
    project = example("walmart", real_data, tmp_path)
    with (project / "nightcast.yaml").open("a") as file:
        file.write("models: [deepar]\n")
    api.run(project)
    assert api.query(project, "SELECT count(*), min(timestamp) FROM latest_forecast").row(0) == (
        495,
        datetime(2012, 11, 2),
    )
    losses = dict(
        api.query(project, "SELECT model, avg(sql) FROM backtest_metrics WHERE scope = 'overall' GROUP BY 1").rows()
    )
    assert losses["deepar"] < losses["seasonal_naive"]


def test_a_renumbered_department_keeps_its_christmas_and_removed_ones_end(real_data, workspace):
    with zipfile.ZipFile(real_data / "raw/walmart_dept/train.csv.zip") as archive:
        sales = pl.read_csv(archive.read("train.csv"), try_parse_dates=True).filter(pl.col("Store") <= 6)
    weeks_back, department = (date(2011, 11, 4) - pl.col("Date")).dt.total_days() // 7, pl.col("Dept")
    removed_for = department.replace_strict({92: 8, 95: 20, 38: 44}, default=0)
    toys = pl.when(department == 5, weeks_back < 4).then(500).otherwise(department).alias("Dept")
    workspace.write(sales.filter(weeks_back >= removed_for).with_columns(toys))
    workspace.write("Dept,was\n500,5\n", "departments.csv")
    sources = [
        {"path": "sales.csv", "id": ["Store", "Dept"], "time": "Date", "target": "Weekly_Sales"},
        {"path": "departments.csv", "id": "Dept", "replaces": "was"},
    ]
    workspace.configure(frequency="W", horizon=8, sources=sources, models=None, effort="fast")
    workspace.stages()
    peak = workspace.value("SELECT sum(mean) FROM latest_forecast WHERE Dept = '500' AND timestamp = '2011-12-23'")
    assert peak == pytest.approx(sales.filter(Dept=5, Date=date(2010, 12, 24))["Weekly_Sales"].sum(), rel=0.3)
    assert workspace.value("SELECT count(*) FROM latest_forecast WHERE Dept IN ('5', '92', '95', '38')") == 0
