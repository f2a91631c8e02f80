import shutil
from datetime import datetime
from pathlib import Path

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
