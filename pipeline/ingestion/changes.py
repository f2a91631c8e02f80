"""What a delivery changes in a source's stored rows."""

from collections.abc import Sequence
from pathlib import Path

from nightcast.pipeline.project.source import Source
from nightcast.pipeline.sql import Database, count, literal
from nightcast.pipeline.store.snapshots import key_columns, time_columns, value_columns


def stage_changes(database: Database, source: Source, stored: str | None, deliveries: Sequence[int]) -> int:
    """Compare `delivered` with the `stored` rows, giving `changes` and `updated`. Returns how many rows differ.

    An upsert source's file that is read again replaces its own rows, but not those of a later delivery.
    """
    content = ", ".join(key_columns(source) + time_columns(source) + value_columns(source))
    columns, keys = f"{content}, delivery", ", ".join(key_columns(source))
    if stored is None:
        database.execute("CREATE VIEW changes AS SELECT *, false AS deleted FROM delivered")
        database.execute("CREATE VIEW updated AS FROM delivered")
        return count(database, "changes")
    updated = f"SELECT {columns} FROM delivered"
    if source.mode == "upsert":
        kept = f"FROM stored WHERE delivery NOT IN (SELECT unnest({list(deliveries)}))"
        latest = f"row_number() OVER (PARTITION BY {keys} ORDER BY delivery DESC) = 1"
        updated = f"FROM ({updated} UNION ALL {kept}) QUALIFY {latest}"
    # The empty part supplies any column that the project has only now begun to read.
    database.execute(f"""
        CREATE TABLE stored AS SELECT {columns} FROM ((FROM delivered LIMIT 0) UNION ALL BY NAME FROM {stored});
        CREATE VIEW updated AS {updated};
        CREATE TABLE changes AS
            SELECT *, false AS deleted FROM (FROM updated EXCEPT FROM stored)
            UNION ALL BY NAME SELECT {keys}, true AS deleted FROM stored ANTI JOIN updated USING ({keys});
    """)
    return count(database, f"(SELECT {content}, deleted FROM changes EXCEPT SELECT {content}, false FROM stored)")


def write_changes(database: Database, number: int, path: Path) -> None:
    database.execute(f"COPY (SELECT *, {number} AS snapshot FROM changes) TO {literal(path)} (COMPRESSION zstd)")
