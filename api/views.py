"""Reading the store's views."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TypeVar

import polars as pl
from pydantic import ValidationError

from ..pipeline.config.destination import Destination, OutputSpec
from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.core.read_only import require_read_only
from ..pipeline.core.settings import first_problem
from ..pipeline.core.sql import Database
from ..pipeline.core.zones import safe_for_polars
from ..pipeline.outputs.queries import read_views, view_rows
from ..pipeline.outputs.writing import is_amazon_export, output_rows, write_rows
from .frames import Frame, to_polars
from .published import newest_publication
from .running import ProjectPath

AnyDestination = TypeVar("AnyDestination", bound=Destination)


def query(project: ProjectPath, sql: str) -> pl.DataFrame:
    """Return the result of a query over the views.

    Args:
        project: The project file, or its folder.
        sql: The query, in DuckDB's SQL. It may only read.
    """

    def read(database: Database) -> pl.DataFrame:
        require_read_only(database, sql)
        result = database.sql(sql)
        return pl.DataFrame() if result is None else safe_for_polars(result.pl())

    return read_views(ProjectFile(project), read)


def read_view(project: ProjectPath, view: str) -> pl.DataFrame:
    """Return every row of a view.

    Args:
        project: The project file, or its folder.
        view: Its name, such as `latest_forecast`.
    """
    return read_views(ProjectFile(project), lambda database: safe_for_polars(view_rows(database, view).pl()))


def export(
    project: ProjectPath,
    view: str | Frame,
    file: ProjectPath,
    *,
    table: str | None = None,
    password_env: str | None = None,
) -> None:
    """Write a view, a query, one of Amazon Forecast's exports or a frame, in place of what the destination holds.

    Args:
        project: The project file, or its folder.
        view: The name of a view or an export, a query in DuckDB's SQL, or a frame.
        file: A file that ends with .csv, .parquet or .xlsx, or a folder that ends with a slash, here or in a bucket.
            With `table`, it is a database's address.
        table: The table to write in the database.
        password_env: The environment variable that holds the database's password.
    """
    own, settings = ProjectFile(project), {"path": os.fspath(file), "table": table, "password_env": password_env}
    if not isinstance(view, str):
        write_rows(own, to_polars(view).lazy(), _valid(Destination, settings), "frame", Path())
        return
    output = _valid(OutputSpec, settings | {"view" if view.isidentifier() else "query": view})
    with newest_publication(project) if is_amazon_export(output) else nullcontext(), output_rows(own, output) as rows:
        write_rows(own, rows, output, output.stem, Path())


def _valid(kind: type[AnyDestination], settings: dict[str, str | None]) -> AnyDestination:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise NightcastError(first_problem(error)) from None
