"""One ingestion: read what is new in every source, and commit all of it or nothing."""

import logging
from dataclasses import dataclass
from pathlib import Path

from nightcast.pipeline import clock
from nightcast.pipeline.calendar import Calendar
from nightcast.pipeline.errors import NightcastError, counted
from nightcast.pipeline.fingerprint import fingerprint
from nightcast.pipeline.ingestion.changes import OVERRIDE, refuse_large_removal, stage_changes, write_changes
from nightcast.pipeline.ingestion.delivery import Delivery
from nightcast.pipeline.ingestion.files import find_files
from nightcast.pipeline.ingestion.rows import stage_rows
from nightcast.pipeline.project.file import ProjectFile
from nightcast.pipeline.project.source import Source
from nightcast.pipeline.sql import connect, count
from nightcast.pipeline.store.catalog import rebuild_catalog
from nightcast.pipeline.store.snapshots import (
    MANIFEST,
    Snapshot,
    Table,
    key_columns,
    newest_snapshot,
    snapshot_folder,
    table_rows,
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ingested:
    snapshot: Snapshot
    changed_rows: int


def ingest(file: ProjectFile, allow_removal: bool = False) -> Ingested:
    """Commit a snapshot if any source has changed. The caller holds the store's lock."""
    project, store = file.project, file.store
    with store.scratch() as folder:
        ingestion = _Ingestion(file, folder, allow_removal)
        for source in sorted(project.sources, key=lambda source: source != project.lead):
            ingestion.add(source)
        snapshot, previous = ingestion.snapshot(), ingestion.previous
        if previous and not ingestion.changed_rows and _layout(previous) == _layout(snapshot):
            logger.info("No source has changed since snapshot %d", previous.number)
            return Ingested(previous, 0)
        (folder / MANIFEST).write_text(snapshot.model_dump_json(indent=1), "utf-8")
        with store.committing(snapshot_folder(store, snapshot.number)) as staged:
            folder.rename(staged)
    rebuild_catalog(store)
    logger.info("Snapshot %d has %s new or changed", snapshot.number, counted(ingestion.changed_rows, "row"))
    return Ingested(snapshot, ingestion.changed_rows)


def _layout(snapshot: Snapshot) -> object:
    return snapshot.frequency, snapshot.calendar, [table.source for table in snapshot.tables.values()]


class _Ingestion:
    """A snapshot in the making, in `folder`."""

    def __init__(self, file: ProjectFile, folder: Path, allow_removal: bool) -> None:
        self._file, self._folder, self._allow_removal = file, folder, allow_removal
        self._project, self._store = file.project, file.store
        self.previous = newest_snapshot(self._store)
        self._number = self.previous.number + 1 if self.previous else 1
        same_frequency = self.previous and self.previous.frequency == self._project.frequency
        self._calendar = self.previous.calendar if self.previous and same_frequency else None
        self._tables: dict[str, Table] = {}
        self.changed_rows = 0

    def add(self, source: Source) -> None:
        """Stage a source's changes. The lead source comes first, since it fixes the calendar."""
        files = find_files(source.path, self._file.folder, self._store.root)
        digests = {file.name: file.digest() for file in files}
        before = self.previous.tables.get(source.label) if self.previous else None
        calendar = self._calendar
        if before and self.previous and (before.source, self.previous.calendar) == (source, calendar):
            fresh = [file for file in files if before.files.get(file.name) != digests[file.name]]
            if source.mode == "upsert":
                files, digests = fresh, before.files | digests
            if digests == before.files:
                self._tables[source.label] = before
                return
        if source == self._project.lead and not (before and source.mode == "upsert"):
            calendar = None  # a whole history decides its own calendar, but one more day cannot
        logger.info("Reading %s", source.label)
        with self._store.scratch() as scratch, connect(scratch) as database:
            calendar = stage_rows(Delivery(database, source, files, scratch), self._project, calendar)
            key = _table_key(source, calendar)
            deltas = len(list(self._store.snapshots.glob(f"*/{key}.parquet")))
            stage_changes(database, source, table_rows(self._store, key, source) if deltas else None)
            if deltas and not self._allow_removal:
                refuse_large_removal(database, source)
            changed = count(database, "changes")
            if changed or not (deltas and before and before.holds(source)):
                write_changes(database, self._number, self._folder / f"{key}.parquet")
                deltas += 1
            totals = f"SELECT count(*), min({'period' if source.time else 'NULL'}) FROM updated"
            ((rows, first),) = database.execute(totals).fetchall()
        self._calendar = calendar
        self.changed_rows += changed
        self._tables[source.label] = Table(
            source=source, key=key, files=digests, rows=rows, deltas=deltas, first_period=first
        )

    def snapshot(self) -> Snapshot:
        assert self._calendar
        keys = {table.key for table in self._tables.values()}
        for label, table in self.previous.tables.items() if self.previous else ():
            if table.source.mode == "upsert" and table.key not in keys and not self._allow_removal:
                raise NightcastError(
                    f"The store holds {counted(table.rows, 'row')} delivered to the upsert source '{label}', "
                    f"which the project no longer reaches. If only its path changed, give it `name: {label}`. "
                    f"To go on without those rows, {OVERRIDE}."
                )
        return Snapshot(
            number=self._number,
            committed_at=clock.now(self._project),
            frequency=self._project.frequency,
            calendar=self._calendar,
            tables={source.label: self._tables[source.label] for source in self._project.sources},
        )


def _table_key(source: Source, calendar: Calendar) -> str:
    """Rows are versions of each other only while their key columns and periods mean the same."""
    grid = (calendar.unit, calendar.step, calendar.origin, calendar.numbered, bool(calendar.zone))
    return fingerprint(source.label, sorted(key_columns(source)), grid if source.time else None)
