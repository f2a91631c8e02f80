"""Tell from the store alone whether a run is at work in it, or was killed there."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel

from .store import Store

MARKER = ".running"
RESERVATION = ".reserved"
SECONDS_BETWEEN_LOOKS = 1
logger = logging.getLogger(__name__)


class Reservation(BaseModel):
    """A run whose steps each have a process holds no lock between them. This keeps its place while it lives."""

    run_id: str
    pid: int
    seen_at: float


@contextmanager
def running(store: Store, run_id: str | None = None) -> Iterator[None]:
    """Hold the store for a run, with a marker that only a kill leaves behind."""
    for attempt in count():
        with store.locked():
            held = _reservation(store)
            if not held or held.run_id == run_id or not is_alive(held.pid, held.seen_at):
                (store.root / RESERVATION).unlink(missing_ok=True)
                (store.root / MARKER).touch()
                try:
                    yield
                finally:
                    (store.root / MARKER).unlink()
                return
        if not attempt:
            logger.info("Waiting for run %s to finish with the store", held.run_id)
        time.sleep(SECONDS_BETWEEN_LOOKS)


def reserve(store: Store, reservation: Reservation) -> None:
    """Keep other runs out until this one's next step. The caller is `running`."""
    (store.root / RESERVATION).write_text(reservation.model_dump_json(), "utf-8")


def _reservation(store: Store) -> Reservation | None:
    with suppress(FileNotFoundError, ValueError):  # A kill may leave it empty.
        return Reservation.model_validate_json((store.root / RESERVATION).read_bytes())
    return None


def is_alive(pid: int | None, seen_at: float) -> bool:
    """Say whether a process lives. A younger one, as after a reboot, only has the same number."""
    try:
        process = psutil.Process(pid)
        return process.create_time() <= seen_at and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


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
