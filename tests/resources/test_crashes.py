import multiprocessing
import os
import platform
import signal
import subprocess
import sys

import pytest
from workspace import daily_sales

from nightcast.pipeline.core.executors import CrashError, thread_limit
from nightcast.resources.local import LocalExecutor

# It forecasts far better than seasonal naive, so that it is in the ensemble.
CRASHING = """
import faulthandler, os, resource, signal
import numpy as np
from nightcast.api import Model, Prediction

def crash_at(moment):
    if moment == {!r}:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)

class Mine(Model):
    def fit(self, history, parent, seed, brief):
        crash_at("continuing" if parent else "fitting")

    def predict(self, history, future, seed):
        crash_at("the forecast" if history.target.shape[1] == 70 else "the backtest")
        ones = np.ones((len(history.target), history.layout.horizon))
        return Prediction.normal(137 * ones, 18 * ones)
"""


@pytest.mark.parametrize(
    ("moment", "cores"), [("fitting", 1), ("fitting", 2), ("the backtest", 1), ("continuing", 1), ("the forecast", 1)]
)
def test_a_crash_costs_only_its_model(workspace, moment, cores):
    workspace.write(CRASHING.format(moment), "crashing.py")
    workspace.write(daily_sales())
    workspace.configure(models={"mine": {"type": "crashing:Mine"}, "seasonal_naive": {}}, cores=cores)
    assert workspace.run().published
    assert workspace.value("SELECT DISTINCT model FROM series_status") == "seasonal_naive"
    assert "mine: A worker process crashed" in workspace.failed_checks()["models_ran"]


def test_an_isolated_call_is_made_once_more_and_never_by_the_caller(tmp_path):
    def die(times):
        with (tmp_path / str(times)).open("a") as file:
            is_over = file.tell() >= times
            file.write(".")
        return os.getpid() if is_over else os.kill(os.getpid(), signal.SIGKILL)

    executor = LocalExecutor(1).isolated()
    assert os.getpid() not in executor.map(die, [0, 1])
    with pytest.raises(CrashError):
        executor.map(die, [2])


def test_a_daemon_makes_isolated_calls_itself(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert list(LocalExecutor(1).isolated().map(lambda _: os.getpid(), [0])) == [os.getpid()]


def test_work_for_a_gpu_goes_to_one_process():
    assert len(set(LocalExecutor(2).isolated(one_at_a_time=True).map(lambda _: os.getpid(), range(9)))) == 1


@pytest.mark.parametrize(("system", "threads"), [("Linux", 4), ("Darwin", 1)])
def test_models_get_no_extra_threads_on_macos(monkeypatch, system, threads):
    monkeypatch.setattr(platform, "system", lambda: system)
    assert list(LocalExecutor(4).map(lambda _: thread_limit.get(), [0])) == [threads]


def test_the_run_itself_loads_neither_torch_nor_lightgbm(workspace):
    workspace.configure(models=None, effort="fast")
    workspace.write(daily_sales())
    script = "import sys; from nightcast import api; api.run('.'); print({'torch', 'lightgbm'} & set(sys.modules))"
    ended = subprocess.run([sys.executable, "-c", script], cwd=workspace.folder, capture_output=True, text=True)
    assert ended.stdout == "set()\n", ended.stderr
    assert workspace.value("SELECT count(*) FROM backtest_metrics WHERE model = 'lightgbm'")
