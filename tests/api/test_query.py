import pytest
from workspace import daily_sales

from nightcast import api

WRITING = [
    "COPY (SELECT 1) TO 'sales.csv'",
    "SELECT 'é'; /* a */ copy observations to 'sales.csv'",
    "WITH copied AS (COPY (SELECT 1) TO 'sales.csv') FROM copied",
    "COPY (PIVOT observations ON shop USING sum(sales)) TO 'sales.csv'",
    "EXPLAIN ANALYZE COPY (SELECT 1) TO 'sales.csv'",
    "EXPORT DATABASE 'dump'",
    "ATTACH 'new.duckdb'",
    "SET log_query_path = 'sales.csv'; SELECT 1",
    "PRAGMA profiling_output = 'sales.csv'; SELECT 1",
    "FROM enable_logging(storage = 'file', storage_path = 'sales.csv')",
    "CREATE TABLE kept AS SELECT 1",
]
READING = [
    "FROM observations JOIN 'sales.csv' USING (shop)",
    "SELECT 'é copy this to that' AS \"copy to\" -- copy it to there",
    "PIVOT observations ON shop USING sum(sales)",
    "DESCRIBE observations",
    "PRAGMA table_info('observations')",
    "EXPLAIN ANALYZE FROM observations",
    "SET TimeZone = 'Asia/Tokyo'; SET VARIABLE n = 1; CREATE TEMP TABLE t AS SELECT getvariable('n'); FROM t",
]


@pytest.fixture
def ingested(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    workspace.write(daily_sales())
    workspace.ingest()
    return workspace


@pytest.mark.parametrize("sql", WRITING)
def test_a_query_writes_nothing(ingested, sql):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in ingested.folder.rglob("*")}

    before = files()
    with pytest.raises(api.NightcastError, match=r"only read|read-only|locked"):
        ingested.query(sql)
    assert files() == before


@pytest.mark.parametrize("sql", READING)
def test_a_query_reads_in_any_way(ingested, sql):
    assert len(ingested.query(sql))
