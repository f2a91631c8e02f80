"""Read the store's views, by name or with SQL."""

from collections.abc import Callable
from typing import TypeVar

import duckdb
import polars as pl

from ..config.file import ProjectFile
from ..core.errors import NightcastError, suggestion
from ..core.sql import Database, identifier, literal
from ..store.catalog import open_catalog, repair_catalog
from ..store.store import Store

Result = TypeVar("Result")


def read_views(file: ProjectFile, read: Callable[[Database], Result]) -> Result:
    """Call `read` on the views. If a damaged record has stopped it, set that aside and call it again."""
    store = Store.of(file)
    try:
        with open_catalog(store) as database:
            database.execute(f"SET TimeZone = {literal(file.project.lead.timezone or file.project.timezone)}")
            return read(database)
    except (duckdb.Error, pl.exceptions.PolarsError) as error:  # Polars wraps what DuckDB raises while rows stream.
        if not repair_catalog(store):
            raise NightcastError(str(error)) from None
    return read_views(file, read)


def view_rows(database: Database, name: str) -> duckdb.DuckDBPyRelation:
    names = [view for (view,) in database.execute("SHOW TABLES").fetchall()]
    if name not in names:
        raise NightcastError(f"The store has no view '{name}'. {suggestion(name, names)}")
    return database.sql(f"FROM {identifier(name)}")
