"""Finding the damaged files of a store before a run trips over them. The caller holds the store's lock."""

import logging
import math
from pathlib import Path

import duckdb
import polars as pl

from ..core.sql import Database, read_parquet
from .cache import MANIFEST, OutputManifest, checksums
from .records import read_manifest
from .store import Store

logger = logging.getLogger(__name__)


def set_aside_damaged_records(store: Store) -> None:
    """One unreadable file would break its view for every date, and a record cannot be made again."""
    last_checked = store.catalog.stat().st_mtime if store.catalog.exists() else math.inf
    with duckdb.connect() as database:
        for path in list(store.records.glob("*/*.parquet")):
            if not _is_readable(database, path, in_full=path.stat().st_mtime > last_checked):
                store.set_aside(path)


def _is_readable(database: Database, path: Path, in_full: bool) -> bool:
    """Read the footer. To read every value too would take too long for all of a store's records."""
    try:
        read_manifest(path)
        if in_full:
            database.execute(f"SELECT max(hash(COLUMNS(*))) FROM {read_parquet(path)}").fetchall()
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.Error, pl.exceptions.PolarsError, KeyError, ValueError):
        return False
    return True


def discard_damaged_outputs(store: Store) -> None:
    """Remove each damaged output from the cache, and those that use it, so that the next run makes them again."""
    manifests = {folder: _verified_manifest(folder) for folder in store.cache.glob("*/*/")}
    damaged = [folder for folder, manifest in manifests.items() if not manifest]
    for folder in damaged:
        logger.warning("Warning: %s is damaged. It is removed from the cache, and a run makes it again.", folder)
    keys = {folder.name for folder in damaged}
    users = [folder for folder, manifest in manifests.items() if manifest and keys.intersection(manifest.uses)]
    for folder in users + damaged:  # In this order, a kill leaves no output without those that it uses.
        store.discard(folder)


def _verified_manifest(folder: Path) -> OutputManifest | None:
    try:
        manifest = OutputManifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return manifest if manifest.checksums.items() <= checksums(folder).items() else None
