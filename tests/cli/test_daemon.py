"""One `nightcast ui`, with its real daemon, goes through a bad night. Most of the time is spent waiting for ticks."""

import json
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path

import dagster as dg
from workspace import daily_sales

from nightcast import api
from nightcast.api.execution import open_instance
from nightcast.assets.failures import STOPPED
from nightcast.assets.monitor import KILLED
from nightcast.pipeline.config.file import ProjectFile

PROGRAM = Path(sys.executable).with_name("nightcast")
REPOSITORY = 'repositoryLocationName: "nightcast", repositoryName: "__repository__"'


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ConnectionError):
            if found := condition():
                return found
        time.sleep(0.5)
    raise AssertionError("It did not happen in time.")


class Server:
    def __init__(self, port):
        self.port = port

    def ask(self, query):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", "/graphql", json.dumps({"query": query}), {"Content-Type": "application/json"})
            answer = json.load(connection.getresponse())
        assert "errors" not in answer, answer
        return next(iter(answer["data"].values()))

    def launch(self):
        selector = f'selector: {{{REPOSITORY}, jobName: "test_forecast"}}'
        tags = 'executionMetadata: {tags: [{key: "dagster/partition", value: "2024-03-10"}]}'
        launch = f"launchRun(executionParams: {{{selector}, {tags}}})"
        return self.ask(f"mutation {{ {launch} {{ ... on LaunchRunSuccess {{ run {{ id }} }} }} }}")["run"]["id"]

    def cron_schedule(self):
        schedule = f'scheduleOrError(scheduleSelector: {{{REPOSITORY}, scheduleName: "test_forecast_nightly"}})'
        return self.ask(f"{{ {schedule} {{ ... on Schedule {{ cronSchedule }} }} }}")["cronSchedule"]

    def files_sensor_ticks(self):
        sensor = f'sensorOrError(sensorSelector: {{{REPOSITORY}, sensorName: "test_forecast_on_new_files"}})'
        found = self.ask(f"{{ {sensor} {{ ... on Sensor {{ sensorState {{ ticks {{ skipReason }} }} }} }} }}")
        return {tick["skipReason"] for tick in found["sensorState"]["ticks"]} - {None}


@contextmanager
def serving(workspace):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([PROGRAM, "ui", workspace.path, "--port", str(port)]) as process:
        try:
            eventually(lambda: Server(port).ask("{ version }"))
            yield Server(port)
        finally:
            process.terminate()


def test_the_queue_moves_edits_apply_and_every_failure_is_told_once(workspace, webhook, capfd):
    def started():
        return instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))

    def told(count):
        eventually(lambda: len(webhook) >= count)
        return webhook[count - 1]["reason"]

    def in_seconds(seconds):
        return f"{datetime.now(UTC) + timedelta(seconds=seconds):%H:%M}"

    settings = {"webhook": "$HOOK", "schedule": in_seconds(-3600)}
    workspace.configure(**settings)
    workspace.write(daily_sales())
    workspace.stages()
    with open_instance(ProjectFile(workspace.path)) as instance:
        # While the test holds the store, a run stays started for as long as is needed.
        with workspace.store.locked(), subprocess.Popen([PROGRAM, "run", workspace.path]) as process:
            eventually(started)
            process.kill()

        with serving(workspace) as server:
            assert told(1) == KILLED
            first_schedule = server.cron_schedule()

            workspace.configure(**settings | {"watch_files": True, "explain": True})
            assert eventually(server.files_sensor_ticks) == {"No file has changed."}
            run_id = server.launch()
            eventually(lambda: instance.get_run_by_id(run_id).is_finished)
            assert instance.get_latest_materialization_event(dg.AssetKey(["test", "explanations"]))
            eventually(lambda: not api.status(workspace.path).attention)

            with workspace.store.locked():
                run_id = server.launch()
                eventually(started)
                workspace.configure(**settings | {"schedule": in_seconds(90), "explain": True})
                eventually(lambda: server.cron_schedule() != first_schedule)
                workspace.configure(**settings, horizn=7)
                server.ask(f'mutation {{ terminateRun(runId: "{run_id}") {{ __typename }} }}')
                assert told(2) == STOPPED
            assert "horizn" in told(3)
            assert instance.get_runs(limit=1)[0].tags["dagster/schedule_name"] == "test_forecast_nightly"

            workspace.configure(**settings, explain=True, models={"deepar": {"steps": 10**6}})
            server.launch()
            eventually(started)

        assert [message["reason"] in (STOPPED, KILLED) for message in webhook[3:]] == [True]
        assert [run.status.value for run in instance.get_runs()] == ["FAILURE"] * 2 + ["CANCELED", "SUCCESS", "FAILURE"]
    assert api.status(workspace.path).attention[0].startswith("The last run failed.")
    assert capfd.readouterr().err.count("Runs will fail until it is corrected.") == 1
