"""The files of the snapshots, and their compaction, which spares a run from opening one for each night.

A compacted file holds all of a table's changes up to some snapshot, with every version of every row.
The snapshots stay as they are, so it can be deleted at any time.
"""

from contextlib import suppress
from pathlib import Path

from ..core.budget import Budget
from ..core.fingerprint import fingerprint
from ..core.sql import connect, literal, read_parquet
from .checksums import checksum
from .store import Store, names_in

MANIFEST = "manifest.json"
MOST_LOOSE_FILES = 10


def snapshot_folder(store: Store, number: int) -> Path:
    return store.snapshots / f"{number:06}"


def snapshot_numbers(store: Store) -> list[int]:
    return sorted(int(name) for name in names_in(store.snapshots) if name.isdigit())


def first_file(store: Store, key: str) -> Path | None:
    """Return the file of a table's first load."""
    paths = (snapshot_folder(store, number) / f"{key}.parquet" for number in snapshot_numbers(store))
    return next(filter(Path.exists, paths), None)


def table_files(store: Store, key: str) -> list[Path]:
    """Return few files that together hold a table: its first load, its compacted changes, and those since."""
    if not (first := first_file(store, key)):
        return []
    compacted = sorted((store.compacted / key).glob("*.parquet"))[-1:]
    covered = _last_snapshot(compacted[0]) if compacted else int(first.parent.name)
    later = (snapshot_folder(store, number) / first.name for number in snapshot_numbers(store) if number > covered)
    return [first, *compacted, *filter(Path.exists, later)]


def compact(store: Store, key: str, budget: Budget) -> None:
    """Merge a table's changes once there are many files of them. The caller holds the store's lock."""
    changes = table_files(store, key)[1:]
    if len(changes) <= MOST_LOOSE_FILES:
        return
    with store.scratch() as scratch, connect(scratch, budget) as database:
        merged = scratch / "merged.parquet"
        database.execute(f"COPY (FROM {read_parquet(changes)}) TO {literal(merged)} (COMPRESSION zstd)")
        path = store.compacted / key / _name(store, merged, int(changes[-1].parent.name))
        with store.committing(path) as staged:
            merged.rename(staged)
    for earlier in set(path.parent.glob("*.parquet")) - {path}:
        earlier.unlink()


def discard_damaged_compactions(store: Store) -> None:
    """Remove each file that is damaged, or whose last snapshot is no longer the one that it was made from."""
    for path in list(store.compacted.glob("*/*.parquet")):
        with suppress(FileNotFoundError, ValueError):
            if path.name == _name(store, path, _last_snapshot(path)):
                continue
        path.unlink()


def _name(store: Store, merged: Path, last: int) -> str:
    return f"{last:06}-{fingerprint(checksum(merged), checksum(snapshot_folder(store, last) / MANIFEST))}.parquet"


def _last_snapshot(compacted: Path) -> int:
    return int(compacted.name.partition("-")[0])
