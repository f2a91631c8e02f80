"""A temporary store in which past dates look as they do in a project's own."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...config.file import ProjectFile
from ...core.errors import NightcastError
from ...store.point_in_time import LIVE_MOMENT
from ...store.snapshots import Snapshot, newest_snapshot
from ...store.store import Store


@contextmanager
def scratch_store(file: ProjectFile, beside: ProjectFile) -> Iterator[Store]:
    """Give a store for `file` that holds only what its sources said when, and remove it afterwards.

    It lies next to the project's own store, where there is room and Dask workers can see it. Its name is hidden,
    so that no source reads it.
    """
    parent = next(folder for folder in file.store_root.parents if folder.exists())
    # Not a TemporaryDirectory, whose private mode would keep out Dask workers that run as another user.
    store = Store(parent / f".nightcast-compare-{uuid.uuid4().hex}", file.project.name, is_temporary=True)
    try:
        store.root.mkdir()
    except OSError as error:
        raise NightcastError(f"Cannot make a scratch store in {parent}: {error.strerror}.") from None
    try:
        if original := _store_with_history(file, beside):
            _copy_history(original, store)
        yield store
    finally:
        shutil.rmtree(store.root, ignore_errors=True)


def _store_with_history(file: ProjectFile, beside: ProjectFile) -> Store | None:
    """Return the store whose snapshots stand for the past of `file`.

    A variant that reads the same data borrows them from the project. Otherwise it alone would see later corrections.
    """
    if (snapshot := _own_snapshot(beside)) and snapshot.serves(file.project) and _places(file) <= _places(beside):
        return Store.of(beside)
    return Store.of(file) if _own_snapshot(file) else None


def _own_snapshot(file: ProjectFile) -> Snapshot | None:
    Store(file.store_root)  # This refuses a folder that is no store at all.
    try:
        return newest_snapshot(Store.of(file))
    except NightcastError:  # A renamed copy of a project file still names the original's store.
        return None


def _places(file: ProjectFile) -> set[str | Path]:
    return {
        (file.folder / Path(source.path).expanduser()).resolve() if source.is_local else source.path
        for source in file.project.sources
    }


def _copy_history(original: Store, store: Store) -> None:
    """Copy the snapshots and the moments of live runs. Each appears by one rename, so this needs no lock."""
    with store.committing(store.snapshots) as staged:
        shutil.copytree(original.snapshots, staged, copy_function=shutil.copyfile)
    for moment in original.dates.glob(f"*/{LIVE_MOMENT}"):
        store.write_text(store.dates / moment.relative_to(original.dates), moment.read_text())
