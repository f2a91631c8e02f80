import logging
from pathlib import Path

import pytest
from distributed import LocalCluster
from workspace import daily_sales

from nightcast import api

EXAMPLE = (Path(__file__).parents[3] / "examples/own_model/my_models.py").read_text()
FLAT = """
import numpy as np
from nightcast.api import Model, Prediction

class Mine(Model):
    def predict(self, history, future, seed):
        history.target[:] = 0
        ones = np.ones((len(history.target), history.layout.horizon))
        return Prediction.normal({} * ones, ones)
"""


@pytest.mark.parametrize("place", ["one core", "two cores", "dask"])
def test_the_example_is_backtested_blended_and_published(workspace, place):
    workspace.write(EXAMPLE, "my_models.py")
    workspace.write(daily_sales())
    models = {"mine": {"type": "my_models:Weekdays", "days": 21}, "seasonal_naive": {}}
    if place == "dask":
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
        with LocalCluster(n_workers=1, **options) as cluster:
            workspace.configure(models=models, dask=cluster.scheduler_address)
            workspace.run()
    else:
        workspace.configure(models=models, cores=1 if place == "one core" else 2)
        workspace.run()
    losses = dict(workspace.query("SELECT model, avg(sql) FROM backtest_metrics GROUP BY 1").rows())
    assert losses["mine"] < losses["seasonal_naive"]
    assert losses["ensemble"] < losses["seasonal_naive"]
    assert "mine" in workspace.value("SELECT DISTINCT model FROM series_status")


def test_an_edit_to_a_model_in_a_package_takes_effect_in_the_same_process(workspace):
    workspace.configure(models={"mine": {"type": "my_package.models:Mine"}})
    workspace.write("", "my_package/__init__.py")
    workspace.write(FLAT.format(120), "my_package/models.py")
    workspace.night(10)
    workspace.write(FLAT.format(130.5), "my_package/models.py")
    with pytest.raises(api.NightcastError, match="has changed since it was fitted"):
        api.what_if(workspace.path)
    assert workspace.night(10).published
    assert workspace.value("SELECT DISTINCT mean FROM latest_forecast") == 130.5


@pytest.mark.parametrize(
    ("code", "name", "message"),
    [
        ("", "absent:Mine", "no module 'absent'"),
        ("", "mine:Mine", "not a subclass of nightcast.api.Model"),
        ("def broken(:", "mine:Mine", "Cannot import mine:Mine: SyntaxError"),
        (FLAT.replace("predict", "forecast"), "mine:Mine", "has no `predict`"),
        (FLAT.format(1).replace("history.layout.horizon", "3"), "mine:Mine", r"a mean of shape \(2, 7\)"),
        (FLAT.replace("Prediction.normal({} * ones, ones)", "ones"), "mine:Mine", "must return a Prediction"),
    ],
    ids=["module", "class", "syntax", "method", "shape", "type"],
)
def test_a_mistake_in_a_model_is_named(workspace, code, name, message):
    workspace.write(code, "mine.py")
    workspace.configure(models={"mine": {"type": name}})
    with pytest.raises(api.NightcastError, match=message):
        workspace.night(10)
