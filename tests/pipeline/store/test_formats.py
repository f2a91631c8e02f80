"""`tests/stores` holds a small generated store of each format, without its cache and catalog. They never change."""

import re
import shutil
from datetime import date
from pathlib import Path

import duckdb
import pytest
from workspace import sales_before

from nightcast import api
from nightcast.pipeline.store.store import FORMAT_VERSION

STORES = Path(__file__).parents[2] / "stores"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_any_format_opens_whole_and_goes_on(workspace, version):
    shutil.copytree(STORES / str(version), workspace.folder / "nightcast-store")
    workspace.configure({"path": "in", "mode": "upsert", "past": "promo"})
    assert (
        workspace.query("SELECT sales FROM observations ORDER BY shop, timestamp")["sales"].to_list()
        == sales_before(11)["sales"].to_list()
    )
    counts = {view: len(api.read_view(workspace.path, view)) for view in workspace.query("SHOW TABLES")["name"]}
    assert (counts["forecasts"], counts["live_accuracy"], counts["screening_decisions"]) == (28, 1, 2)
    assert api.status(workspace.path).published == date(2024, 3, 11)
    assert workspace.night(12, sales_before(12).filter(date=date(2024, 3, 11)), "in/3.csv").published
    assert workspace.value("SELECT count(*) FROM observations") == len(sales_before(12))


def test_no_view_calls_if_which_older_duckdb_clients_cannot_read(workspace):
    workspace.configure({"absent": "zero"}, totals="all")
    workspace.night(10)
    with duckdb.connect(workspace.store.catalog, read_only=True) as client:
        views = dict(client.sql("SELECT view_name, sql FROM duckdb_views() WHERE NOT internal").fetchall())
    assert "live_accuracy" in views
    assert [name for name, sql in views.items() if re.search(r'\bif"?\(', sql, re.IGNORECASE)] == []
