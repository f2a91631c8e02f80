"""This module works out what a delivery changes in a source's stored rows."""

from collections.abc import Sequence
from pathlib import Path

from ..config.source import Source
from ..core.sql import Database, count, literal
from ..store.columns import key_columns, number_column, text_column, time_columns, value_columns


class RepeatedKeyError(Exception):
    """A file of a full source has a row that one of its unchanged files has too."""


def stage_changes(
    database: Database,
    source: Source,
    stored: str | None,
    read: Sequence[int],
    unread: Sequence[int],
    keeps_stored: bool,
) -> int:
    """Compare `delivered` with the `stored` rows, giving `changes` and `updated`, and return how many differ.

    The rows of `unread` deliveries stay and, with `keeps_stored`, so do those whose file has gone or been replaced.
    A file that is read again replaces its own rows, but not those of a later delivery.
    """
    content = ", ".join(key_columns(source) + time_columns(source) + value_columns(source))
    columns, keys = f"{content}, delivery", ", ".join(key_columns(source))
    if stored is None:
        database.execute("CREATE VIEW changes AS SELECT *, false AS deleted FROM delivered")
        database.execute("CREATE VIEW updated AS FROM delivered")
        return count(database, "changes")
    stays = f"delivery IN (SELECT unnest({list(unread)}::BIGINT[]))"
    if keeps_stored:
        stays = f"delivery NOT IN (SELECT unnest({list(read)}))"
    # The empty part supplies any column that the project has only now begun to read.
    database.execute(f"""
        CREATE VIEW stored AS SELECT {columns} FROM ((FROM delivered LIMIT 0) UNION ALL BY NAME FROM {stored});
        CREATE TABLE rivals AS FROM stored SEMI JOIN delivered USING ({keys}) WHERE {stays};
    """)
    if source.mode == "full" and count(database, "rivals"):
        raise RepeatedKeyError
    # Only the rows that the delivery can touch are compared, so a night costs little more than its own rows.
    database.execute(f"""
        CREATE TABLE touched AS FROM stored WHERE NOT {stays} UNION ALL FROM rivals;
        CREATE VIEW revised AS
            SELECT {columns} FROM delivered ANTI JOIN rivals ON {_beats("rivals", "delivered", source)}
            UNION ALL FROM rivals ANTI JOIN delivered ON {_beats("delivered", "rivals", source)};
        CREATE VIEW updated AS FROM revised UNION ALL FROM stored ANTI JOIN rivals USING ({keys}) WHERE {stays};
        CREATE TABLE changes AS
            SELECT *, false AS deleted FROM (FROM revised EXCEPT FROM touched)
            UNION ALL BY NAME SELECT {keys}, true AS deleted FROM touched ANTI JOIN revised USING ({keys});
    """)
    return count(database, f"(SELECT {content}, deleted FROM changes EXCEPT SELECT {content}, false FROM touched)")


def _beats(winner: str, loser: str, source: Source) -> str:
    same_key = " AND ".join(f"{winner}.{column} = {loser}.{column}" for column in key_columns(source))
    return f"{same_key} AND {winner}.delivery > {loser}.delivery"


def write_changes(database: Database, number: int, path: Path) -> None:
    database.execute(f"COPY (SELECT *, {number} AS snapshot FROM changes) TO {literal(path)} (COMPRESSION zstd)")


def write_empty_changes(database: Database, source: Source, number: int, path: Path) -> None:
    """Give an aggregated table the source's columns, which are blank in the rows that were stored without them."""
    columns = [f"NULL::DOUBLE[] AS {number_column(name)}" for name in source.values]
    columns += [f"NULL::VARCHAR[] AS {text_column(name)}" for name in source.covariates]
    database.execute(f"CREATE VIEW changes AS SELECT {', '.join(columns)} LIMIT 0")
    write_changes(database, number, path)
