"""Which version of a date is shown: a live one before a backfilled one, and then the highest."""

from datetime import date

KINDS = ("backfill", "live")  # The later one is preferred.


def preference(as_of: date, kind: str, version: int) -> tuple[date, int, int]:
    """Give a sort key under which the last version of each date is the one shown."""
    return as_of, KINDS.index(kind), version


def shown_versions(files: str, apart: str = "as_of") -> str:
    """Return SQL for the same choice: the `as_of`, `kind` and `version` for each value of the columns `apart`."""
    return f"""(
        SELECT DISTINCT ON ({apart}) * FROM (SELECT DISTINCT as_of, kind, version FROM {files})
        ORDER BY list_position({list(KINDS)}, kind) DESC, version DESC
    )"""
