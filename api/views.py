"""Reading the store's views."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import polars as pl

from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError, suggestion
from ..pipeline.core.read_only import require_read_only
from ..pipeline.core.sql import Database, identifier, literal
from ..pipeline.core.zones import safe_for_polars
from ..pipeline.outputs.export import refuse_own_file, write_table
from ..pipeline.store.catalog import open_catalog
from ..pipeline.store.store import Store
from .frames import Frame, to_polars
from .published import newest_publication
from .running import ProjectPath


def query(project: ProjectPath, sql: str) -> pl.DataFrame:
    """Return the result of a query over the views.

    Args:
        project: The project file, or its folder.
        sql: The query, in DuckDB's SQL. It may only read.
    """
    with _catalog(project) as database:
        require_read_only(database, sql)
        result = database.sql(sql)
        return pl.DataFrame() if result is None else safe_for_polars(result.pl())


def read_view(project: ProjectPath, view: str) -> pl.DataFrame:
    """Return every row of a view.

    Args:
        project: The project file, or its folder.
        view: Its name, such as `latest_forecast`.
    """
    with _catalog(project) as database:
        return safe_for_polars(_view(database, view).pl())


def export(project: ProjectPath, view: str | Frame, file: ProjectPath) -> None:
    """Write a view, one of Amazon Forecast's exports or a frame to a file.

    Args:
        project: The project file, or its folder.
        view: The name of a view or an export, or a frame.
        file: Where to write it. The name ends with .csv, .parquet or .xlsx.
    """
    refuse_own_file(ProjectFile(project), Path(file))
    if not isinstance(view, str):
        write_table(to_polars(view).lazy(), Path(file))
    elif view.startswith("amazon"):
        from ..pipeline.outputs.amazon_exports import amazon_table

        with newest_publication(project) as published:
            write_table(amazon_table(published, view), Path(file))
    else:
        with _catalog(project) as database:
            write_table(_view(database, view).pl(lazy=True), Path(file))


@contextmanager
def _catalog(project: ProjectPath) -> Iterator[Database]:
    file = ProjectFile(project)
    with open_catalog(Store.of(file)) as database:
        database.execute(f"SET TimeZone = {literal(file.project.lead.timezone or file.project.timezone)}")
        try:
            yield database
        except duckdb.Error as error:
            raise NightcastError(str(error)) from None


def _view(database: Database, name: str) -> duckdb.DuckDBPyRelation:
    names = [view for (view,) in database.execute("SHOW TABLES").fetchall()]
    if name not in names:
        raise NightcastError(f"The store has no view '{name}'. {suggestion(name, names)}")
    return database.sql(f"FROM {identifier(name)}")
