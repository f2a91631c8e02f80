import importlib
import logging
import os
from pathlib import Path

import pytest
from distributed import LocalCluster
from workspace import daily_sales

from nightcast import api
from nightcast.pipeline.models.failures import describe_failure
from nightcast.pipeline.models.user_code import load_class
from nightcast.resources.workers import Worker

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


@pytest.mark.parametrize("place", ["beside", "plain folder", "installed", "imported"])
def test_an_edit_reaches_a_package_that_imports_itself_by_name(workspace, monkeypatch, place):
    name = f"shop_{place.replace(' ', '_')}"
    root = f"site/{name}" if place in ("installed", "imported") else name
    monkeypatch.syspath_prepend(workspace.folder / "site")
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    workspace.configure(models={"mine": {"type": f"{name}.models:Mine"}})
    if place != "plain folder":
        workspace.write("", f"{root}/__init__.py")
    workspace.write(f"from {name}.level import LEVEL" + FLAT.format("LEVEL"), f"{root}/models.py")
    if place == "imported":
        workspace.write("LEVEL = 110", f"{root}/level.py")
        importlib.invalidate_caches()
        importlib.import_module(f"{name}.models")
    for level in (120, 130):
        workspace.write(f"LEVEL = {level}", f"{root}/level.py")
        workspace.night(10)
        assert workspace.value("SELECT DISTINCT mean FROM latest_forecast") == level


def test_an_edit_of_the_same_size_in_the_same_second_is_not_hidden_by_bytecode(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    path = tmp_path / "quick.py"
    for level, fraction in ((1, 0.1), (2, 0.9)):
        path.write_text(f"{FLAT.format(1)}    level = {level}")
        os.utime(path, (1e9 + fraction,) * 2)
        assert load_class("quick:Mine", tmp_path).level == level
        os.utime(next(tmp_path.glob("__pycache__/quick.*")), (1e9 + 0.5,) * 2)


def test_projects_do_not_get_each_others_modules(workspace):
    for name in "ab":
        workspace.write(f"{FLAT.format(1)}    project = '{name}'", f"{name}/same_name.py")
    assert [load_class("same_name:Mine", workspace.folder / name).project for name in "aba"] == list("aba")
    with pytest.raises(api.NightcastError, match="no module 'same_name'"):
        load_class("same_name:Mine", workspace.folder)


def test_a_plain_folder_does_not_hide_an_installed_package(workspace, monkeypatch):
    workspace.write("", "shop_data/notes.txt")
    workspace.write(FLAT.format(120), "site/shop_data/__init__.py")
    monkeypatch.syspath_prepend(workspace.folder / "site")
    workspace.configure(models={"mine": {"type": "shop_data:Mine"}})
    assert workspace.night(10).published


def test_a_missing_module_leaves_the_status_and_the_views_working(workspace):
    workspace.write(FLAT.format(120), "gone.py")
    workspace.configure(models={"mine": {"type": "gone:Mine"}})
    workspace.night(10)
    (workspace.folder / "gone.py").unlink()
    assert api.status(workspace.path).published
    assert workspace.value("SELECT count(*) FROM forecasts") == 14
    with pytest.raises(api.NightcastError, match="no module 'gone'"):
        workspace.run()


def test_an_error_in_a_worker_is_placed_in_the_models_file_and_not_in_a_library(tmp_path):
    (tmp_path / "faulty.py").write_text(FLAT.format(1).replace("history.target[:] = 0", "np.stack([])"))
    worker = Worker()
    try:
        with pytest.raises(ValueError, match="stack") as raised:
            worker.call(lambda: load_class("faulty:Mine", tmp_path)(api.Settings()).predict(None, None, 0))
    finally:
        worker.kill()
    assert describe_failure(raised.value) == "ValueError: need at least one array to stack (faulty.py, line 7)"


@pytest.mark.parametrize(
    ("code", "name", "message"),
    [
        ("", "absent:Mine", "no module 'absent'"),
        ("", "mine:Mine", "not a subclass of nightcast.api.Model"),
        ("def broken(:", "mine:Mine", "Cannot import mine:Mine: SyntaxError"),
        (FLAT.replace("predict", "forecast"), "mine:Mine", "has no `predict`"),
        (FLAT.format(1).replace("history.layout.horizon", "3"), "mine:Mine", r"a mean of shape \(2, 7\)"),
        (FLAT.replace("Prediction.normal({} * ones, ones)", "ones"), "mine:Mine", "must return a Prediction"),
        ("", "statistics:Mine", "'statistics' belongs to Python"),
        (FLAT.format(1) + "    def __init__(self): pass", "mine:Mine", "must take `settings` and `device`"),
        (FLAT.format(1) + "    settings_type = dict", "mine:Mine", "subclass of nightcast.api.Settings"),
        (FLAT.format("{}['k']"), "mine:Mine", r"KeyError: 'k' \(mine.py, line 9\)"),
    ],
    ids=["module", "class", "syntax", "method", "shape", "type", "name", "init", "settings", "error"],
)
def test_a_mistake_in_a_model_is_named(workspace, code, name, message):
    workspace.write(code, "mine.py")
    workspace.configure(models={"mine": {"type": name}})
    with pytest.raises(api.NightcastError, match=message):
        workspace.night(10)
