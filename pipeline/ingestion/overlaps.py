"""This module refuses a file of transactions that does not suit its source's mode.

Transactions have no key of their own, so only the rows that share a series and a time can show
whether a file restates earlier ones, as `upsert` assumes, or brings more, as `append` assumes.
"""

from ..core.calendar import Calendar
from ..core.errors import NightcastError, counted
from ..core.sql import count
from ..store.columns import key_columns, number_column
from .delivery import FILE_SHIFT, Delivery
from .removal import OVERRIDE

LEAST_KEPT = 0.5  # A restatement with fewer rows keeps this share of a period's rows and of its total.
MOST_REPEATED = 0.5  # New rows can equal this share of a period's earlier ones by chance.
FEWEST_REPEATED = 3  # Fewer equal rows than this prove nothing.


def refuse_shrinking(delivery: Delivery, stored: str | None, calendar: Calendar, first_delivery: int) -> None:
    """Keep a few late rows from taking the place of all the earlier rows of their time."""
    source = delivery.source
    if not _stage_overlaps(delivery, stored, first_delivery):
        return
    size = "coalesce(list_sum([abs(amount) FOR amount IN {}]), 0)" if source.aggregate == "sum" else "len({})"
    measures = {"rows": "len(amounts)", "size": size.format("amounts")}
    measures |= {"old_rows": "len(earlier)", "old_size": size.format("earlier")}
    sums = (f"sum({sql}) AS {name}, sum(sum({sql})) OVER so_far AS all_{name}" for name, sql in measures.items())
    # A period after others that the file restates in full is part of that restatement, however much it loses.
    query = f"""
        SELECT position, period, rows, old_rows FROM (
            SELECT min(position) AS position, period, {", ".join(sums)} FROM overlapping GROUP BY file, period
            WINDOW so_far AS (PARTITION BY file ORDER BY period))
        WHERE {_shrinks("")} AND {_shrinks("all_")} ORDER BY position LIMIT 1
    """
    if row := delivery.database.execute(query).fetchone():
        position, period, rows, old_rows = row
        raise NightcastError(
            f"{delivery.place(position)}: {counted(rows, 'row')} would replace the {old_rows:,} delivered earlier "
            f"for the same series and times in {calendar.name(period)}, so nothing was loaded. With `mode: upsert` "
            "a file must hold all the rows of each time that it has. If it brings only new transactions, set "
            f"`mode: append`. To replace the rows on purpose, {OVERRIDE}."
        )


def refuse_repeats(delivery: Delivery, stored: str | None, calendar: Calendar, first_delivery: int) -> None:
    """Keep a file that has grown, or has been exported again, from adding its old rows a second time."""
    if not _stage_overlaps(delivery, stored, first_delivery):
        return
    # A run of one value, such as single items, often starts a longer run by chance.
    repeats = "amounts = earlier OR (amounts[:len(earlier)] = earlier AND list_unique(earlier) > 1)"
    query = f"""
        WITH repeats AS (
            SELECT min(position) AS position, file, period, sum(len(earlier)) AS rows,
                sum(sum(len(earlier))) OVER (PARTITION BY period) AS all_repeated
            FROM overlapping WHERE {repeats} GROUP BY file, period),
        periods AS (SELECT period, sum(rows) AS all_rows FROM pieces GROUP BY period)
        SELECT min(position), min(period), sum(rows) FROM repeats JOIN periods USING (period)
        WHERE rows > {MOST_REPEATED} * (all_rows - all_repeated)
        GROUP BY file HAVING sum(rows) >= {FEWEST_REPEATED} ORDER BY file LIMIT 1
    """
    if row := delivery.database.execute(query).fetchone():
        position, period, rows = row
        raise NightcastError(
            f"{delivery.place(position)}: this file repeats {rows:,} rows that were delivered earlier, from "
            f"{calendar.name(period)} on, so nothing was loaded. With `mode: append` they would count twice. "
            "Deliver only new transactions or, if files restate whole times, set `mode: upsert`. "
            f"To add the rows all the same, {OVERRIDE}."
        )


def _stage_overlaps(delivery: Delivery, stored: str | None, first_delivery: int) -> bool:
    """Pair each new file's `amounts` for a key with the `earlier` ones in `overlapping`, and say if there are any.

    The source's first column of values stands for its rows. `pieces` counts them for each key and file.
    """
    source, database = delivery.source, delivery.database
    if not stored and len(delivery.files) == 1:
        return False
    keys, amount = ", ".join(key_columns(source)), number_column(source.values[0])
    old = f"(SELECT {keys}, delivery, {amount} FROM delivered LIMIT 0)"
    if stored:
        old = f"({old} UNION ALL BY NAME FROM {stored} SEMI JOIN (SELECT period FROM typed) USING (period))"
    database.execute(f"""
        CREATE VIEW pieces AS
            SELECT {keys}, count({amount}) AS rows FROM typed GROUP BY {keys}, position >> {FILE_SHIFT}
            UNION ALL SELECT {keys}, len({amount}) FROM {old};
        CREATE TABLE shared AS SELECT {keys} FROM pieces GROUP BY {keys} HAVING count(*) > 1;
        CREATE TABLE overlapping AS
            SELECT *, lag(amounts) OVER (PARTITION BY {keys} ORDER BY delivery, position NULLS FIRST) AS earlier
            FROM (
                SELECT {keys}, delivery, position >> {FILE_SHIFT} AS file, min(position) AS position,
                    coalesce(list({amount} ORDER BY position) FILTER ({amount} IS NOT NULL), []) AS amounts
                FROM typed SEMI JOIN shared USING ({keys}) GROUP BY {keys}, delivery, file
                UNION ALL BY NAME SELECT {keys}, delivery, {amount} AS amounts
                FROM {old} SEMI JOIN shared USING ({keys}))
            QUALIFY delivery >= {first_delivery} AND earlier IS NOT NULL;
    """)
    return bool(count(database, "overlapping"))


def _shrinks(prefix: str) -> str:
    rows, size = (f"{prefix}{name} / {prefix}old_{name}" for name in ("rows", "size"))
    return f"greatest({rows}, {size}) < 1 AND least({rows}, {size}) < {LEAST_KEPT}"
