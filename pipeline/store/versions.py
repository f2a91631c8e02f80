"""Which version of a date is shown: a live one before a backfilled one, and then the highest.

The choice is made among the records of `forecasts` alone. Every other view follows it.
"""

from datetime import date
from pathlib import Path

from ..core.sql import read_parquet

FORECASTS = "forecasts"
KINDS = ("backfill", "live")  # The later one is preferred.


def preference(as_of: date, kind: str, version: int) -> tuple[date, int, int]:
    """Give a sort key under which the last version of each date is the one shown."""
    return as_of, KINDS.index(kind), version


def shown_versions(records: Path, view: str, apart: str = "as_of", newest_only: bool = False) -> str:
    """Return SQL for the `as_of`, `kind` and `version` that a view shows, for each value of the columns `apart`.

    The records of release 0.1 name no `publication`, so each view shows its last one beside a forecast of that age.
    """
    published = _preferred(_versions(records / FORECASTS), apart)
    if newest_only:
        published = f"(FROM {published} ORDER BY as_of DESC LIMIT 1)"
    if view == FORECASTS:
        return published
    # A glob on the left is listed first, so the view's own glob holds the records of whatever was chosen.
    own = f"""(
        SELECT own.* FROM {published} AS published JOIN {_versions(records / view)} AS own
        ON own.as_of = published.as_of AND own.kind = published.kind
            AND own.publication IS NOT DISTINCT FROM published.publication
    )"""
    return _preferred(own, apart)


def _versions(folder: Path) -> str:
    return f"""(
        SELECT DISTINCT as_of, kind, version, publication
        FROM (FROM {read_parquet(folder, "*.parquet")} UNION ALL BY NAME SELECT NULL::INT AS publication WHERE false)
    )"""


def _preferred(versions: str, apart: str) -> str:
    order = f"list_position({list(KINDS)}, kind) DESC, version DESC"
    return f"(SELECT DISTINCT ON ({apart}) * FROM {versions} ORDER BY {order})"
