"""In-memory DuckDB, and the quoting that keeps users' text out of its grammar."""

import glob
from pathlib import Path

import duckdb

Database = duckdb.DuckDBPyConnection


def connect(scratch: Path) -> Database:
    """A private database that spills to `scratch`."""
    database = duckdb.connect(config={"temp_directory": str(scratch / "spill")})
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def path_literal(path: Path, pattern: str = "") -> str:
    """A path for DuckDB's readers, in which only `pattern` is a glob."""
    return literal(Path(glob.escape(str(path)), pattern))


def read_parquet(path: Path, pattern: str = "") -> str:
    return f"read_parquet({path_literal(path, pattern)}, union_by_name = true, hive_partitioning = false)"


def count(database: Database, rows: str) -> int:
    """The number of rows in a FROM clause."""
    return database.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0]
