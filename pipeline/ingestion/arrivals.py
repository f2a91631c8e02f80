"""Tell cheaply whether the source files have changed since they were last ingested."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..config.file import ProjectFile
from ..core.errors import NightcastError
from ..core.fingerprint import fingerprint
from ..store.store import Store
from .buckets import list_objects
from .files import find_files

INGESTED_STATE = "ingested-files.txt"


def state_of_files(file: ProjectFile) -> str | None:
    """Fingerprint the names, sizes and times of the source files, or return None if one is missing."""
    with suppress(NightcastError, FileNotFoundError):  # A file may be gone while it is replaced.
        sources = file.project.inputs
        local = (source for source in sources if source.is_local)
        found = [each for source in local for each in find_files(source.path, file.folder, file.store_root)]
        stats = [(each.name, each.path.stat().st_size, each.path.stat().st_mtime_ns) for each in found]
        buckets = (source for source in sources if source.is_in_bucket)
        return fingerprint([*stats, *(each.version for source in buckets for each in list_objects(source.path))])
    return None


def ingested_state(file: ProjectFile) -> str | None:
    with suppress(FileNotFoundError):
        return (file.store_root / INGESTED_STATE).read_text("utf-8", errors="replace")
    return None


@contextmanager
def recording_state(file: ProjectFile, store: Store) -> Iterator[None]:
    """Record how the files stood before an ingestion, once it has succeeded."""
    state = state_of_files(file)
    yield
    if state and state != ingested_state(file):
        store.write_text(store.root / INGESTED_STATE, state)
