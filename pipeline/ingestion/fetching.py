"""This module gives a source as local files, whether it lies in a folder, a bucket or a database."""

from dataclasses import dataclass
from pathlib import Path

from ..config.source import Source
from ..store.store import Store
from .databases import copy_from_database
from .downloads import download
from .files import DataFile, find_files


@dataclass(frozen=True)
class Fetcher:
    folder: Path  # Relative paths start here.
    store_root: Path  # No source reads the files under this.
    store: Store  # It keeps the downloads.
    zone: str

    def fetch(self, source: Source, scratch: Path) -> tuple[list[DataFile], list[DataFile]]:
        """Return a source's files, and those of its `calendar`. A database's rows are copied to `scratch`."""
        calendar = source.calendar_source
        return self._files(source, scratch), self._files(calendar, scratch) if calendar else []

    def _files(self, source: Source, scratch: Path) -> list[DataFile]:
        if source.is_in_bucket:
            return download(source.path, self.store)
        if source.table or source.query:
            return [copy_from_database(source, self.folder, scratch, self.zone)]
        return find_files(source.path, self.folder, self.store_root)
