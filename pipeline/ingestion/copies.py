"""This module tells a file that is a copy of another, so that its rows are not counted twice."""

import logging
import re
from pathlib import Path

from ..config.source import Source
from .files import DataFile

COPY_MARK = re.compile(r"( ?\(\d+\)| - Copy| copy( \d+)?)+$")  # Browsers and file managers add these to a name.
logger = logging.getLogger(__name__)


def without_copies(files: list[DataFile], source: Source) -> list[DataFile]:
    """Return the first file with each content, and name the others in the log."""
    originals: dict[tuple[object, ...], DataFile] = {}
    for file in sorted(files, key=lambda file: bool(COPY_MARK.search(file.stem))):
        original = originals.setdefault(content_key(file.name, file.digest, source), file)
        if original != file:
            note_copy(file.name, original.name)
    kept = set(originals.values())
    return [file for file in files if file in kept]


def content_key(name: str, digest: str, source: Source) -> tuple[object, ...]:
    """Return what files with the same rows share: their bytes, and any column that their paths give."""
    file = DataFile(Path(name), name)
    folders = sorted((column, value) for column, value in file.partitions.items() if column in source.file_columns)
    names_a_series = source.file_id and file.suffix != ".zip"  # In an archive, the members' names are the ids.
    return digest, *folders, COPY_MARK.sub("", file.stem) if names_a_series else None


def note_copy(name: str, original: str) -> None:
    logger.warning("%s has the same content as %s, so it is passed over.", name, original)
