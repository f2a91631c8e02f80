"""The store's folders, its lock, and the atomic steps by which anything enters it."""

import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ..config.file import ProjectFile
from ..core.errors import NightcastError
from .versions import preference

FORMAT_VERSION = 1
logger = logging.getLogger(__name__)


class Header(BaseModel):
    format: int
    project: str | None = None


def record_name(path: Path) -> tuple[date, str, int]:
    """Read the date, kind and version from a record's name."""
    as_of, kind, version = path.stem.split("_")
    return date.fromisoformat(as_of), kind, int(version)


@dataclass(frozen=True)
class Store:
    root: Path
    project: str | None = None  # if given, the store must be this project's, and a new one becomes so

    @classmethod
    def of(cls, file: ProjectFile) -> Self:
        return cls(file.store_root, file.project.name)

    def __post_init__(self) -> None:
        if not (header := self._read_header()):
            return
        if header.format > FORMAT_VERSION:
            raise NightcastError(
                f"The store {self.root} has format {header.format}, and this Nightcast reads up to "
                f"{FORMAT_VERSION}. Upgrade Nightcast to open it."
            )
        if self.project and header.project != self.project:
            raise NightcastError(
                f"The store {self.root} belongs to the project '{header.project}'. Give '{self.project}' a `store` "
                f'of its own. If you only renamed the project, change "project" in {self._header} to match.'
            )

    def _read_header(self) -> Header | None:
        """Return None for a store that is yet to be made. Any other folder is refused, since pruning deletes in it."""
        advice = "Set `store` to a new or empty folder."
        try:
            names = [path.name for path in self.root.iterdir()]
            if all(name.startswith(".") or name == "lost+found" for name in names):
                return None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise NightcastError(f"Cannot use {self.root} as the store: {error.strerror}. {advice}") from None
        try:
            return Header.model_validate_json(self._header.read_bytes())
        except (FileNotFoundError, ValidationError):
            raise NightcastError(f"{self.root} holds other files and is not a Nightcast store. {advice}") from None

    @property
    def snapshots(self) -> Path:
        return self.root / "snapshots"

    @property
    def records(self) -> Path:
        return self.root / "records"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def dates(self) -> Path:
        return self.root / "dates"

    @property
    def catalog(self) -> Path:
        return self.root / "catalog.duckdb"

    @property
    def _header(self) -> Path:
        return self.root / "store.json"

    @property
    def lock_file(self) -> Path:
        return self.root / ".lock"

    @property
    def _staging(self) -> Path:
        return self.root / ".staging"

    def record_files(self, view: str) -> list[Path]:
        """List a view's files so that the last of a date is the one shown."""
        return sorted((self.records / view).glob("*.parquet"), key=lambda path: preference(*record_name(path)))

    @property
    def record_views(self) -> list[str]:
        return sorted({path.parent.name for path in self.records.glob("*/*.parquet")})

    def date_folder(self, as_of: date) -> Path:
        return self.dates / as_of.isoformat()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The system frees the lock of a process that dies."""
        lock = FileLock(self.lock_file)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            logger.info("Waiting for another run to finish with the store")
            lock.acquire()
        try:
            for leftover in self._staging.glob("*"):
                shutil.rmtree(leftover, ignore_errors=True)
            yield
        finally:
            lock.release()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Give a temporary folder on the store's file system."""
        # Not mkdtemp: its private mode would hide committed folders from other readers.
        folder = self._staging / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def committing(self, destination: Path) -> Iterator[Path]:
        """Give a path at which to write a file or folder, which then appears whole or not at all."""
        with self.scratch() as scratch:
            staged = scratch / destination.name
            yield staged
            for path in filter(Path.is_file, [staged, *staged.rglob("*")]):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            if destination != self._header and not self._header.exists():
                self.write_text(self._header, Header(format=FORMAT_VERSION, project=self.project).model_dump_json())
            destination.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(destination)

    def write_text(self, destination: Path, text: str) -> None:
        with self.committing(destination) as staged:
            staged.write_text(text, "utf-8")

    def discard(self, path: Path) -> None:
        """Remove a folder in one step, so that an interruption cannot leave half of it."""
        with self.scratch() as scratch:
            path.replace(scratch / path.name)
