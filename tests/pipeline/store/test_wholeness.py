"""A publication is one whole: every view and output shows the same version, whatever has run or failed since."""

import itertools
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
import pytest
from workspace import TINY_DEEPAR, sales_before

from nightcast import api
from nightcast.pipeline.core.errors import NightcastError
from nightcast.pipeline.evaluation.blend import Blend
from nightcast.pipeline.models.networks.deepar import DeepAR
from nightcast.pipeline.stages.checks.stage import Checks
from nightcast.pipeline.stages.graph import STAGE_OF
from nightcast.pipeline.stages.publish.publication import Publication
from nightcast.pipeline.stages.publish.restoring import restore
from nightcast.pipeline.store.warm_start import published_states

VIEWS = ("latest_forecast", "total_forecasts", "horizon_totals", "series_status", "backtest_metrics")
MODELS = TINY_DEEPAR | {"seasonal_naive": {}}


def corrected(day, by=1):
    return sales_before(day).with_columns(pl.col("sales") + by)


def versions(client, views=VIEWS):
    return {row for view in views for row in client.sql(f"SELECT DISTINCT as_of, version FROM {view}").fetchall()}


def test_a_blocked_rerun_changes_no_view_and_no_output(workspace):
    def shown():
        api.export(workspace.path, "amazon_forecast", exported := workspace.folder / "exports/forecast.csv")
        views = [workspace.query(f"FROM {view} ORDER BY ALL").rows() for view in (*VIEWS, "backtest_forecasts")]
        return views, api.what_if(workspace.path).table.rows(), exported.read_text()

    workspace.configure(totals="all")
    (workspace.folder / "exports").mkdir()
    workspace.night(10)
    before = shown()
    with pytest.raises(api.BlockedError):
        workspace.night(10, sales_before(10).with_columns(pl.col("sales") * 100))
    assert shown() == before
    assert api.report(workspace.path).exists()


@pytest.mark.parametrize("action", ["publishing", "going back"])
def test_a_stop_before_any_rename_leaves_every_view_on_one_version(workspace, monkeypatch, action):
    workspace.configure(totals="all")
    workspace.night(10)
    workspace.night(10, corrected(10))
    workspace.write(corrected(10, by=2))
    outputs, rename, today = workspace.through(Checks), Path.replace, date(2024, 3, 10)
    attempts = {
        "publishing": lambda: outputs.execute(STAGE_OF[Publication]),
        "going back": lambda: restore(workspace.store, today, 1),
    }
    seen = []
    with duckdb.connect(workspace.store.catalog, read_only=True) as client:
        for allowed in itertools.count():
            renames = itertools.count()

            def rename_or_stop(path, target, renames=renames, allowed=allowed):
                if next(renames) == allowed:
                    raise KeyboardInterrupt
                return rename(path, target)

            with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
                patch.setattr(Path, "replace", rename_or_stop)
                attempts[action]()
            ((_, version),) = versions(client)
            seen.append((version, next(published_states(workspace.store, today, 9)).snapshot))
            if version > 2:
                break
    assert len(seen) > len(VIEWS)
    assert set(seen[:-1]) == {(2, 2)}
    assert seen[-1][1] == (3 if action == "publishing" else 1)
    assert workspace.value("SELECT DISTINCT version FROM total_forecasts") == version


def test_all_views_show_one_version_after_real_kills():
    subprocess.run([sys.executable, Path(__file__).parents[3] / "benchmarks/killed_publications.py", "4"], check=True)


def test_a_view_that_a_killed_run_left_out_of_the_catalog_is_there_for_the_next_reader(workspace):
    workspace.night(10)
    earlier = workspace.store.catalog.read_bytes()
    workspace.configure(totals="all")
    workspace.night(10)
    workspace.store.catalog.write_bytes(earlier)
    with workspace.store.locked():  # A reader does not wait for a run.
        assert workspace.value("SELECT count(*) FROM total_forecasts") == 7
    assert workspace.store.catalog.read_bytes() == earlier
    assert workspace.value("SELECT count(*) FROM total_forecasts") == 7
    assert workspace.store.catalog.read_bytes() != earlier


def test_the_records_of_an_unfinished_publication_do_not_hide_those_of_the_first_release(workspace):
    shutil.copytree(Path(__file__).parents[2] / "stores/1", workspace.folder / "nightcast-store")
    workspace.configure({"path": "in", "mode": "upsert", "past": "promo"})
    metrics = workspace.query("FROM backtest_metrics ORDER BY ALL")
    workspace.night(11, corrected(11).filter(date=date(2024, 3, 10)), "in/3.csv")
    (workspace.store.records / "forecasts/2024-03-11_live_2.parquet").unlink()
    assert workspace.query("FROM backtest_metrics ORDER BY ALL").select(metrics.columns).equals(metrics)
    workspace.stages()
    api.publish(workspace.path, version=1)
    restored = workspace.query("FROM backtest_metrics ORDER BY ALL")
    assert restored["sql"].equals(metrics["sql"])
    assert set(restored["version"]) == {1, 4}


def test_explanations_go_with_their_version(workspace):
    workspace.configure({"past": "promo"}, screening={"keep": "promo"})
    workspace.night(10)
    api.explain(workspace.path)
    workspace.night(10, corrected(10))
    assert workspace.query("SELECT version FROM covariate_importance").rows() == []
    restore(workspace.store, date(2024, 3, 10), 1)
    assert workspace.query("SELECT version FROM covariate_importance").rows() == [(3,)]


@pytest.mark.parametrize("as_of", [None, "2024-03-08"], ids=["live", "backfill"])
def test_a_candidate_is_refused_once_a_correction_has_been_ingested(workspace, as_of):
    workspace.write(sales_before(10))
    workspace.through(Checks, as_of)
    workspace.set_clock("2024-03-10 03:00")
    workspace.write(corrected(10))
    workspace.ingest()
    with pytest.raises(NightcastError, match=r"stale.*snapshot 2 has been ingested"):
        workspace.outputs(as_of).execute(STAGE_OF[Publication])
    assert workspace.stages(as_of).published


def test_a_rerun_with_more_time_publishes_the_model_that_had_run_out_of_it(workspace):
    models = {"deepar": TINY_DEEPAR["deepar"] | {"steps": 600}, "seasonal_naive": {}}
    workspace.configure(models=models, time_limit="1s")
    workspace.night(10)
    assert "deepar" in workspace.failed_checks()["models_ran"]
    workspace.configure(models=models, time_limit="1h")
    assert workspace.night(10).published
    assert "deepar" in set(workspace.query("FROM backtest_metrics")["model"])


@pytest.mark.parametrize(("method", "after"), [("fit", "backtest"), ("predict", "ensemble")])
def test_a_passing_failure_after_the_backtest_is_not_cached(workspace, monkeypatch, method, after):
    workspace.configure(models=MODELS)
    monkeypatch.setattr("nightcast.pipeline.stages.blend.stage.fit_blend", lambda names, *_: Blend.equal(names))
    works = getattr(DeepAR, method)
    with monkeypatch.context() as patch:
        patch.setattr(
            DeepAR, method, lambda *given: 1 / 0 if (workspace.store.cache / after).exists() else works(*given)
        )
        workspace.night(10)
    assert "deepar" in workspace.failed_checks()["models_ran"]
    assert workspace.night(10).published
    assert "models_ran" not in workspace.failed_checks()
