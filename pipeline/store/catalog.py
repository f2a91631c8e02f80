"""`catalog.duckdb`: views over the store's Parquet files, for any DuckDB client."""

import shutil
from contextlib import suppress

import duckdb
from pydantic import BaseModel

from ..core.errors import NightcastError
from ..core.fingerprint import fingerprint
from ..core.sql import Database, literal, read_parquet
from .checksums import checksum
from .record_index import RecordIndex
from .records import list_records
from .snapshots import Snapshot, newest_snapshot
from .store import Store, names_in
from .versions import FORECASTS
from .views import LATEST_COLUMNS, PINNED_FILES, view_definitions

CATALOG_VERSION = 6  # Raise it when the views change, so that older catalogs are rebuilt.
CONTENTS = "catalog.json"


class Contents(BaseModel):
    """What the catalog holds. To create a view, DuckDB opens all its files, so one that is unchanged is kept."""

    checksum: int
    state: str
    basis: str  # This fingerprints whatever could change the type of a view's column.
    definitions: dict[str, str]


def update_catalog(store: Store, just_written: bool = False) -> None:
    """Set damaged records aside, and bring the catalog up to date. The caller holds the store's lock.

    New records are not read back if the caller has `just_written` them.
    """
    index, before = RecordIndex.read(store), _contents(store)
    if not (snapshot := newest_snapshot(store)) or (before and before.state == _state(store) and index.is_current):
        return
    with duckdb.connect() as database:
        updated, damaged = index.updated(database, just_written)
        for path in damaged:  # One unreadable file would break its view for every date.
            store.set_aside(path)
        if updated != index:
            updated.save()
        for newest in list_records(store, FORECASTS)[-1:]:
            with store.committing(store.root / LATEST_COLUMNS) as staged:
                database.execute(f"COPY (FROM {read_parquet(newest.path)} LIMIT 0) TO {literal(staged)}")
        _write_catalog(database, updated, snapshot, before)


def _write_catalog(database: Database, index: RecordIndex, snapshot: Snapshot, before: Contents | None) -> None:
    store, state = index.store, _state(index.store)
    definitions = _definitions(database, index, snapshot)
    basis = fingerprint(CATALOG_VERSION, list(definitions), snapshot.structure, index.schemas)
    kept = before.definitions if before and before.basis == basis else {}
    # It is replaced by rename, so that a connected client never blocks it.
    with store.committing(store.catalog) as staged:
        if kept:
            shutil.copyfile(store.catalog, staged)
        # The oldest file format lets clients of older DuckDB versions connect.
        database.execute(f"ATTACH {literal(staged)} AS staged (STORAGE_VERSION 'v1.0.0'); USE staged")
        _create(database, {name: sql for name, sql in definitions.items() if kept.get(name) != sql})
        database.execute("CHECKPOINT; USE memory; DETACH staged")
    contents = Contents(checksum=checksum(store.catalog), state=state, basis=basis, definitions=definitions)
    store.write_text(store.root / CONTENTS, contents.model_dump_json())


def _contents(store: Store) -> Contents | None:
    """Return None if the catalog is missing or damaged, or if a run was killed before it could describe it."""
    with suppress(FileNotFoundError, ValueError):
        contents = Contents.model_validate_json((store.root / CONTENTS).read_bytes())
        return contents if contents.checksum == checksum(store.catalog) else None
    return None


def _is_current(store: Store) -> bool:
    """A catalog is stale if the store has moved, or if a run was killed before it could update it."""
    contents = _contents(store)
    return contents is not None and contents.state == _state(store)


def _state(store: Store) -> str:
    """Fingerprint which files there are. Names are counted too, since some file systems keep only whole seconds."""
    paths = [store.snapshots, *sorted(store.records.glob("*")), *store.root.glob(LATEST_COLUMNS)]
    counts = [len(names_in(folder)) for folder in (store.snapshots, store.records / FORECASTS)]
    return fingerprint(CATALOG_VERSION, counts, [(path, path.stat().st_mtime_ns) for path in paths])


def repair_catalog(store: Store) -> bool:
    """Look at every record for a reader, who neither waits for a run nor needs to write. Say if anything changed."""
    if not newest_snapshot(store) or (_is_current(store) and RecordIndex.read(store).is_current):
        return False
    with suppress(OSError), store.locked(wait=False):
        update_catalog(store)
        return True
    return False


def open_catalog(store: Store) -> Database:
    """Open a read-only connection for a query or two. If the catalog is stale, the views are made in memory."""
    if not (snapshot := newest_snapshot(store)):
        raise NightcastError(f"The store {store.root} is empty. Start with `nightcast run`.")
    # Connecting by path would reuse any open instance of the file that this one replaced.
    database = duckdb.connect()
    if (_is_current(store) or repair_catalog(store)) and (contents := _contents(store)):
        database.execute(f"ATTACH {literal(store.catalog)} AS nightcast (READ_ONLY); USE nightcast")
        _create(database, {name: sql for name, sql in contents.definitions.items() if name == PINNED_FILES})
    else:
        index, _ = RecordIndex.read(store).updated(database)
        _create(database, _definitions(database, index, snapshot))
    return database


def _definitions(database: Database, index: RecordIndex, snapshot: Snapshot) -> dict[str, str]:
    return {"MACRO store_root()": literal(index.store.root)} | view_definitions(database, index, snapshot)


def _create(database: Database, definitions: dict[str, str]) -> None:
    for name, sql in definitions.items():
        database.execute(f"CREATE OR REPLACE {name} AS {sql}")
