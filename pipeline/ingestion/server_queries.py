"""This module reads from a database server, in a transaction that is never committed."""

from itertools import chain
from pathlib import Path

import sqlalchemy as sa

from ..config.source import Source
from .cells import write_cells
from .servers import open_server, schema_and_name

ROWS_AT_ONCE = 20_000
READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}


def copy_from_server(source: Source, query: str | None, copy: Path, zone: str) -> None:
    """Write the rows of a query, or else of the source's table, to `copy`."""
    with open_server(source, f"Cannot read {source.label}") as connection:
        if statement := READ_ONLY.get(connection.dialect.name):
            connection.exec_driver_sql(statement)
        if connection.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.set_config("TimeZone", zone, True)))
        connection.execution_options(yield_per=ROWS_AT_ONCE)
        if query:  # Without parameters, the driver takes a % in the query as it stands.
            rows = connection.exec_driver_sql(query, execution_options={"no_parameters": True})
        else:
            schema, name = schema_and_name(str(source.table))
            rows = connection.execute(sa.select(sa.text("*")).select_from(sa.table(name, schema=schema)))
        with rows:
            write_cells(chain([list(rows.keys())], rows), copy, source)


def tables_on_server(source: Source) -> list[str]:
    with open_server(source, f"Cannot read {source.label}") as connection:
        inspector = sa.inspect(connection)
        return sorted(inspector.get_table_names() + inspector.get_view_names())
