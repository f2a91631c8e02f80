import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from datetime import timedelta

import psutil
import pytest
from distributed import Client, LocalCluster
from workspace import TINY_DEEPAR, daily_sales

from nightcast import api
from nightcast.pipeline.core.progress import check_time_limit, time_limit
from nightcast.pipeline.stages.panel import sizing
from nightcast.resources import cluster
from nightcast.resources.local import LocalExecutor
from nightcast.resources.workers import worker

MODELS = TINY_DEEPAR | {"lightgbm": {"rows": 1000, "trees": 5}, "ridge": {"windows": 500}}
VIEWS = ("latest_forecast", "backtest_forecasts", "screening_regressions")


@pytest.fixture
def in_helper():
    """Maps a function, of which only a helper process runs the real thing."""
    caller = worker(0).call(os.getppid)

    def run(function):
        return list(LocalExecutor(2).map(lambda _: time.sleep(0.2) if os.getpid() == caller else function(), range(3)))

    return run


def test_results_come_in_order_from_several_processes(in_helper):
    results = list(LocalExecutor(2).map(lambda n: (time.sleep(0.05), n, os.getpid())[1:], range(12)))
    assert [n for n, _ in results] == list(range(12))
    assert len({pid for _, pid in results}) == 2


def test_a_helpers_errors_messages_and_time_limit_are_the_callers(in_helper, caplog):
    with pytest.raises(ZeroDivisionError):
        in_helper(lambda: 1 / 0)
    with pytest.raises(TimeoutError), time_limit(timedelta(seconds=0.1)):
        in_helper(lambda: (time.sleep(0.2), check_time_limit()))
    in_helper(lambda: (logging.getLogger("nightcast.test").warning("from afar"), time.sleep(0.1)))
    assert "from afar" in caplog.text


def test_the_call_of_a_helper_that_is_killed_is_made_again(in_helper):
    assert in_helper(lambda: os.kill(os.getpid(), signal.SIGKILL)) == [None] * 3


def test_a_script_needs_no_main_guard_and_its_helper_ends_when_it_is_killed(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os, time\nfrom nightcast.resources.workers import worker\n"
        "print(worker(0).call(os.getpid), flush=True)\nworker(0).call(time.sleep, 60)"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        helper = psutil.Process(int(process.stdout.readline()))
        process.kill()
    psutil.wait_procs([helper], timeout=2)
    assert not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE


def test_a_run_that_multiprocessing_started_ends_without_waiting_for_its_helper(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import multiprocessing\nfrom nightcast.resources.workers import worker\n"
        "def run(): worker(0).call(int)\n"
        "if __name__ == '__main__':\n"
        "    (process := multiprocessing.get_context('spawn').Process(target=run)).start()\n"
        "    process.join(20), print(process.exitcode), process.kill()"
    )
    ended = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (ended.stdout, ended.stderr) == ("0\n", "")


def results(workspace, **settings):
    workspace.configure({"past": "promo"}, models=MODELS, store="-".join(["store", *settings]), **settings)
    workspace.run()
    assert "models_ran" not in workspace.failed_checks()
    return [workspace.query(f"FROM {view} ORDER BY ALL").rows() for view in VIEWS]


def test_one_core_two_cores_and_a_cluster_that_loses_a_worker_forecast_alike(workspace, monkeypatch):
    monkeypatch.setattr(sizing, "MOST_SERIES_IN_A_CHUNK", 2)
    workspace.write(daily_sales(shops=list("abcdef")))
    expected = results(workspace)
    assert results(workspace, cores=2) == expected

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as workers, Client(workers) as client:
        pids, killed = client.run(os.getpid), []

        def kill_a_worker_that_is_fitting():
            while not killed and client.status == "running":
                if (workspace.folder / "store-dask/cache/screening").exists():
                    for address in [address for address, tasks in client.processing().items() if tasks][:1]:
                        os.kill(pids[address], signal.SIGKILL)
                        killed.append(address)
                time.sleep(0.05)

        threading.Thread(target=kill_a_worker_that_is_fitting, daemon=True).start()
        assert results(workspace, dask=workers.scheduler_address) == expected
        assert killed


def test_a_scheduler_that_does_not_answer_is_named(workspace, monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        workspace.configure(dask=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
        workspace.write(daily_sales())
        with pytest.raises(api.NightcastError, match=r"No Dask scheduler answers at tcp://127\.0\.0\.1"):
            workspace.run()


def test_a_cluster_passes_on_a_tasks_error_and_is_given_up_without_workers(monkeypatch):
    options = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.CRITICAL,
    }
    with (
        LocalCluster(n_workers=1, processes=False, **options) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        executor = cluster.ClusterExecutor(client)
        with pytest.raises(ZeroDivisionError):
            executor.map(lambda n: 1 / n, [0, 1])
        monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.1)
        monkeypatch.setattr(cluster, "SECONDS_TO_RETURN", 0.1)
        workers.sync(workers.workers[0].close)
        with pytest.raises(api.NightcastError, match="has no workers"):
            executor.map(abs, [1])
