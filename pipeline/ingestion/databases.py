"""This module copies a table or query of DuckDB, SQLite or PostgreSQL to a file, over a read-only connection."""

import os
import sqlite3
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from ..config.source import Source
from ..core.errors import NightcastError
from ..core.sql import identifier, literal
from .cells import write_cells
from .files import DataFile, find_files

SECONDS_TO_CONNECT = 20
ROWS_AT_ONCE = 20_000


def source_files(source: Source, folder: Path, store_root: Path, scratch: Path, zone: str) -> list[DataFile]:
    """Return a source's files, or a copy in `scratch` of what its database holds now."""
    if not (source.table or source.query):
        return find_files(source.path, folder, store_root)
    query = source.query or f"SELECT * FROM {'.'.join(map(identifier, str(source.table).split('.')))}"
    query, copy = query.strip().rstrip(";"), scratch / "rows.tsv"
    path = folder / Path(source.path).expanduser()
    try:
        if source.is_on_server:
            _from_postgres(source, query, copy, source.timezone or zone)
        elif _is_sqlite(path):
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
                _write(connection.execute(query), copy, source)
        else:
            with duckdb.connect(path, read_only=True) as database:
                database.execute(f"COPY ({query}\n) TO {literal(copy := copy.with_suffix('.parquet'))}")
    except (OSError, sqlite3.Error, duckdb.Error) as error:
        raise _unreadable(source, error) from None
    return [DataFile(copy, source.label, is_copy=True)]


def table_names(source: Source, scratch: Path) -> list[str]:
    listing = "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = current_schema()"
    if not source.is_on_server and Path(source.path).is_file() and _is_sqlite(Path(source.path)):
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'"
    (file,) = source_files(source.model_copy(update={"query": listing}), scratch, scratch, scratch, "UTC")
    names = pl.read_parquet(file.path) if file.suffix == ".parquet" else pl.read_csv(file.path, separator="\t")
    return sorted(names["name"].cast(str))


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"SQLite"


def _from_postgres(source: Source, query: str, copy: Path, zone: str) -> None:
    import psycopg  # It is slow to import.

    if source.password_env and source.password_env not in os.environ:
        raise NightcastError(f"{source.label}: the variable that `password_env` names is not set.")
    password = os.environ[source.password_env] if source.password_env else None
    try:
        with psycopg.connect(source.path, password=password, connect_timeout=SECONDS_TO_CONNECT) as connection:
            connection.read_only = True
            connection.execute("SELECT set_config('TimeZone', %s, true)", [zone])
            with connection.cursor("nightcast") as cursor:  # A named cursor streams its rows.
                cursor.itersize = ROWS_AT_ONCE
                _write(cursor.execute(query.encode()), copy, source)
    except psycopg.Error as error:
        raise _unreadable(source, error) from None


def _write(cursor: Any, copy: Path, source: Source) -> None:
    write_cells(chain([[column[0] for column in cursor.description or ()]], cursor), copy, source)


def _unreadable(source: Source, error: Exception) -> NightcastError:
    return NightcastError(f"Cannot read {source.label}: {' '.join(str(error).split())}")
