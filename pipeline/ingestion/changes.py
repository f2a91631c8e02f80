"""What a delivery changes in a source's stored rows."""

from pathlib import Path

from nightcast.pipeline.errors import NightcastError
from nightcast.pipeline.project.source import Source
from nightcast.pipeline.sql import Database, count, literal
from nightcast.pipeline.store.snapshots import key_columns, number_column, value_columns

MOST_REMOVED = 0.2  # of a source's targets, in one full load
OVERRIDE = "run again with --allow-removal (in the UI: `allow_removal: true`)"


def stage_changes(database: Database, source: Source, stored: str | None) -> None:
    """Compare `delivered` with the `stored` rows, giving the views `changes` and `updated`."""
    columns = ", ".join(key_columns(source) + ["timestamp"] * bool(source.time) + value_columns(source))
    keys = ", ".join(key_columns(source))
    if stored is None:
        database.execute("CREATE VIEW changes AS SELECT *, false AS deleted FROM delivered")
        database.execute("CREATE VIEW updated AS FROM delivered")
        return
    # The empty part supplies any column that the project has only now begun to read.
    database.execute(f"""
        CREATE TABLE stored AS SELECT {columns} FROM ((FROM delivered LIMIT 0) UNION ALL BY NAME FROM {stored});
        CREATE VIEW absent AS FROM stored ANTI JOIN delivered USING ({keys});
        CREATE TABLE changes AS
            SELECT *, false AS deleted FROM (SELECT {columns} FROM delivered EXCEPT FROM stored)
            UNION ALL BY NAME SELECT {keys}, true AS deleted FROM absent WHERE {source.mode == "full"};
        CREATE VIEW updated AS FROM delivered UNION ALL BY NAME FROM absent WHERE {source.mode == "upsert"};
    """)


def refuse_large_removal(database: Database, source: Source) -> None:
    """A truncated export, or one day's file in the wrong mode, must not wipe out the history."""
    if source.mode != "full" or not source.target:
        return
    has_target = f"coalesce({', '.join(map(number_column, source.target))}) IS NOT NULL"
    keys = ", ".join(key for key in key_columns(source) if key != "known_at")
    before, after = (f"(SELECT DISTINCT {keys} FROM {rows} WHERE {has_target})" for rows in ("stored", "delivered"))
    total, removed = count(database, before), count(database, f"{before} ANTI JOIN {after} USING ({keys})")
    if removed > MOST_REMOVED * total:
        raise NightcastError(
            f"{source.label} no longer has {removed:,} of its {total:,} stored targets, so nothing was loaded. "
            "With `mode: full` the files must hold the whole history. If they bring only new rows, set "
            f"`mode: upsert`. To remove the rows on purpose, {OVERRIDE}."
        )


def write_changes(database: Database, number: int, path: Path) -> None:
    database.execute(f"COPY (SELECT *, {number} AS snapshot FROM changes) TO {literal(path)} (COMPRESSION zstd)")
