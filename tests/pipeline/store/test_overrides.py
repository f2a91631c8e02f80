"""Publishing what a check has blocked, going back to an earlier version, and keeping the published weights."""

import dagster as dg
import polars as pl
import pytest
from click.testing import CliRunner
from workspace import TINY_DEEPAR, sales_before, sales_with_a_unit_error

from nightcast import api
from nightcast.assets.definitions import build_definitions
from nightcast.cli.main import main
from nightcast.pipeline.stages.ensemble.stage import Ensemble

MORE = sales_before(10).with_columns(pl.col("sales") + 9)


def launch(workspace, instance, assets=None, **tags):
    """Start a run as the UI does."""
    return (
        build_definitions(workspace.path)
        .resolve_job_def("test_forecast")
        .execute_in_process(
            partition_key="2024-03-10",
            instance=instance,
            asset_selection=assets and [dg.AssetKey(["test", name]) for name in assets],
            tags={f"nightcast/{name}": value for name, value in tags.items()},
            raise_on_error=False,
        )
    )


def published_metadata(instance):
    event = instance.get_latest_materialization_event(dg.AssetKey(["test", "published_forecast"]))
    return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}


def test_going_back_restores_every_view_and_output_and_holds_until_the_data_changes(workspace):
    def shown():
        views = ("latest_forecast", "total_forecasts", "backtest_forecasts", "backtest_metrics", "windows")
        tables = (workspace.query(f"FROM {view} ORDER BY ALL") for view in views)
        rows = [table.drop("version", "restored_from", strict=False).rows() for table in tables]
        return rows, api.what_if(workspace.path).table.rows()

    workspace.configure(totals="all")
    workspace.night(10)
    first = shown()
    workspace.night(10, MORE)
    assert shown() != first
    assert CliRunner().invoke(main, ["publish", str(workspace.path), "--version", "1"]).exit_code == 0
    assert not api.publish(workspace.path, "2024-03-10", version=1).published
    assert not workspace.night(10, MORE, dagster=True).published
    assert not workspace.night(11, MORE).published
    assert shown() == first
    assert workspace.query("SELECT DISTINCT version, restored_from FROM total_forecasts").rows() == [(3, 1)]
    assert "Version 3 goes back to version 1." in CliRunner().invoke(main, ["status", str(workspace.path)]).output
    assert workspace.night(11).published
    assert api.status(workspace.path).overrides == []


def test_going_back_names_the_versions_that_there_are(workspace):
    workspace.night(10)
    with pytest.raises(api.NightcastError, match=r"no live version 4\. It has: 1\."):
        api.publish(workspace.path, version=4)
    with pytest.raises(api.NightcastError, match="Nothing has been published for 2024-03-09"):
        api.publish(workspace.path, "2024-03-09", version=1)
    assert api.status(workspace.path).attention == []


def test_the_ui_goes_back_by_a_tag_even_if_the_models_have_been_pruned(workspace):
    workspace.configure(keep_runs=1)
    workspace.night(10), workspace.night(10, MORE)
    with dg.instance_for_test() as instance:
        assert launch(workspace, instance, ["published_forecast"], publish_version="1").success
        metadata = published_metadata(instance)
    assert (metadata["published"], metadata["overrides"]) == ("version 3", "Version 3 goes back to version 1.")


@pytest.mark.parametrize("assets", [["published_forecast"], None], ids=["one asset", "the whole job"])
def test_publishing_anyway_from_the_ui_leaves_no_asset_failed_and_stays_visible(workspace, assets):
    workspace.write(sales_with_a_unit_error())
    with dg.instance_for_test() as instance:
        (failure,) = launch(workspace, instance).get_step_failure_events()
        assert "`nightcast/publish_anyway: true`" in failure.step_failure_data.error.message
        assert launch(workspace, instance, assets, publish_anyway="true").success
        partitions = build_definitions(workspace.path).resolve_job_def("test_forecast").partitions_def
        states = instance.get_status_by_partition(dg.AssetKey(["test", "live_accuracy"]), ["2024-03-10"], partitions)
        assert states["2024-03-10"].value == "MATERIALIZED"
        assert launch(workspace, instance).success
        assert "although `units_are_unchanged` failed" in published_metadata(instance)["overrides"]
    assert api.status(workspace.path).checks["units_are_unchanged"] == "overridden"
    assert workspace.query("SELECT DISTINCT version, overridden FROM latest_forecast").rows() == [(1, True)]


def test_an_override_holds_for_its_check_and_its_date_alone(workspace):
    workspace.configure({"known": "promo"}, screening={"keep": "promo"})
    with pytest.raises(api.BlockedError, match="promo"):
        workspace.night(10)
    api.publish(workspace.path)
    assert workspace.night(10, MORE).published
    assert api.status(workspace.path).checks["future_covariates_are_given"] == "overridden"
    assert workspace.query("SELECT DISTINCT version, overridden FROM latest_forecast").rows() == [(2, True)]
    with pytest.raises(api.BlockedError):
        workspace.night(10, MORE.with_columns(pl.col("sales") * 100))
    with pytest.raises(api.BlockedError, match="promo"):
        workspace.night(11)


@pytest.mark.parametrize("windows", [0, 1])
def test_retrain_never_forecasts_new_data_with_the_published_weights(workspace, caplog, windows):
    workspace.configure(models=TINY_DEEPAR, retrain_every="never", keep_runs=1, backtest_windows=windows)
    workspace.night(10)
    weights = workspace.outputs()[Ensemble].done
    with caplog.at_level("INFO", "nightcast"):
        caplog.clear()
        for day in (11, 20):
            assert workspace.night(day).published
            assert workspace.outputs()[Ensemble].done == weights
            assert workspace.value("SELECT day(min(timestamp)) FROM latest_forecast") == day
    assert "deepar" not in " ".join(line for line in caplog.messages if line.startswith(("Fitting", "Continuing")))


def test_retrain_every_takes_days_or_never(workspace):
    workspace.configure(retrain_every=0)
    with pytest.raises(api.NightcastError, match="neither a number of days"):
        workspace.run()
