"""The sources' rows are stored as numbered snapshots.

A snapshot holds, for each source, only the rows that it added, changed or deleted.

An aggregated source is stored with one row for each time as `written`, whose values are lists.
It is combined into periods when it is read, so that a period can arrive in several deliveries.
"""

from datetime import date, datetime
from pathlib import Path

from pydantic import BaseModel, Field

from ..config.project import Project
from ..config.source import Source
from ..core.calendar import Calendar
from ..core.sql import literal, read_parquet
from .columns import key_columns, number_column, period_columns, text_column, value_columns
from .snapshot_files import MANIFEST, first_file, snapshot_folder, snapshot_numbers, table_files
from .store import FORMAT_VERSION, Store

READING_SETTINGS = {"sheet", "table", "query", "encoding", "names", "skip_rows", "footer", "wide", "ignore"}
READING_SETTINGS |= {"file_id", "sheet_id", "time", "time_parts", "time_format", "time_label", "timezone"}
READING_SETTINGS |= {"known_at", "available", "aggregate", "decimal", "missing", "launch", "end", "replaces"}
READING_SETTINGS |= {"calendar", "ignore_rows"}
# These aggregate lists of values with a state of fixed size, so they can spill to disk.
COMBINATIONS = {
    "sum": "fsum(list_sum({0}))",
    "mean": "fsum(list_sum({0})) / sum(len({0}))",
    "min": "min(list_min({0}))",
    "max": "max(list_max({0}))",
    "first": "arg_min({0}[1], {order})",
    "last": "arg_max({0}[-1], {order})",
}


def reading_zone(project: Project, source: Source) -> str | None:
    """Return the project's `timezone`, if it names one and that can change how the source's times are read."""
    matters = not source.timezone and (source.aggregate or source.known_at or source.lifecycle_dates)
    return project.timezone if matters and "timezone" in project.model_fields_set else None


class ManifestEntry(BaseModel):
    """This records one file in a source's file manifest, which lists the files that have been read."""

    digest: str
    delivery: int  # A later file has a higher number, which its rows carry.


class AppendedFile(BaseModel):
    """This records a file whose rows `mode: append` has added. A name can come again with other content."""

    name: str
    digest: str


class InferredFormats(BaseModel):
    """These are the number and date formats that a source has shown, kept for deliveries too short to show them."""

    decimal: str | None = None
    dates: dict[str, str] = Field(default_factory=dict)  # Each column has its own format.


class Table(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """This is the state of one source as of a snapshot."""

    source: Source
    zone: str | None  # This is the source's `reading_zone`.
    key: str  # It names the Parquet files, and changes when rows are keyed differently.
    files: dict[str, ManifestEntry]  # This is the file manifest, by file name.
    appended: tuple[AppendedFile, ...] = ()  # Files that `mode: append` reads are listed here instead.
    calendar_digests: tuple[str, ...] = ()  # These are of the files of the source's `calendar`.
    inferred_formats: InferredFormats = Field(alias="spelling")  # Stored manifests use this key.
    rows: int
    first_period: int | None
    last_period: int | None
    advances: tuple[datetime, ...]  # These are the last few times at which `last_period` rose.

    def holds(self, project: Project, source: Source) -> bool:
        """Say whether this table has every column that `source` needs, read as it would be now."""
        return (
            set(key_columns(source)) == set(key_columns(self.source))
            and set(value_columns(source)) <= set(value_columns(self.source))
            and source.model_dump(include=READING_SETTINGS) == self.source.model_dump(include=READING_SETTINGS)
            and set(source.categorical) == set(self.source.categorical) & set(source.covariates)
            and self.zone == reading_zone(project, source)
        )


class Snapshot(BaseModel):
    format: int = FORMAT_VERSION
    number: int
    committed_at: datetime
    removal_allowed: bool
    frequency: str
    calendar: Calendar
    tables: dict[str, Table]  # The keys are the sources' labels.

    @property
    def first_date(self) -> date:
        """Return the day on which the targets start or, if periods are numbered, the day of the commit."""
        periods = [table.first_period for table in self.tables.values() if table.source.target]
        if self.calendar.numbered or not (known := [period for period in periods if period is not None]):
            return self.committed_at.date()
        return self.calendar.starts([min(known)])[0].item().date()

    @property
    def structure(self) -> object:
        """Return what, apart from its rows, makes a snapshot differ from the one before."""
        sources = [(table.source.model_dump(), table.zone) for table in self.tables.values()]
        return self.frequency, self.calendar, sources

    def serves(self, project: Project) -> bool:
        """Say whether this snapshot has the tables and columns that the project now names."""
        return self.frequency == project.frequency and all(
            source.label in self.tables and self.tables[source.label].holds(project, source)
            for source in project.sources
        )

    def rows(self, store: Store, source: Source) -> str:
        """Return SQL for a source's rows as they stood in this snapshot."""
        return table_rows(store, self.tables[source.label].key, source, self.number)


def table_rows(store: Store, key: str, source: Source, number: int | None = None) -> str:
    """Return SQL for the last version of each row up to snapshot `number`, or of all snapshots."""
    files = table_files(store, key)
    return _last_versions(files[0], read_parquet(files), source, number)


def current_rows(store: Store, key: str, source: Source) -> str:
    """Return SQL for the last version of each row in whatever snapshots there are when it is run."""
    first = first_file(store, key)
    assert first
    return _last_versions(first, read_parquet(store.snapshots, f"*/{key}.parquet"), source, None)


def _last_versions(first: Path, every: str, source: Source, number: int | None) -> str:
    keys = ", ".join(key_columns(source))
    # The first load is most of the rows, so only the changes after it are sorted.
    return f"""(
        WITH later AS MATERIALIZED (
            FROM {every}
            WHERE snapshot > {int(first.parent.name)} {"" if number is None else f"AND snapshot <= {number}"}
            QUALIFY row_number() OVER (PARTITION BY {keys} ORDER BY snapshot DESC) = 1)
        FROM {read_parquet(first)} ANTI JOIN later USING ({keys}) UNION ALL BY NAME FROM later WHERE NOT deleted
    )"""


def latest_known(rows: str, source: Source, moment: datetime | None = None) -> str:
    """Return SQL for the last `known_at` version of each row, as of a UTC `moment` or of all."""
    if not source.known_at:
        return rows
    return f"""(
        FROM {rows} {f"WHERE known_at <= {literal(moment.replace(tzinfo=None))}" if moment else ""}
        QUALIFY row_number() OVER (PARTITION BY {", ".join(key_columns(source)[:-1])} ORDER BY known_at DESC) = 1
    )"""


def by_period(rows: str, source: Source) -> str:
    """Return SQL for one row a period: targets by `aggregate`, and covariates by their mean or last category."""
    if not source.aggregate:
        return rows
    rules = dict.fromkeys(map(number_column, source.target), str(source.aggregate))
    rules |= dict.fromkeys(map(number_column, source.covariates), "mean")
    if source.available:
        rules[number_column(source.available)] = "min"
    rules |= dict.fromkeys(map(text_column, source.covariates), "last")
    order = "written" if source.time else "0"
    values = (f"{COMBINATIONS[rule].format(name, order=order)} AS {name}" for name, rule in rules.items())
    columns = period_columns(source)
    if source.time:
        columns.append("timestamp")
    keys = ", ".join(columns)
    return f"(SELECT {keys}, {', '.join(values)} FROM {rows} GROUP BY {keys})"


def read_snapshot(store: Store, number: int) -> Snapshot:
    return Snapshot.model_validate_json((snapshot_folder(store, number) / MANIFEST).read_bytes())


def newest_snapshot(store: Store, at: datetime | None = None) -> Snapshot | None:
    """Return the newest snapshot of all, or the newest that had been committed `at` a moment."""
    numbers = (n for n in reversed(snapshot_numbers(store)) if (snapshot_folder(store, n) / MANIFEST).exists())
    snapshots = (read_snapshot(store, number) for number in numbers)
    return next((snapshot for snapshot in snapshots if at is None or snapshot.committed_at <= at), None)
