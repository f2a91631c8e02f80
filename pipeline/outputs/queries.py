"""Read the store's views, by name or with SQL."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from ..config.file import ProjectFile
from ..core.errors import NightcastError, suggestion
from ..core.sql import Database, identifier, literal
from ..store.catalog import open_catalog
from ..store.store import Store


@contextmanager
def open_views(file: ProjectFile) -> Iterator[Database]:
    with open_catalog(Store.of(file)) as database:
        database.execute(f"SET TimeZone = {literal(file.project.lead.timezone or file.project.timezone)}")
        try:
            yield database
        except duckdb.Error as error:
            raise NightcastError(str(error)) from None


def view_rows(database: Database, name: str) -> duckdb.DuckDBPyRelation:
    names = [view for (view,) in database.execute("SHOW TABLES").fetchall()]
    if name not in names:
        raise NightcastError(f"The store has no view '{name}'. {suggestion(name, names)}")
    return database.sql(f"FROM {identifier(name)}")
