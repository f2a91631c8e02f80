"""The store's folders, its lock, and the atomic steps by which anything enters it."""

import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ..config.file import ProjectFile
from ..core.errors import NightcastError

FORMAT_VERSION = 1
Parsed = TypeVar("Parsed")
logger = logging.getLogger(__name__)


class Header(BaseModel):
    format: int
    project: str | None = None
    file: str | None = None  # The path to the project file is relative, so that the two can move together.


def names_in(folder: Path) -> list[str]:
    """List a folder that may be missing. For thousands of files, making a `Path` of each would cost far more."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.listdir(folder)  # noqa: PTH208
    return []


@dataclass(frozen=True)
class Store:
    root: Path
    project: str | None = None  # If it is given, the store must be this project's, and a new one becomes so.
    file: Path | None = None  # The same goes for this project file.
    is_temporary: bool = False  # A store that is about to be thrown away need not wait for the disk.

    @classmethod
    def of(cls, file: ProjectFile, is_temporary: bool = False) -> Self:
        return cls(file.store_root, file.project.name, file.path, is_temporary)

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
        if self.file and header.file and self._is_used_by_another(owner := (self.root / header.file).resolve()):
            raise NightcastError(
                f"The store {self.root} belongs to the project file {owner}. Give {self.file.name} a store of its "
                f"own, such as `store: {self.file.stem}-store`. To hand this one over, remove the other file."
            )

    def _is_used_by_another(self, owner: Path) -> bool:
        """A project file that has gone, or that names another store now, has given this one up."""
        if owner == self.file or not owner.is_file():
            return False
        try:
            return ProjectFile(owner).store_root == self.root
        except NightcastError:  # A typo does not give it up.
            return True

    def claim(self) -> None:
        """Record the project file in a store that has none, or whose own has given it up."""
        if self.file and self._read_header() not in (None, self._own_header):
            self.write_text(self._header, self._own_header.model_dump_json())

    @property
    def _own_header(self) -> Header:
        file = os.path.relpath(self.file, self.root) if self.file else None
        return Header(format=FORMAT_VERSION, project=self.project, file=file)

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
    def compacted(self) -> Path:
        return self.root / "compacted"

    @property
    def records(self) -> Path:
        return self.root / "records"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def downloads(self) -> Path:
        return self.root / "downloads"

    @property
    def dates(self) -> Path:
        return self.root / "dates"

    @property
    def catalog(self) -> Path:
        return self.root / "catalog.duckdb"

    @property
    def _damaged(self) -> Path:
        return self.root / "damaged"

    @property
    def _header(self) -> Path:
        return self.root / "store.json"

    @property
    def lock_file(self) -> Path:
        return self.root / ".lock"

    @property
    def _staging(self) -> Path:
        return self.root / ".staging"

    def date_folder(self, as_of: date) -> Path:
        return self.dates / as_of.isoformat()

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[None]:
        """Be the only writer, or raise `TimeoutError` rather than `wait`. The system frees a dead process's lock."""
        lock = FileLock(self.lock_file)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not wait:
                raise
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
            for path in () if self.is_temporary else filter(Path.is_file, [staged, *staged.rglob("*")]):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            if destination != self._header and not self._header.exists():
                self.write_text(self._header, self._own_header.model_dump_json())
            destination.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(destination)

    def write_text(self, destination: Path, text: str) -> None:
        with self.committing(destination) as staged:
            staged.write_text(text, "utf-8")

    def read(self, path: Path, parse: Callable[[str], Parsed]) -> Parsed | None:
        """Parse a small file that a run can do without. Return None if it is missing or damaged."""
        try:
            return parse(path.read_text("utf-8"))
        except FileNotFoundError:
            return None
        except ValueError:
            self.set_aside(path)
            return None

    def set_aside(self, path: Path) -> None:
        """Move a damaged file to where it stops nothing, and where `damage` names it until the owner removes it."""
        aside = self._damaged / path.relative_to(self.root)
        logger.warning("Warning: %s", self._describe_damage(aside))
        with suppress(OSError):  # A reader may not be allowed to write.
            aside.parent.mkdir(parents=True, exist_ok=True)
            path.replace(aside)

    @property
    def damage(self) -> list[str]:
        return [self._describe_damage(path) for path in sorted(self._damaged.rglob("*")) if path.is_file()]

    def _describe_damage(self, aside: Path) -> str:
        return (
            f"{self.root / aside.relative_to(self._damaged)} is damaged, and Nightcast goes on without it. "
            f"Restore it from a backup if you have one, and then delete {aside}."
        )

    def discard(self, path: Path) -> None:
        """Remove a folder in one step, so that an interruption cannot leave half of it."""
        with self.scratch() as scratch:
            path.replace(scratch / path.name)
