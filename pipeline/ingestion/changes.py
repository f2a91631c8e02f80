"""What a delivery changes in a source's stored rows."""

from collections.abc import Sequence
from pathlib import Path

from nightcast.pipeline.project.source import Source
from nightcast.pipeline.sql import Database, count, literal
from nightcast.pipeline.store.snapshots import key_columns, time_columns, value_columns


class RepeatedKeyError(Exception):
    """A file of a full source has a row that one of its unchanged files has too."""


def stage_changes(
    database: Database, source: Source, stored: str | None, read: Sequence[int], unread: Sequence[int]
) -> int:
    """Compare `delivered` with the `stored` rows, giving `changes` and `updated`. Returns how many rows differ.

    The rows of `unread` deliveries stay. An upsert source's file that is read again replaces its own rows,
    but not those of a later delivery.
    """
    content = ", ".join(key_columns(source) + time_columns(source) + value_columns(source))
    columns, keys = f"{content}, delivery", ", ".join(key_columns(source))
    if stored is None:
        database.execute("CREATE VIEW changes AS SELECT *, false AS deleted FROM delivered")
        database.execute("CREATE VIEW updated AS FROM delivered")
        return count(database, "changes")
    kept = f"FROM stored WHERE delivery IN (SELECT unnest({list(unread)}::BIGINT[]))"
    updated = f"SELECT {columns} FROM delivered UNION ALL {kept}"
    if source.mode == "upsert":  # its rows also stay when their file has been replaced
        others = f"FROM stored WHERE delivery NOT IN (SELECT unnest({list(read)}))"
        latest = f"row_number() OVER (PARTITION BY {keys} ORDER BY delivery DESC) = 1"
        updated = f"FROM (SELECT {columns} FROM delivered UNION ALL {others}) QUALIFY {latest}"
    # The empty part supplies any column that the project has only now begun to read.
    database.execute(f"""
        CREATE TABLE stored AS SELECT {columns} FROM ((FROM delivered LIMIT 0) UNION ALL BY NAME FROM {stored});
        CREATE VIEW updated AS {updated};
        CREATE TABLE changes AS
            SELECT *, false AS deleted FROM (FROM updated EXCEPT FROM stored)
            UNION ALL BY NAME SELECT {keys}, true AS deleted FROM stored ANTI JOIN updated USING ({keys});
    """)
    if source.mode == "full" and unread and count(database, f"({kept}) SEMI JOIN delivered USING ({keys})"):
        raise RepeatedKeyError
    return count(database, f"(SELECT {content}, deleted FROM changes EXCEPT SELECT {content}, false FROM stored)")


def write_changes(database: Database, number: int, path: Path) -> None:
    database.execute(f"COPY (SELECT *, {number} AS snapshot FROM changes) TO {literal(path)} (COMPRESSION zstd)")
