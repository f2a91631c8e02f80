"""Nightcast beside a user's own assets, in a code location with Dagster's default executor."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
from browser import needs_chromium, new_page
from playwright.sync_api import expect
from servers import free_ports, is_listening
from workspace import daily_sales

from nightcast import api
from nightcast.assets.definitions import build_definitions
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.store.snapshots import newest_snapshot

TODAY = datetime.now(UTC).date()
DEPS = {"deps": ["warehouse/daily_sales"]}
LOCATION = """
import shutil
from pathlib import Path

import dagster as dg
import own_defs

HERE = Path(__file__).parent


@dg.asset(key_prefix="warehouse")
def daily_sales():
    shutil.copy(HERE / "extract.txt", HERE / "sales.csv")


defs = dg.Definitions.merge(dg.ComponentTree.from_module(own_defs, HERE).build_defs(), dg.Definitions([daily_sales]))
"""
COMPONENT = "type: nightcast.assets.component.NightcastComponent\nattributes: {project: ../../nightcast.yaml}\n"


@dg.asset(key=["warehouse", "daily_sales"])
def upstream():
    pass


@pytest.fixture
def dagster(workspace, monkeypatch):
    """Start Dagster's own command in a folder that has the user's definitions and their Dagster home."""
    workspace.set_clock(f"{TODAY} 02:00")
    workspace.configure(DEPS, outputs=[{"view": "latest_forecast", "path": "out/"}])
    workspace.write(daily_sales(str(TODAY - timedelta(1))), "extract.txt")
    workspace.write(LOCATION, "own.py")
    workspace.write("", "own_defs/__init__.py")
    workspace.write(COMPONENT, "own_defs/forecast/defs.yaml")
    workspace.write("telemetry: {enabled: false}\nnux: {enabled: false}\n", "home/dagster.yaml")
    monkeypatch.setenv("DAGSTER_HOME", str(workspace.folder / "home"))
    dg.DagsterInstance.get().dispose()  # Two first commands would both create its tables.
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "dagster", *arguments, "-f", "own.py"]
        started.append(subprocess.Popen(command, cwd=workspace.folder, start_new_session=True))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_deps_change_no_snapshot_and_no_fingerprint(workspace):
    workspace.write(daily_sales())
    workspace.ingest()
    before = ProjectFile(workspace.path).project.digest()
    workspace.configure(DEPS, outputs=[{"view": "latest_forecast", "path": "out/"}])
    workspace.ingest()
    assert (newest_snapshot(workspace.store).number, ProjectFile(workspace.path).project.digest()) == (1, before)


def test_the_sensor_asks_for_one_run_each_time_an_upstream_asset_is_made(workspace):
    workspace.configure(DEPS)
    definitions = dg.Definitions.merge(build_definitions(workspace.path), dg.Definitions([upstream]))
    sensor = definitions.resolve_sensor_def("test_forecast_on_new_deps")
    with dg.instance_for_test() as instance:
        context = dg.build_sensor_context(instance, definitions=definitions)
        assert not sensor.evaluate_tick(context).run_requests
        for _ in range(2):
            dg.materialize([upstream], instance=instance)
            assert [request.partition_key for request in sensor.evaluate_tick(context).run_requests] == ["2024-03-10"]
            assert not sensor.evaluate_tick(context).run_requests


def test_a_check_of_the_users_own_gets_its_resource_and_blocks_the_publication(workspace):
    @dg.asset_check(
        asset=["test", "candidate_forecast"], blocking=True, required_resource_keys={"forecasting_test", "capacity"}
    )
    def fits(context):
        rows = context.resources.forecasting_test.candidate(context.run.tags["dagster/partition"])
        return dg.AssetCheckResult(passed=rows.filter(shop="a")["p50"].max() <= context.resources.capacity)

    workspace.write(daily_sales())
    definitions = build_definitions(workspace.path, asset_checks=[fits], resources={"capacity": 10})
    job = definitions.resolve_job_def("test_forecast")
    result = job.execute_in_process(partition_key="2024-03-10", raise_on_error=False)
    assert [each.check_name for each in result.get_asset_check_evaluations() if not each.passed] == ["fits"]
    assert not api.status(workspace.path).published


def test_two_runs_with_a_process_for_each_step_do_not_interleave(workspace, dagster):
    workspace.write(daily_sales(str(TODAY - timedelta(1))))
    command = ["asset", "materialize", "--select", "test/observations,test/panel", "--partition", str(TODAY)]
    assert [run.wait(300) for run in [dagster(*command), dagster(*command)]] == [0, 0]
    with dg.DagsterInstance.get() as instance:
        events = [
            record
            for name in ("observations", "panel")
            for record in instance.fetch_materializations(dg.AssetKey(["test", name]), limit=2).records
        ]
    first, second, third, fourth = (event.run_id for event in sorted(events, key=lambda event: event.storage_id))
    assert first == second != third == fourth
    assert not (workspace.store.root / ".reserved").exists()


@needs_chromium
def test_an_upstream_asset_shows_in_the_lineage_and_materializing_it_leads_to_a_forecast(workspace, dagster):
    (port,) = free_ports(1)
    server, deadline = dagster("dev", "--host", "127.0.0.1", "--port", str(port)), time.monotonic() + 600

    def wait_until(condition):
        while not condition():
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(1)

    wait_until(lambda: is_listening(port))
    expect.set_options(timeout=60_000)
    with new_page() as page:
        page.set_default_timeout(60_000)
        page.goto(f"http://127.0.0.1:{port}/assets/test/observations?view=lineage&lineageScope=upstream")
        expect(page.get_by_text("daily_sales", exact=True).first).to_be_visible()
        page.goto(f"http://127.0.0.1:{port}/assets/warehouse/daily_sales")
        page.get_by_role("button", name="Materialize").first.click()
        wait_until((workspace.folder / "sales.csv").exists)
    wait_until((workspace.folder / "out/latest_forecast.parquet").exists)
    assert api.status(workspace.path).published == TODAY
