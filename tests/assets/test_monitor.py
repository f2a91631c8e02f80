from datetime import timedelta

import pytest
from workspace import daily_sales, sales_with_a_unit_error

from nightcast import api
from nightcast.api.execution import open_instance
from nightcast.assets import ingestion, monitor
from nightcast.pipeline.config.file import ProjectFile


def last_run_failed(workspace):
    return any(line.startswith("The last run failed") for line in api.status(workspace.path).attention)


def test_a_failure_after_midnight_raises_the_alarm_and_a_backfills_does_not(workspace, webhook, monkeypatch):
    def fail_after_midnight(*_):
        workspace.set_clock("2024-03-11 00:01")
        raise ZeroDivisionError("too late")

    workspace.configure(webhook="$HOOK")
    workspace.set_clock("2024-03-10 23:59")
    monkeypatch.setattr(ingestion, "ingest", fail_after_midnight)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="too late"):
            workspace.run("2024-03-10")
    assert [(each["as_of"], each["reason"]) for each in webhook] == [("2024-03-10", "ZeroDivisionError: too late")]
    assert last_run_failed(workspace)


def test_a_typo_in_the_project_file_raises_the_alarm_under_cron(workspace, webhook):
    workspace.configure(webhook="$HOOK", store="elsewhere")
    workspace.night(10, dagster=True)
    valid = workspace.path.read_text()
    workspace.path.write_text(f"{valid}totals: [shop\n")
    with pytest.raises(api.NightcastError, match="not valid YAML"):
        workspace.run()
    assert ["not valid YAML" in message["reason"] for message in webhook] == [True]
    workspace.path.write_text(valid)
    assert last_run_failed(workspace)


def test_publishing_a_blocked_date_on_a_later_day_clears_the_alarm_and_an_earlier_date_does_not(workspace):
    workspace.write(sales_with_a_unit_error())
    with pytest.raises(api.BlockedError):
        workspace.run()
    workspace.set_clock("2024-03-11 01:00")
    workspace.run("2024-03-05")
    assert last_run_failed(workspace)
    api.publish(workspace.path)
    assert not last_run_failed(workspace)


def test_old_runs_leave_the_history_with_their_files(workspace, monkeypatch):
    workspace.write(daily_sales())
    workspace.run()
    file = ProjectFile(workspace.path)
    with open_instance(file) as instance:
        (run,) = instance.get_runs()
        assert list(file.run_history.rglob(f"{run.run_id}*"))
        monkeypatch.setattr(monitor, "HISTORY_KEPT", timedelta(seconds=-1))
        monitor.review_runs(instance, file)
        assert (instance.get_runs(), list(file.run_history.rglob(f"{run.run_id}*"))) == ([], [])
    monkeypatch.undo()
    workspace.set_clock("2024-03-10 03:00")
    assert not workspace.run().published
