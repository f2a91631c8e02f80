"""The file manifest says which files of a source have been read, and in which order they were delivered."""

from collections.abc import Sequence

from ..config.source import Source
from ..store.snapshots import ManifestEntry, Table
from .files import DataFile

SNAPSHOT_SHIFT = 32  # A delivery's number is its snapshot's in the high bits, and its place among the files.


def delivery_number(snapshot: int, index: int) -> int:
    return (snapshot << SNAPSHOT_SHIFT) + index


def build_file_manifest(
    files: Sequence[DataFile], source: Source, before: Table | None, snapshot: int
) -> dict[str, ManifestEntry]:
    """Return an entry for each file. One that has been read keeps its entry, even if the source's `path` moved."""
    earlier = before.files if before else {}
    moved = {old.digest: old for old in earlier.values()} if before and before.source.path != source.path else {}
    manifest = {}
    for index, file in enumerate(files):
        new = ManifestEntry(digest=file.digest, delivery=delivery_number(snapshot, index))
        old = earlier.get(file.name)
        if old and source.mode == "full":  # Its rows keep their number, so that only changed ones are stored.
            new.delivery = old.delivery
        manifest[file.name] = old if old and old.digest == new.digest else moved.get(new.digest, new)
    return manifest
