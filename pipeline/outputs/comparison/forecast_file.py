"""Reading a file of someone else's forecasts, as a source is read."""

import codecs
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from pydantic import ValidationError

from ...config.project import Project
from ...config.source import Source
from ...core.calendar import Calendar
from ...core.errors import NightcastError
from ...core.prediction import quantile_name
from ...core.settings import first_problem
from ...core.sql import connect, identifier, literal
from ...ingestion.delivery import Delivery
from ...ingestion.headers import folded
from ...ingestion.periods import TimeColumn, known_at_lookup
from ...ingestion.rows import stage_rows
from ...ingestion.survey import DetectedTable, survey
from ...ingestion.usual_formats import usual_formats
from ...stages.panel.labels import label
from ...store.columns import id_column, number_column
from ...store.snapshots import Snapshot
from .file_columns import FileColumns, describe, find_columns
from .forecasts import Forecasts

WIDE_TIME, WIDE_VALUE = "period of the header", "forecast in the cell"
ADVICE = "For a forecast file, give a setting as --source KEY=VALUE, and a column's role as --column ROLE=NAME."


def read_forecast_file(
    path: Path, project: Project, snapshot: Snapshot, named: Mapping[str, str], reading: Mapping[str, str]
) -> Forecasts:
    """Lay the file's rows on the snapshot's calendar. `named` and `reading` are what the user has said about it."""
    with TemporaryDirectory() as folder, connect(scratch := Path(folder), project.budget) as database:
        table, columns = _find_table(path, project, named, {"encoding": _encoding(path), **reading}, scratch)
        source = _source(path, project, table, columns)
        try:
            delivery = Delivery(database, source, table.files, usual_formats(snapshot, source.time), scratch)
            origins = _origins(delivery, project, snapshot.calendar, columns)
            stage_rows(delivery, project, snapshot.calendar, whole=True, stored=())
        except NightcastError as error:
            raise NightcastError(f"{error} {ADVICE}") from None
        values = {quantile_name(level): name for level, name in columns.quantiles.items()}
        point = columns.point or values.get("p50", WIDE_VALUE)
        values = {"mean": point, "p50": point} | values
        selected = {label(name): id_column(column) for name, column in columns.ids.items()}
        selected |= {name: number_column(column) for name, column in values.items()}
        selected["variable"] = id_column(columns.variable) if columns.variable else literal(project.lead.target[0])
        selected["made"] = id_column(made) if (made := columns.as_of or columns.cutoff) else "NULL"
        listed = ", ".join(f"{value} AS {identifier(name)}" for name, value in selected.items())
        rows = database.sql(f"SELECT period, {listed} FROM delivered").pl().drop_nulls(list(values))
    if origins is not None:
        # Of several forecasts that were made on one day, the last counts.
        rows = rows.join(origins, on="made").sort("order").drop("made", "order")
        rows = rows.unique([name for name in rows.columns if name not in values], keep="last")
    if rows.is_empty():
        raise NightcastError(f"{table.label} has no row with a forecast in each of: {', '.join(set(values.values()))}.")
    note = f"{table.label} was read with {describe(columns) or 'a period in each header'}."
    return Forecasts(path.name, rows.drop("made", strict=False), tuple(sorted({0.5, *columns.quantiles})), (note,))


def _encoding(path: Path) -> str:
    """Guess among the three encodings in which spreadsheets save text. Other formats ignore it."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt") or not path.is_file():
        return "utf-8"
    content = path.read_bytes()
    with suppress(UnicodeError):
        content.decode()
        return "utf-8"
    return "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "cp1252"


def _find_table(
    path: Path, project: Project, named: Mapping[str, str], reading: dict[str, str], scratch: Path
) -> tuple[DetectedTable, FileColumns]:
    """Return the one table that looks like a forecast, since a workbook often has other sheets too."""
    time = named.get(str(project.lead.time), project.lead.time)
    found, problems = [], []
    for table in survey([str(path)], scratch / "no store", scratch, reading, time):
        try:
            found.append((table, find_columns(project, table.layout, named, table.label)))
        except NightcastError as error:
            problems.append(str(error))
    if len(found) > 1:
        labels = ", ".join(table.label for table, _ in found)
        raise NightcastError(f"{path} has several tables: {labels}. Name one file, or choose with --source sheet=NAME.")
    if not found:
        raise NightcastError("\n".join(dict.fromkeys(problems)) or f"{path} has no rows.")
    return found[0]


def _source(path: Path, project: Project, table: DetectedTable, columns: FileColumns) -> Source:
    """Describe the file as a source. When a forecast was made tells rows apart, so it is read as an id."""
    layout = table.layout
    ids = (*columns.ids.values(), *filter(None, [columns.variable, columns.as_of, columns.cutoff]))
    settings = project.lead.model_dump(include={"timezone", "time_label"}) | {"path": str(path), "footer": True}
    if layout.skip_rows is not None:
        settings |= {"names": layout.names, "skip_rows": layout.skip_rows}
    if columns.time:
        values = tuple(filter(None, [columns.point, *columns.quantiles.values()]))
        settings |= {"time": columns.time[0], "time_parts": columns.time[1:], "target": values}
    else:
        others = [name for name in layout.names if folded(name) not in map(folded, (*ids, *layout.periods))]
        settings |= {"time": WIDE_TIME, "wide": WIDE_TIME, "target": WIDE_VALUE, "ignore": others}
    try:
        return Source.model_validate(settings | table.reading | {"id": ids})
    except ValidationError as error:
        raise NightcastError(f"{table.label}: {first_problem(error)}") from None


def _origins(delivery: Delivery, project: Project, calendar: Calendar, columns: FileColumns) -> pl.DataFrame | None:
    """Return the `as_of` or the `cutoff` that each text in `made` stands for, and their `order` in time."""
    if not (name := columns.as_of or columns.cutoff):
        return None
    # The periods are many, so they are likelier to show the file's order of day and month.
    TimeColumn(delivery, time := str(delivery.source.time), project)
    if shown := delivery.inferred_formats.dates.get(time):
        delivery.inferred_formats.dates[name] = shown
    if columns.as_of:
        local = pl.col("known_at").dt.replace_time_zone("UTC").dt.convert_time_zone(project.timezone)
        origins = known_at_lookup(delivery, name, project).select("value", as_of=local.dt.date(), order="known_at")
    else:
        lookup = TimeColumn(delivery, name, project).lookup(calendar, whole=False, stored=())
        origins = lookup.select("value", cutoff="period", order="written")
    # Ids are stored as the database spells them.
    delivery.database.register("origins", origins)
    return delivery.database.sql("SELECT value::VARCHAR AS made, * EXCLUDE (value) FROM origins").pl()
