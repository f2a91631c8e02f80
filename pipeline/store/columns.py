"""Name the columns in which a source's rows are stored.

Users' names carry a prefix that gives their kind, so they cannot collide with the bookkeeping columns.
"""

from collections.abc import Sequence

from ..config.source import Source
from ..core.sql import identifier


def id_column(name: str) -> str:
    return identifier(f"id:{name}")


def number_column(name: str) -> str:
    return identifier(f"number:{name}")


def text_column(name: str) -> str:
    """Return the name of the column for a covariate's values that are not numbers."""
    return identifier(f"text:{name}")


def has_target(names: Sequence[str]) -> str:
    """Return the SQL condition that a row has a value of any of these targets."""
    return f"coalesce({', '.join(map(number_column, names))}) IS NOT NULL"


def period_columns(source: Source) -> list[str]:
    """Return the columns that identify a row as a run sees it."""
    columns = [id_column(name) for name in source.id]
    if source.time:
        columns.append("period")
    return columns


def key_columns(source: Source) -> list[str]:
    """Return the columns that identify a stored row."""
    columns = period_columns(source)
    if source.time and source.aggregate:
        columns.append("written")
    if source.known_at:
        columns.append("known_at")
    return columns


def time_columns(source: Source) -> list[str]:
    """Return the columns for the period's label and, where rows are finer than periods, for their own time."""
    if not source.time:
        return []
    return ["timestamp", "time"] if source.aggregate else ["timestamp"]


def value_columns(source: Source) -> list[str]:
    """Return the columns for what a row says. Lifecycle dates are stored as period numbers."""
    texts = source.covariates + tuple(filter(None, [source.replaces]))
    return [*map(number_column, source.values + source.lifecycle_dates), *map(text_column, texts)]
