"""An ingestion reads what is new in every source, and commits all of it or nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..config import clock
from ..config.file import ProjectFile
from ..config.source import Source
from ..core.calendar import Calendar
from ..core.errors import counted
from ..core.fingerprint import fingerprint
from ..core.sql import Database, connect, count
from ..store.catalog import update_catalog
from ..store.columns import key_columns
from ..store.snapshot_files import MANIFEST, compact, first_file, snapshot_folder
from ..store.snapshots import InferredFormats, ManifestEntry, Snapshot, Table, newest_snapshot, reading_zone, table_rows
from ..store.store import Store
from ..store.upkeep import prepare_store
from .appends import add_stored_rows, plan_append
from .arrivals import recording_state
from .changes import RepeatedKeyError, stage_changes, write_changes, write_empty_changes
from .copies import without_copies
from .delivery import Delivery
from .downloads import prune_downloads
from .fetching import Fetcher
from .file_manifest import build_file_manifest, delivery_number
from .files import DataFile
from .overlaps import refuse_repeats, refuse_shrinking
from .removal import refuse_large_removal, refuse_stranded_rows, removes_targets
from .rows import stage_rows

ADVANCES_KEPT = 30
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ingested:
    snapshot: Snapshot
    changed_rows: int


def ingest(file: ProjectFile, allow_removal: bool = False, store: Store | None = None) -> Ingested:
    """Commit a snapshot if any source has changed, by default to the project's store. The caller holds its lock."""
    project, store = file.project, store or Store.of(file)
    prepare_store(store)
    with recording_state(file, store), store.scratch() as folder:
        ingestion = _Ingestion(file, store, folder, allow_removal)
        fetcher = Fetcher(file.folder, file.store_root, store, project.timezone)
        prune_downloads(store, project.inputs)
        for source in sorted(project.sources, key=lambda source: source != project.lead):
            with store.scratch() as scratch:
                ingestion.add(source, *fetcher.fetch(source, scratch))
        snapshot, previous = ingestion.snapshot(), ingestion.previous
        if previous and not allow_removal:
            refuse_stranded_rows(previous, snapshot)
        if previous and not ingestion.changed_rows and previous.structure == snapshot.structure:
            logger.info("No source has changed since snapshot %d", previous.number)
            return Ingested(previous, 0)
        (folder / MANIFEST).write_text(snapshot.model_dump_json(indent=1), "utf-8")
        with store.committing(snapshot_folder(store, snapshot.number)) as staged:
            folder.rename(staged)
    if not store.is_temporary:  # Its catalog is made if it is ever read.
        update_catalog(store)
    for table in snapshot.tables.values():
        compact(store, table.key, project.budget)
    logger.info("Snapshot %d has %s new or changed", snapshot.number, counted(ingestion.changed_rows, "row"))
    return Ingested(snapshot, ingestion.changed_rows)


class _Ingestion:
    """This builds the next snapshot in `folder`, one source at a time."""

    def __init__(self, file: ProjectFile, store: Store, folder: Path, allow_removal: bool) -> None:
        self._folder, self._allow_removal = folder, allow_removal
        self._project, self._store = file.project, store
        self.previous = newest_snapshot(self._store)
        self._number = self.previous.number + 1 if self.previous else 1
        same_frequency = self.previous and self.previous.frequency == self._project.frequency
        self._calendar = self.previous.calendar if self.previous and same_frequency else None
        self._tables: dict[str, Table] = {}
        self._calendar_files: list[DataFile] = []  # These date the codes of the source that is being added.
        self.changed_rows = 0

    def add(self, source: Source, files: list[DataFile], calendar_files: list[DataFile]) -> None:
        """Stage a source's changes. The lead source comes first, since it fixes the calendar."""
        before = self.previous.tables.get(source.label) if self.previous else None
        self._calendar_files = calendar_files
        if source.mode != "upsert":  # An upsert counts each key once, and a copy may undo a correction on purpose.
            files = without_copies(files, source)
        stage = self._append if source.mode == "append" else self._replace
        self._tables[source.label] = stage(source, files, before)

    def _replace(self, source: Source, files: list[DataFile], before: Table | None) -> Table:
        """Read the new and changed files of a full or upsert source, whose rows take the place of stored ones."""
        file_manifest = build_file_manifest(files, source, before, self._number)
        read_alike = before is not None and self._read_alike(before, source)
        files = [replace(file, delivery=file_manifest[file.name].delivery) for file in files]
        read = {(entry.delivery, entry.digest) for entry in before.files.values()} if before and read_alike else ()
        fresh = [file for file in files if (file.delivery, file_manifest[file.name].digest) not in read]
        if is_upsert := source.mode == "upsert":
            files = fresh = sorted(fresh, key=lambda file: file.delivery)
            file_manifest = (before.files if before else {}) | file_manifest
        if before and read_alike and (not files or file_manifest == before.files):
            return before.model_copy(update={"source": source, "files": file_manifest})
        # Files that add up to a period are read together. So are those that repeat a row, to name both places.
        if 0 < len(fresh) < len(files) and not source.aggregate:
            with suppress(RepeatedKeyError):
                return self._read(source, fresh, file_manifest, before, keeps_stored=False)
        return self._read(source, files, file_manifest, before, keeps_stored=is_upsert)

    def _append(self, source: Source, files: list[DataFile], before: Table | None) -> Table:
        """Add the rows of the files that are new to the stored ones."""
        joined = before if before and before.key == _table_key(source, self._calendar_for(source, files)) else None
        read_alike = joined is not None and joined.holds(self._project, source)
        plan = plan_append(files, source, joined, read_alike)
        if joined and not plan.files:
            if not read_alike:
                with self._database() as (database, _):
                    write_empty_changes(database, source, self._number, self._folder / f"{joined.key}.parquet")
            return joined.model_copy(update={"source": source, "zone": reading_zone(self._project, source)})
        files = [replace(file, delivery=delivery_number(self._number, index)) for index, file in enumerate(plan.files)]
        table = self._read(source, files, plan.inherited, before, plan.keeps_stored)
        return table.model_copy(update={"appended": plan.appended})

    def _calendar_for(self, source: Source, files: list[DataFile]) -> Calendar:
        """Return the calendar. After a change of `frequency`, only the lead source's rows can tell it."""
        if not self._calendar:
            with self._database() as (database, scratch):
                delivery = Delivery(database, source, files, InferredFormats(), scratch, self._calendar_files)
                self._calendar = stage_rows(delivery, self._project, None, whole=True, stored=())
        return self._calendar

    @contextmanager
    def _database(self) -> Iterator[tuple[Database, Path]]:
        with self._store.scratch() as scratch, connect(scratch, self._project.budget) as database:
            yield database, scratch

    def _read_alike(self, before: Table, source: Source) -> bool:
        """Say whether the files that have been read would give the same rows again."""
        same_calendar = self.previous is not None and self.previous.calendar == self._calendar
        same_calendar &= before.calendar_digests == tuple(file.digest for file in self._calendar_files)
        return same_calendar and before.source.mode == source.mode and before.holds(self._project, source)

    def _read(
        self,
        source: Source,
        files: list[DataFile],
        file_manifest: dict[str, ManifestEntry],
        before: Table | None,
        keeps_stored: bool,
    ) -> Table:
        if len(file_manifest) > 1 or len(files) > 1:
            logger.info("Reading %s: %s", source.label, counted(len(files), "file"))
        else:
            logger.info("Reading %s", source.label)
        unread = {entry.delivery for entry in file_manifest.values()} - {file.delivery for file in files}
        calendar, formats, span = self._calendar, InferredFormats(), tuple[int, ...]()
        if before and (keeps_stored or unread):
            formats = before.inferred_formats.model_copy(deep=True)
            if calendar and before.key == _table_key(source, calendar):
                span = tuple(period for period in (before.first_period, before.last_period) if period is not None)
        elif source == self._project.lead:
            calendar = None  # A whole history decides its own calendar, but one more day cannot.
        with self._database() as (database, scratch):
            delivery = Delivery(database, source, files, formats, scratch, self._calendar_files)
            calendar = stage_rows(delivery, self._project, calendar, whole=not unread, stored=span)
            key = _table_key(source, calendar)
            stored = table_rows(self._store, key, source) if first_file(self._store, key) else None
            if source.mode != "full" and source.aggregate and source.time:
                self._meet_earlier_rows(delivery, stored if keeps_stored else None, calendar)
            self.changed_rows += stage_changes(
                database, source, stored, [file.delivery for file in files], sorted(unread), keeps_stored
            )
            is_safe = self._allow_removal or (before and before.key == key and not removes_targets(database, source))
            if self.previous and not is_safe and (old := self._replaced(source, key, before)):
                refuse_large_removal(database, self._store, self.previous, old, source, calendar)
            if count(database, "changes") or not (stored and before and before.holds(self._project, source)):
                write_changes(database, self._number, self._folder / f"{key}.parquet")
            period = "period" if source.time else "NULL"
            totals = f"SELECT count(*), min({period}), max({period}) FROM updated"
            ((rows, first, last),) = database.execute(totals).fetchall()
        self._calendar, advances = calendar, before.advances if before else ()
        if last is not None and (not before or before.last_period is None or last > before.last_period):
            advances += (clock.now(self._project),)
        return Table(
            source=source,
            zone=reading_zone(self._project, source),
            key=key,
            files=file_manifest,
            calendar_digests=tuple(file.digest for file in self._calendar_files),
            inferred_formats=formats,
            rows=rows,
            first_period=first,
            last_period=last,
            advances=advances[-ADVANCES_KEPT:],
        )

    def _meet_earlier_rows(self, delivery: Delivery, stored: str | None, calendar: Calendar) -> None:
        """Check that transactions suit their source's mode, and add the stored ones if it is `append`."""
        is_append = delivery.source.mode == "append"
        if not self._allow_removal:
            refuse = refuse_repeats if is_append else refuse_shrinking
            refuse(delivery, stored, calendar, first_delivery=delivery_number(self._number, 0))
        if is_append and stored:
            add_stored_rows(delivery.database, delivery.source, stored)

    def _replaced(self, source: Source, key: str, before: Table | None) -> Source | None:
        """Return the source whose whole history this one replaces: itself, or one that the project has dropped."""
        if before and before.key == key:
            return before.source if source.mode == "full" else None
        labels = {source.label for source in self._project.sources}
        gone = [table for label, table in self.previous.tables.items() if label not in labels] if self.previous else []
        sources = (table.source for table in ([before] if before else gone))
        return next((old for old in sources if old.mode == "full" and set(old.target) & set(source.target)), None)

    def snapshot(self) -> Snapshot:
        assert self._calendar
        return Snapshot(
            number=self._number,
            committed_at=clock.now(self._project),
            removal_allowed=self._allow_removal,
            frequency=self._project.frequency,
            calendar=self._calendar,
            tables={source.label: self._tables[source.label] for source in self._project.sources},
        )


def _table_key(source: Source, calendar: Calendar) -> str:
    """Return a key that changes with the meaning of the key columns and periods, after which old rows do not count."""
    grid = calendar.grid if source.time or source.lifecycle_dates else None
    return fingerprint(source.label, sorted(key_columns(source)), bool(source.aggregate), grid)
