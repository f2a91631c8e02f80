"""This module copies a table or query of DuckDB, SQLite or a server to a file, over a read-only connection."""

import sqlite3
from contextlib import closing
from itertools import chain
from pathlib import Path

import duckdb
import polars as pl

from ..config.source import Source
from ..core.errors import NightcastError
from ..core.sql import identifier, literal
from .cells import write_cells
from .files import DataFile


def copy_from_database(source: Source, folder: Path, scratch: Path, zone: str) -> DataFile:
    """Return a copy in `scratch` of what a source's table or query holds now."""
    query = source.query or f"SELECT * FROM {'.'.join(map(identifier, str(source.table).split('.')))}"
    query, copy = query.strip().rstrip(";"), scratch / "rows.tsv"
    path = folder / Path(source.path).expanduser()
    try:
        if source.is_on_server:
            from .server_queries import copy_from_server  # SQLAlchemy is slow to import.

            copy_from_server(source, source.query and query, copy, source.timezone or zone)
        elif _is_sqlite(path):
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
                cursor = connection.execute(query)
                write_cells(chain([[column[0] for column in cursor.description or ()]], cursor), copy, source)
        else:
            with duckdb.connect(path, read_only=True) as database:
                database.execute(f"COPY ({query}\n) TO {literal(copy := copy.with_suffix('.parquet'))}")
    except (OSError, sqlite3.Error, duckdb.Error) as error:
        raise NightcastError(f"Cannot read {source.label}: {' '.join(str(error).split())}") from None
    return DataFile(copy, source.label, is_copy=True)


def table_names(source: Source, scratch: Path) -> list[str]:
    if source.is_on_server:
        from .server_queries import tables_on_server

        return tables_on_server(source)
    listing = "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = current_schema()"
    if Path(source.path).is_file() and _is_sqlite(Path(source.path)):
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'"
    file = copy_from_database(source.model_copy(update={"query": listing}), scratch, scratch, "UTC")
    names = pl.read_parquet(file.path) if file.suffix == ".parquet" else pl.read_csv(file.path, separator="\t")
    return sorted(names["name"].cast(str))


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"SQLite"
