"""This module refuses an ingestion that would lose much of the stored history."""

import polars as pl

from ..config.source import Source
from ..core.calendar import Calendar
from ..core.errors import NightcastError, counted
from ..core.sql import Database, count
from ..store.columns import has_target, id_column, number_column
from ..store.snapshots import Snapshot, by_period
from ..store.store import Store

MOST_REMOVED = 0.2  # One full load may remove this share of a source's targets.
OVERRIDE = "run again with --allow-removal (in the UI: `allow_removal: true`)"


def removes_targets(database: Database, source: Source) -> bool:
    """Say whether any of the `changes` may take a target away, which is far quicker than counting what is left."""
    blank = " OR ".join(f"{number_column(name)} IS NULL" for name in source.target)
    return bool(blank and count(database, f"changes WHERE {blank}"))


def refuse_large_removal(
    database: Database, store: Store, previous: Snapshot, old: Source, new: Source, calendar: Calendar
) -> None:
    """Keep a truncated export, or one day's file in the wrong mode, from wiping out the history.

    The rows `updated` take the place of those of `old`, whose ids and periods may be of another kind.
    """
    if not (targets := [name for name in new.target if name in old.target]):
        return
    ids = [id_column(name) for name in new.id if name in old.id]
    keys = ", ".join([*ids, "period"])
    before, after = (
        f"(SELECT DISTINCT {keys} FROM {by_period(rows, source)} WHERE {has_target(targets)})"
        for rows, source in ((previous.rows(store, old), old), ("updated", new))
    )
    database.execute(f"CREATE TABLE history AS FROM {before}")
    periods = database.sql("SELECT DISTINCT period FROM history").pl()
    database.register("moves", periods.with_columns(moved=_moved(periods["period"], previous.calendar, calendar)))
    moved = f"(SELECT {', '.join([*ids, 'moved'])} AS period FROM history JOIN moves USING (period))"
    total, removed = count(database, "history"), count(database, f"{moved} ANTI JOIN {after} USING ({keys})")
    if removed > MOST_REMOVED * total:
        renamed = f" and `name: {old.label}`" if old.label != new.label else ""
        raise NightcastError(
            f"{new.label} no longer has {removed:,} of its {total:,} stored targets, so nothing was loaded. "
            "With `mode: full` the files must hold the whole history. If they bring only new rows, set "
            f"`mode: upsert`{renamed}. To remove the rows on purpose, {OVERRIDE}."
        )


def refuse_stranded_rows(previous: Snapshot, snapshot: Snapshot) -> None:
    """Refuse to lose track of an upsert or append source, whose rows may by now exist only in the store."""
    keys = {table.key for table in snapshot.tables.values()}
    for label, table in previous.tables.items():
        if table.source.mode != "full" and table.key not in keys:
            advice = f"which the project no longer reaches. If only its path changed, give it `name: {label}`."
            if label in snapshot.tables:
                advice = (
                    "which were stored under other periods or keys. To keep them, undo the change to `frequency`, "
                    "`id`, `known_at`, `aggregate`, `launch` or `end`, or to the dates of the first source "
                    "with a target."
                )
            raise NightcastError(
                f"The store holds {counted(table.rows, 'row')} delivered to the {table.source.mode} source "
                f"'{label}', {advice} To go on with only the files that are there now, {OVERRIDE}."
            )


def _moved(periods: pl.Series, old: Calendar, new: Calendar) -> pl.Series:
    """Return the period of `new` that holds the middle of each period of `old`."""
    if old == new or old.numbered or new.numbered:
        return periods
    starts, ends = old.starts(periods), old.starts(periods + 1)
    return pl.Series(new.periods(starts + (ends - starts) // 2))
