"""Tell from the store alone whether a run is at work in it, or was killed there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from .store import Store

MARKER = ".running"


@contextmanager
def running(store: Store) -> Iterator[None]:
    """Hold the store for a run, with a marker that only a kill leaves behind."""
    with store.locked():
        (store.root / MARKER).touch()
        try:
            yield
        finally:
            (store.root / MARKER).unlink()


def is_in_use(store: Store) -> bool:
    try:
        with FileLock(store.lock_file, blocking=False):
            return False
    except Timeout:
        return True


def was_killed(store: Store) -> bool:
    """Say whether the last run to hold the store died with it."""
    marker = store.root / MARKER
    with suppress(OSError):  # Someone who may only read the store cannot try its lock.
        return marker.exists() and not is_in_use(store) and marker.exists()  # The run may end in between.
    return False
