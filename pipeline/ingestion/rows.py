"""This module turns a delivery as it was written into typed rows, one for each key."""

import logging

from ..config.project import Project
from ..core.calendar import Calendar
from ..core.errors import NightcastError, counted
from ..core.sql import count
from ..store.columns import id_column, key_columns, time_columns, value_columns
from .delivery import FILE_SHIFT, Delivery
from .lifecycle import lifecycle_expressions
from .numbers import value_expressions
from .periods import TimeColumn, known_at_lookup

logger = logging.getLogger(__name__)


def stage_rows(
    delivery: Delivery, project: Project, calendar: Calendar | None, whole: bool, stored: tuple[int, ...]
) -> Calendar:
    """Make the table `delivered`, on `calendar` or on the one that the delivery implies."""
    source, database = delivery.source, delivery.database
    if not count(database, "raw"):
        empty = f"{delivery.files[0].name} has a header but no rows."
        if not calendar or (source.mode == "full" and source.target and whole):
            raise NightcastError(empty)
        logger.warning("%s", empty)
    for file in delivery.files:
        if file.footer_rows:
            logger.info("Passed over %s at the foot of %s", counted(file.footer_rows, "row"), file.name)
    columns, joins = ["position", "delivery"], []
    ids = {name: f"coalesce({delivery.column(name)}::VARCHAR, '')" for name in source.id}
    columns += [f"{cell} AS {id_column(name)}" for name, cell in ids.items()]
    if ids and len(ids) == len(project.ids):  # A part of an id may be blank, as a country's province is.
        is_blank = " AND ".join(f"{cell} = ''" for cell in ids.values())
        delivery.refuse_any(source.id[0], is_blank, "the id is blank. Fill it in, or remove the row.")
    if source.known_at:
        database.register("arrivals", known_at_lookup(delivery, source.known_at, project))
        joins.append(f"JOIN arrivals ON arrivals.value = {delivery.column(source.known_at)}")
        columns.append("known_at")
    if source.time:
        times = TimeColumn(delivery, source.time, project)
        calendar = calendar or times.infer_calendar()
        database.register("times", times.lookup(calendar, whole, stored))
        joins.append(f"JOIN times ON times.value = {delivery.column(source.time)}")
        columns += _period_columns(delivery, calendar)
        if source.aggregate:
            columns += ["written", "time"]
    assert calendar, "the lead source is staged first, and has a time column"
    columns += value_expressions(delivery) + lifecycle_expressions(delivery, project, calendar)
    database.execute(f"CREATE TABLE typed AS SELECT {', '.join(columns)} FROM raw {' '.join(joins)}; DROP TABLE raw")
    database.execute(
        f"CREATE {'TABLE' if source.aggregate else 'VIEW'} delivered AS {_one_row_for_each_key(delivery, calendar)}"
    )
    return calendar


def _period_columns(delivery: Delivery, calendar: Calendar) -> list[str]:
    """Return SQL for the period and timestamp. In a repeated hour, a series' second row is the second pass."""
    if not calendar.zone:
        return ["period", "timestamp"]
    source = delivery.source
    same = [delivery.column(name) for name in source.columns if name not in source.values]
    again = f"row_number() OVER (PARTITION BY position >> {FILE_SHIFT}, {', '.join(same)} ORDER BY position) > 1"
    return [f"if({again}, second_{name}, {name}) AS {name}" for name in ("period", "timestamp")]


def _one_row_for_each_key(delivery: Delivery, calendar: Calendar) -> str:
    source = delivery.source
    keys = ", ".join(key_columns(source))
    rows = "typed"
    if source.mode == "upsert" and len(delivery.files) > 1:
        rows = f"(FROM typed QUALIFY rank() OVER (PARTITION BY {keys} ORDER BY position >> {FILE_SHIFT} DESC) = 1)"
    if source.aggregate:
        shared = [f"min({name}) AS {name}" for name in ("delivery", *time_columns(source))]
        lists = [
            f"list({name} ORDER BY position) FILTER ({name} IS NOT NULL) AS {name}" for name in value_columns(source)
        ]
        return f"SELECT {keys}, {', '.join(shared + lists)} FROM {rows} GROUP BY {keys}"
    repeated = f"""
        SELECT min(position), max(position), {"period" if source.time else "NULL"} FROM {rows}
        GROUP BY {keys} HAVING count(*) > 1 ORDER BY 2 LIMIT 1
    """
    # Hashes are far cheaper to tell apart than keys, and nearly every delivery has no repeat.
    may_repeat = count(delivery.database, f"(SELECT DISTINCT hash({keys}) FROM {rows})") < count(
        delivery.database, rows
    )
    if may_repeat and (row := delivery.database.execute(repeated).fetchone()):
        first, second, period = row
        what, advice = "id", "Remove one."
        if source.time:
            what = f"'{source.time}' ({calendar.name(period)})"
            if source.id:
                what = f"series and {what}"
            advice = "Remove one, add the missing column to `id`, or set `aggregate: sum` to add them up."
            if calendar.within_days and not calendar.zone:
                advice += " If the clocks changed then, set the source's `timezone`."
        raise NightcastError(f"{delivery.place(second)} has the same {what} as {delivery.place(first)}. {advice}")
    return f"SELECT * EXCLUDE (position) FROM {rows}"
