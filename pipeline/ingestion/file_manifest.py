"""Which files of a source have been read, and in which order they were delivered."""

from collections.abc import Sequence

from ..config.source import Source
from ..store.snapshots import Receipt, Table
from .files import DataFile

SNAPSHOT_SHIFT = 32  # a delivery's number is its snapshot's in the high bits, and its place among the files


def issue_receipts(
    files: Sequence[DataFile], source: Source, before: Table | None, snapshot: int
) -> dict[str, Receipt]:
    """A file that has been read keeps its receipt, also if it moved along with the source's `path`."""
    earlier = before.files if before else {}
    moved = {old.digest: old for old in earlier.values()} if before and before.source.path != source.path else {}
    receipts = {}
    for index, file in enumerate(files):
        new = Receipt(digest=file.digest(), delivery=(snapshot << SNAPSHOT_SHIFT) + index)
        old = earlier.get(file.name)
        if old and source.mode == "full":  # its rows keep their number, so that only those that changed are stored
            new.delivery = old.delivery
        receipts[file.name] = old if old and old.digest == new.digest else moved.get(new.digest, new)
    return receipts
