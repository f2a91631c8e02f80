import sys

import forms
import pytest
from servers import PASSWORD

from nightcast import api

TABLE = forms.random_table(0)


@pytest.fixture
def address(database):
    sold = '"Sold"' if database.scheme == "postgresql" else "Sold"
    database.execute(f"DROP TABLE IF EXISTS {sold}")
    database.execute(f"CREATE TABLE {sold} (shop text, date date, sales numeric(12, 2))")
    database.execute(f"INSERT INTO {sold} VALUES (%s, %s, %s)", TABLE.rows())
    return database.address


def test_a_table_is_forecast_from_init_and_its_password_is_kept_nowhere(workspace, address, monkeypatch, caplog):
    monkeypatch.setenv("WAREHOUSE", PASSWORD)
    caplog.set_level("DEBUG", "nightcast")
    drafted = api.init(address, workspace.path, force=True, table=["Sold"], password_env="WAREHOUSE")
    workspace.path.write_text(drafted.text + "models: seasonal_naive\nchecks: {units_are_unchanged: warn}\n")
    workspace.set_clock("2026-01-01 02:00")
    assert workspace.run().published
    assert workspace.query("FROM observations ORDER BY ALL").rows() == TABLE.rows()
    written = b"".join(path.read_bytes() for path in workspace.folder.rglob("*") if path.is_file())
    assert PASSWORD not in caplog.text
    assert PASSWORD.encode() not in written


def test_init_lists_the_tables_to_choose_from(workspace, address, database):
    database.execute("CREATE TABLE IF NOT EXISTS other (x int)")
    with pytest.raises(api.NightcastError, match=r"It has: Sold, .*other"):
        api.init(address, workspace.path, force=True, password_env="WAREHOUSE")


def test_a_query_is_read_and_cannot_write(workspace, address):
    source, sold = {"path": address, "password_env": "WAREHOUSE"}, '"Sold"' if "postgres" in address else "Sold"
    workspace.configure(source | {"query": f"SELECT * FROM {sold} WHERE shop LIKE '%' -- :all"})
    assert workspace.observations() == TABLE.rows()
    workspace.configure(source | {"query": f"SELECT * FROM {sold} FOR UPDATE"})
    with pytest.raises(api.NightcastError, match=r"(?i)read.only transaction"):
        workspace.ingest()


def test_postgresql_takes_its_password_from_its_own_variable(workspace, postgresql, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    query = "SELECT 'a' AS shop, date '2024-03-01' + n AS date, n AS sales FROM generate_series(1, 3) AS n"
    workspace.configure({"path": postgresql.address.replace("postgresql", "postgres", 1), "query": query})
    assert len(workspace.observations()) == 3


@pytest.mark.parametrize(
    ("scheme", "message"), [("mysql", r"pip install '\.\[mysql\]'"), ("warehouse", "knows no warehouse://")]
)
def test_a_missing_driver_is_named(workspace, mariadb, monkeypatch, scheme, message):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    workspace.configure({"path": mariadb.address.replace("mariadb", scheme), "table": "Sold"})
    with pytest.raises(api.NightcastError, match=message):
        workspace.ingest()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda url: url, "authentication failed|Access denied"),
        (lambda url: url.replace("planner", "planner:wrong-word"), "take the password out"),
        (lambda url: url + "?password=wrong-word", "take the password out"),
    ],
)
def test_a_wrong_or_misplaced_password_is_refused_without_being_shown(workspace, address, monkeypatch, change, message):
    monkeypatch.setenv("WAREHOUSE", "wrong-word")
    workspace.configure({"path": change(address), "table": "Sold", "password_env": "WAREHOUSE"})
    with pytest.raises(api.NightcastError, match=message) as refusal:
        workspace.ingest()
    assert "wrong-word" not in str(refusal.value)
