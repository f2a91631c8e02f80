"""Which version of a date is shown: a live one before a backfilled one, and then the highest.

The choice is made among the records of `forecasts` alone. Every other view follows it.
"""

from collections.abc import Mapping
from datetime import date

from ..core.sql import literal

FORECASTS = "forecasts"
KINDS = ("backfill", "live")  # The later one is preferred.


def record_name(name: str) -> tuple[date, str, int]:
    """Read the date, kind and version from the name of a record's file."""
    as_of, kind, version = name.removesuffix(".parquet").split("_")
    return date.fromisoformat(as_of), kind, int(version)


def preference_of(name: str) -> tuple[date, int, int]:
    """Give a sort key under which the last file of each date is the one shown."""
    as_of, kind, version = record_name(name)
    return as_of, KINDS.index(kind), version


def shown_versions(forecasts: str, renumbered: Mapping[str, int], apart: str, newest_only: bool) -> str:
    """Return SQL for the shown `as_of`, `kind` and `version`, for each value of the columns `apart`. It opens no file.

    `forecasts` is SQL for a glob of their files. `renumbered` gives another version to show beside some, by name.
    """
    names = f"SELECT parse_filename(file) AS name FROM glob({forecasts})"
    cases = " ".join(f"WHEN {literal(name)} THEN {version}" for name, version in renumbered.items())
    version = f"CASE name {cases} ELSE published END" if cases else "published"
    order = f"list_position({list(KINDS)}, kind) DESC, published DESC"
    first = f"ORDER BY as_of DESC, {order} LIMIT 1" if newest_only else f"ORDER BY {order}"
    return f"""(
        SELECT {"" if newest_only else f"DISTINCT ON ({apart})"} as_of, kind, {version} AS version FROM (
            SELECT name, split_part(name, '_', 1)::DATE AS as_of, split_part(name, '_', 2) AS kind,
                replace(split_part(name, '_', 3), '.parquet', '')::INT AS published
            FROM ({names}))
        {first}
    )"""
