"""Replace the rows of a table on a database server, so that a reader sees all of the old ones or all of the new."""

from datetime import date, time, timedelta
from typing import Any

import polars as pl
import sqlalchemy as sa

from ..config.destination import Destination
from ..core.errors import NightcastError
from ..core.fingerprint import fingerprint
from ..ingestion.servers import open_server, schema_and_name

ROWS_AT_ONCE = 10_000
TYPES: dict[type, sa.types.TypeEngine[Any]] = {
    str: sa.Text(),
    bool: sa.Boolean(),
    int: sa.BigInteger(),
    float: sa.Double(),
    date: sa.Date(),
    time: sa.Time(),
    timedelta: sa.Interval(),
    bytes: sa.LargeBinary(),
}


def write_server_table(rows: pl.LazyFrame, destination: Destination) -> None:
    """A table that exists is emptied and filled in one transaction, so its grants, indexes and views stay."""
    schema, name = schema_and_name(str(destination.table))
    failure = f"Cannot write {destination.label}"
    with open_server(destination, failure) as connection:
        if sa.inspect(connection).has_table(name, schema):
            table = _table(name, schema, rows)
            present = connection.execute(sa.select(sa.text("*")).select_from(table).where(sa.false())).keys()
            if lacking := [column for column in rows.collect_schema() if column not in present]:
                raise NightcastError(
                    f"{failure}: it has no column {', '.join(lacking)}. Add what it lacks, or drop the table."
                )
            connection.execute(table.delete())
            _insert(connection, table, rows)
        else:
            _create(connection, name, schema, rows)
        connection.commit()


def _create(connection: sa.Connection, name: str, schema: str | None, rows: pl.LazyFrame) -> None:
    """Fill the table under another name first, since MariaDB shows a new one at once, whatever the transaction."""
    from alembic.migration import MigrationContext
    from alembic.operations import Operations

    staged = _table(f"nightcast_staging_{fingerprint(name)}", schema, rows)
    staged.drop(connection, checkfirst=True)  # An interrupted write may have left it.
    staged.create(connection)
    _insert(connection, staged, rows)
    Operations(MigrationContext.configure(connection)).rename_table(staged.name, name, schema=schema)


def _table(name: str, schema: str | None, rows: pl.LazyFrame) -> sa.Table:
    columns = (sa.Column(column, _type(kind)) for column, kind in rows.collect_schema().items())
    return sa.Table(name, sa.MetaData(), *columns, schema=schema)


def _type(kind: pl.DataType) -> sa.types.TypeEngine[Any]:
    if isinstance(kind, pl.Datetime):
        return sa.DateTime(timezone=bool(kind.time_zone))
    if isinstance(kind, pl.Decimal):
        return sa.Numeric(kind.precision, kind.scale)
    return TYPES.get(kind.to_python(), sa.JSON(none_as_null=True))


def _insert(connection: sa.Connection, table: sa.Table, rows: pl.LazyFrame) -> None:
    # MariaDB has no NaN, and drops a time's zone.
    zoned, floats = pl.col(pl.Datetime(time_zone="*")), pl.col(pl.Float32, pl.Float64)
    portable = rows.with_columns(zoned.dt.convert_time_zone("UTC"), floats.fill_nan(None))
    for batch in portable.collect_batches(chunk_size=ROWS_AT_ONCE):
        if len(batch):
            connection.execute(table.insert(), batch.to_dicts())
