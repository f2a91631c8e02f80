import subprocess
import sys
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import dagster as dg
import pytest
from workspace import daily_sales, sales_before, sales_with_a_unit_error

from nightcast import api
from nightcast.api.instance import dagster_home
from nightcast.assets.definitions import build_definitions
from nightcast.assets.monitor import KILLED
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.core.errors import BlockedError

PARENTS = {
    "sales_csv": set(),
    "observations": {"sales_csv"},
    "panel": {"observations"},
    "cleaning": {"panel"},
    "windows": {"cleaning"},
    "screening": {"cleaning"},
    "models": {"windows", "screening"},
    "backtest": {"models"},
    "ensemble": {"backtest"},
    "candidate_forecast": {"ensemble"},
    "published_forecast": {"candidate_forecast"},
    "live_accuracy": {"published_forecast"},
    "explanations": {"published_forecast"},
}


def instance_of(workspace):
    return dg.DagsterInstance.from_config(str(dagster_home(ProjectFile(workspace.path))))


def test_the_graph_has_its_shape_and_is_partitioned_after_ingestion(workspace):
    specs = build_definitions(workspace.path).resolve_all_asset_specs()
    assert {spec.key.path[-1]: {dep.asset_key.path[-1] for dep in spec.deps} for spec in specs} == PARENTS
    assert {spec.key.path[-1] for spec in specs if not spec.partitions_def} == {"sales_csv", "observations"}
    assert all(spec.description for spec in specs)


def test_partitions_start_with_the_data(workspace):
    workspace.write(daily_sales(last="1994-01-10", days=10))
    workspace.ingest()
    job = build_definitions(workspace.path).resolve_job_def("test_forecast")
    assert job.partitions_def.get_first_partition_key() == "1994-01-01"


def test_a_tick_that_is_made_up_after_downtime_runs_the_present_local_day(workspace):
    workspace.set_clock("2024-03-12 01:00")
    workspace.configure(timezone="Asia/Tokyo", schedule="03:30")
    definitions = build_definitions(workspace.path)
    schedule = definitions.resolve_schedule_def("test_forecast_nightly")
    context = dg.build_schedule_context(
        scheduled_execution_time=datetime(2024, 3, 11, 3, 30, tzinfo=ZoneInfo("Asia/Tokyo")),
        repository_def=definitions.get_repository_def(),
    )
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 3 * * *", "Asia/Tokyo")
    assert [request.partition_key for request in schedule.evaluate_tick(context).run_requests] == ["2024-03-12"]


def test_every_asset_reports_a_schema_and_a_row_count(workspace):
    workspace.configure(explain=True)
    workspace.write(daily_sales())
    workspace.run()
    with instance_of(workspace) as instance:
        events = {
            name: instance.get_latest_materialization_event(dg.AssetKey(["test", name])) for name in list(PARENTS)[1:]
        }
    metadata = {name: event.asset_materialization.metadata for name, event in events.items()}
    assert all({"dagster/column_schema", "dagster/row_count"} <= set(entries) for entries in metadata.values())
    assert metadata["published_forecast"]["dagster/row_count"].value == 14
    assert "seasonal_naive" in [record.data["model"] for record in metadata["backtest"]["leaderboard"].records]
    assert "none of them covers those periods" in metadata["live_accuracy"]["why it is empty"].value


def test_after_a_killed_run_the_next_succeeds_and_marks_it_failed(workspace, webhook):
    workspace.write(daily_sales())
    workspace.configure(models={"deepar": {"steps": 10**6}})
    with subprocess.Popen(
        [sys.executable, "-c", f"from nightcast import api; api.run({str(workspace.path)!r})"]
    ) as process:
        while process.poll() is None and not (workspace.store.cache / "screening").exists():
            time.sleep(0.1)
        assert "killed" not in str(api.status(workspace.path).attention)
        process.kill()
    assert "The last run was killed before it finished." in api.status(workspace.path).attention
    workspace.configure(webhook="$HOOK")
    assert workspace.run().published
    assert [message["reason"] for message in webhook] == [KILLED]
    assert api.status(workspace.path).attention == []
    with instance_of(workspace) as instance:
        assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]


def test_a_blocked_run_fails_with_its_reason_and_the_tag_alone_settles_it(workspace):
    workspace.write(sales_with_a_unit_error())
    with pytest.raises(BlockedError):
        workspace.run()
    with instance_of(workspace) as instance:
        (failure,) = instance.all_logs(instance.get_runs()[0].run_id, dg.DagsterEventType.STEP_FAILURE)
    assert "Has the unit changed?" in failure.dagster_event.step_failure_data.error.message
    definitions = build_definitions(workspace.path)
    with instance_of(workspace) as instance:
        definitions.resolve_job_def("test_forecast").execute_in_process(
            instance=instance,
            partition_key="2024-03-10",
            asset_selection=[dg.AssetKey(["test", "published_forecast"])],
            tags={"nightcast/publish_anyway": "true"},
        )
        definitions.resolve_sensor_def("test_forecast_monitor")(dg.build_sensor_context(instance=instance))
    found = api.status(workspace.path)
    assert (found.checks["units_are_unchanged"], "run failed" in str(found.attention)) == ("overridden", False)


def test_the_sensor_starts_one_run_when_the_files_have_changed_and_stopped_growing(workspace):
    definitions, cursor, started = build_definitions(workspace.path), None, []
    sensor = definitions.resolve_sensor_def("test_forecast_on_new_files")
    for days in (None, 10, 20, None, None, 30, None):
        if days:
            workspace.write(daily_sales(days=days))
        tick = sensor.evaluate_tick(dg.build_sensor_context(cursor=cursor, definitions=definitions))
        cursor = tick.cursor
        started.append([request.partition_key for request in tick.run_requests])
    assert started == [[], [], [], ["2024-03-10"], [], [], ["2024-03-10"]]


def test_the_sensor_starts_a_run_when_a_sources_calendar_changes(workspace):
    workspace.configure({"calendar": {"path": "days.csv", "code": "d", "time": "date"}})
    workspace.write("shop,date,sales\na,d_1,1\n")
    workspace.write("d,date\nd_1,2024-03-01\n", "days.csv")
    workspace.ingest()
    definitions, cursor, started = build_definitions(workspace.path), None, []
    sensor = definitions.resolve_sensor_def("test_forecast_on_new_files")
    for calendar in (None, None, "d,date\nd_1,2024-03-02\n", None, None):
        if calendar:
            workspace.write(calendar, "days.csv")
        tick = sensor.evaluate_tick(dg.build_sensor_context(cursor=cursor, definitions=definitions))
        cursor = tick.cursor
        started.append(len(tick.run_requests))
    assert started == [0, 0, 0, 1, 0]


def test_the_sensor_passes_over_ingested_files_unless_only_a_backfill_has_seen_them(workspace):
    def runs_once_switched_on():
        cursor, requests = None, []
        for _ in range(3):
            tick = sensor.evaluate_tick(dg.build_sensor_context(cursor=cursor, definitions=definitions))
            cursor, requests = tick.cursor, requests + tick.run_requests
        return len(requests)

    definitions = build_definitions(workspace.path)
    sensor = definitions.resolve_sensor_def("test_forecast_on_new_files")
    workspace.night(10)
    assert runs_once_switched_on() == 0
    workspace.set_clock("2024-03-11 09:00")
    workspace.write(sales_before(11))
    workspace.stages("2024-03-05")
    assert runs_once_switched_on() == 1


def test_two_projects_run_side_by_side_in_a_users_own_deployment(workspace):
    workspace.write(daily_sales())
    other = workspace.folder / "other.yaml"
    workspace.configure(name="2nd shop", horizon=2, store="other")
    workspace.path.rename(other)
    workspace.configure()
    merged = dg.Definitions.merge(build_definitions(workspace.path), build_definitions(other))
    dg.Definitions.validate_loadable(merged)
    for job in ("test_forecast", "2nd_shop_forecast"):
        assert merged.resolve_job_def(job).execute_in_process(partition_key="2024-03-10").success
    assert [len(api.read_view(path, "forecasts")) for path in (workspace.path, other)] == [14, 4]


def test_data_and_code_versions_change_only_where_the_rows_or_settings_reach(workspace):
    def versions():
        workspace.run()
        with instance_of(workspace) as instance:
            events = (instance.get_latest_materialization_event(dg.AssetKey(["test", name])) for name in names)
            tags = [event.asset_materialization.tags for event in events]
        return [(each["dagster/data_version"], each["dagster/code_version"]) for each in tags]

    names = ["panel", "models", "candidate_forecast"]
    workspace.write(daily_sales())
    first = versions()
    workspace.set_clock("2024-03-10 05:00")
    assert versions() == first
    workspace.configure(quantiles=[0.2])
    second = versions()
    assert (second[:2], set(second[2]) & set(first[2])) == (first[:2], set())
    workspace.write(daily_sales().slice(1))
    assert all(new[0] != old[0] and new[1] == old[1] for new, old in zip(versions(), second, strict=True))


def test_later_assets_still_run_after_the_panel_alone_is_materialized_again(workspace):
    workspace.write(daily_sales())
    workspace.run()
    workspace.set_clock("2024-03-10 05:00")
    job = build_definitions(workspace.path).resolve_job_def("test_forecast")
    for name in ("panel", "models", "published_forecast", "live_accuracy"):
        assert job.execute_in_process(partition_key="2024-03-10", asset_selection=[dg.AssetKey(["test", name])]).success
