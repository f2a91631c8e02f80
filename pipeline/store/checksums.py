"""Checksums of the files that can be made again, by which a damaged one is found before it is read."""

import zlib
from functools import lru_cache
from pathlib import Path

BLOCK_BYTES = 2**20


def checksum(path: Path) -> int:
    """Return a file's CRC-32. A process reads the file again only once it has changed."""
    status = path.stat()
    return _crc32(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=20_000)
def _crc32(path: Path, *_: int) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return crc
