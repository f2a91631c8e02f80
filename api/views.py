"""Reading the store's views."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import polars as pl

from nightcast.api.published import published
from nightcast.api.running import ProjectPath
from nightcast.pipeline.errors import NightcastError, suggestion
from nightcast.pipeline.export import refuse_own_file, write_table
from nightcast.pipeline.project.file import ProjectFile
from nightcast.pipeline.sql import Database, identifier, literal
from nightcast.pipeline.store.catalog import open_catalog


def query(project: ProjectPath, sql: str) -> pl.DataFrame:
    """The result of a query over the views."""
    with _catalog(project) as database:
        result = database.sql(sql)
        return pl.DataFrame() if result is None else result.pl()


def read_view(project: ProjectPath, view: str) -> pl.DataFrame:
    with _catalog(project) as database:
        return _view(database, view).pl()


def export(project: ProjectPath, view: str | pl.DataFrame, file: ProjectPath) -> None:
    """Write a view, one of Amazon Forecast's exports or a frame as .csv, .parquet or .xlsx."""
    refuse_own_file(ProjectFile(project), Path(file))
    if isinstance(view, pl.DataFrame):
        write_table(view.lazy(), Path(file))
    elif view.startswith("amazon"):
        from nightcast.pipeline.amazon.exports import amazon_table

        with published(project) as run:
            write_table(amazon_table(run, view), Path(file))
    else:
        with _catalog(project) as database:
            write_table(_view(database, view).pl(lazy=True), Path(file))


@contextmanager
def _catalog(project: ProjectPath) -> Iterator[Database]:
    file = ProjectFile(project)
    with open_catalog(file.store) as database:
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
