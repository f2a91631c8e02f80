"""What keeps a large store quick must not change what it shows."""

import shutil
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from workspace import sales_before

from nightcast import api
from nightcast.pipeline.config.file import ProjectFile
from nightcast.pipeline.store.snapshot_files import table_files
from nightcast.pipeline.store.snapshots import newest_snapshot, read_snapshot


def ingest_corrections(workspace, monkeypatch):
    """Each delivery adds a day, corrects the day before, and lacks another early row. Return their sales."""
    monkeypatch.setattr("nightcast.pipeline.store.snapshot_files.MOST_LOOSE_FILES", 2)
    deliveries = []
    for day in range(2, 9):
        table = sales_before(day).with_columns(pl.col("sales") + (pl.col("date") == pl.col("date").max()))
        workspace.write(table := table.filter(pl.col("date") != date(2024, 1, day)))
        workspace.ingest()
        deliveries.append(table["sales"].to_list())
    return deliveries


def stored_sales(workspace, number):
    rows = read_snapshot(workspace.store, number).rows(workspace.store, ProjectFile(workspace.path).project.lead)
    with duckdb.connect() as database:
        return database.sql(f'SELECT "number:sales" FROM {rows} ORDER BY "id:shop", period').pl().to_series().to_list()


def test_compaction_keeps_every_version_in_few_files(workspace, monkeypatch):
    deliveries = ingest_corrections(workspace, monkeypatch)
    (table,) = newest_snapshot(workspace.store).tables.values()
    assert len(table_files(workspace.store, table.key)) == 3
    assert [stored_sales(workspace, number) for number in range(1, 8)] == deliveries


@pytest.mark.parametrize("fault", ["it is damaged", "its snapshots are gone"])
def test_a_compacted_file_that_cannot_be_trusted_is_not_read(workspace, monkeypatch, fault):
    deliveries = ingest_corrections(workspace, monkeypatch)
    (compacted,) = workspace.store.compacted.glob("*/*")
    if fault == "it is damaged":
        compacted.write_bytes(b"\xff" * 200 + compacted.read_bytes()[200:])
    else:
        for folder in sorted(workspace.store.snapshots.iterdir())[4:]:
            shutil.rmtree(folder)
    workspace.ingest()
    assert stored_sales(workspace, newest_snapshot(workspace.store).number) == deliveries[-1]


def test_a_connected_client_follows_versions_and_changes_of_quantiles(workspace):
    workspace.configure(quantiles=[0.2])
    workspace.night(10)
    workspace.configure(quantiles=[0.3])
    workspace.night(10)
    latest = "SELECT DISTINCT day(as_of), version, p30 IS NULL FROM latest_forecast"
    with duckdb.connect(workspace.store.catalog, read_only=True) as client:
        assert client.sql(latest).fetchall() == [(10, 2, False)]
        workspace.configure(quantiles=[0.4])
        workspace.night(11)
        assert client.sql(latest).fetchall() == [(11, 1, True)]


def test_a_catalog_that_is_kept_up_night_by_night_equals_a_new_one(workspace):
    def shown():
        return {view: workspace.query(f"FROM {view} ORDER BY ALL") for view in workspace.query("SHOW TABLES")["name"]}

    for day in (10, 11, 12, 13):
        workspace.night(day)
    kept_up = shown()
    for name in ("catalog.duckdb", "record-index.json", "latest-columns.parquet"):
        (workspace.store.root / name).unlink()
    for view, rows in shown().items():
        assert_frame_equal(rows, kept_up[view])
    assert len(kept_up["live_accuracy"]) == 6


def test_a_query_goes_on_without_an_old_record_that_is_damaged(workspace):
    workspace.night(10)
    workspace.night(11)
    (workspace.store.records / "forecasts/2024-03-10_live_1.parquet").write_text("damaged")
    assert workspace.query("SELECT DISTINCT day(as_of) FROM forecasts").rows() == [(11,)]
    assert len(workspace.store.damage) == 1


def test_an_old_forecast_with_a_long_horizon_is_still_scored(workspace):
    workspace.configure(horizon=14)
    workspace.night(2)
    workspace.configure(horizon=1)
    workspace.night(3)
    workspace.night(15)
    assert api.status(workspace.path).accuracy["points"] == 14


def test_a_view_of_the_first_release_shows_its_last_record_whatever_its_number(workspace):
    shutil.copytree(Path(__file__).parents[2] / "stores/1", workspace.folder / "nightcast-store")
    workspace.configure({"path": "in", "mode": "upsert", "past": "promo"})
    first = workspace.store.records / "backtest_metrics/2024-03-11_live_1.parquet"
    second = pl.read_parquet(first).with_columns(pl.col("version") + 1)
    metadata = {"nightcast": pl.read_parquet_metadata(first)["nightcast"]}
    second.write_parquet(first.with_name("2024-03-11_live_2.parquet"), metadata=metadata)
    shown = workspace.query("SELECT DISTINCT day(as_of), version FROM backtest_metrics ORDER BY 1")
    assert shown.rows() == [(10, 1), (11, 2)]
