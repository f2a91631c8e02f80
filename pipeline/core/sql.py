"""Open in-memory DuckDB databases, and quote users' text to keep it out of their grammar."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from .budget import Budget
from .errors import NightcastError

Database = duckdb.DuckDBPyConnection


@contextmanager
def connect(scratch: Path, budget: Budget | None = None) -> Iterator[Database]:
    """Open a private database that keeps within the budget's memory by spilling to `scratch`."""
    budget = budget or Budget.of()
    limits = {"memory_limit": f"{budget.database_memory}B", "threads": str(budget.cores)}
    with duckdb.connect(config={"temp_directory": str(scratch / "spill"), **limits}) as database:
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        try:
            yield database
        except duckdb.OutOfMemoryException:
            raise NightcastError(
                f"This data needs more than the {budget.memory / 1e9:.1f} GB that the run may use, or more room on "
                "the store's disk. Raise `memory` in the project file."
            ) from None


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def path_literal(path: Path, pattern: str = "") -> str:
    """Quote a path for DuckDB's readers, so that only `pattern` is a glob."""
    return literal(Path(glob.escape(str(path)), pattern))


def read_parquet(path: Path | list[Path], pattern: str = "") -> str:
    files = path_literal(path, pattern) if isinstance(path, Path) else f"[{', '.join(map(path_literal, path))}]"
    return f"read_parquet({files}, union_by_name = true, hive_partitioning = false)"


def count(database: Database, rows: str) -> int:
    """Count the rows of a FROM clause."""
    return database.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0]
