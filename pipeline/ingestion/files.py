"""This module finds the files of a source."""

import glob
import hashlib
import os
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from urllib.parse import unquote

from ..core.errors import NightcastError, suggestion

PARQUET_SUFFIXES = {".parquet", ".pq"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
DATA_SUFFIXES = PARQUET_SUFFIXES | WORKBOOK_SUFFIXES | {".csv", ".tsv", ".txt", ".gz", ".bz2", ".zst", ".zip"}


@dataclass(frozen=True)
class DataFile:
    path: Path
    name: str  # This is the name that the user knows.
    delivery: int = -1  # This orders the deliveries to a source.
    is_copy: bool = False  # A copy is made from a sheet or a database.

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def stem(self) -> str:
        """Return the name without the suffixes of its format, so that `BRK.B.csv.gz` is `BRK.B`."""
        name = Path(self.path.name)
        while name.suffix.lower() in DATA_SUFFIXES:
            name = Path(name.stem)
        return name.name

    @property
    def partitions(self) -> dict[str, str]:
        """Return the columns that folders such as `shop=Harbour` stand for. Hive's mark for null gives a blank."""
        parts = (part.partition("=") for part in Path(self.name).parts[:-1] if "=" in part)
        return {unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for name, _, value in parts}

    @cached_property
    def digest(self) -> str:
        try:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:20]
        except OSError as error:
            raise NightcastError(f"Cannot read {self.name}: {error.strerror}.") from None

    def unpacked(self, scratch: Path) -> list["DataFile"]:
        """Return the data files inside a zip archive, or else this file."""
        if self.suffix != ".zip":
            return [self]
        folder = scratch / self.digest
        try:
            with zipfile.ZipFile(self.path) as archive:
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError, ValueError) as error:
            raise NightcastError(f"Cannot read {self.name}: {error}.") from None
        if not (members := _data_files_in(folder)):
            raise NightcastError(f"{self.name} holds no data file.")
        return [DataFile(member, f"{self.name}/{member.relative_to(folder)}", self.delivery) for member in members]


def find_files(pattern: str, folder: Path, store_root: Path) -> list[DataFile]:
    """Return the files that a path, folder or glob names, oldest first."""
    path = folder / Path(pattern).expanduser()
    matches = _matches(pattern, folder)
    paths = {file for match in matches for file in (_data_files_in(match) if match.is_dir() else [match])}
    paths = {path for path in paths if not path.resolve().is_relative_to(store_root)}
    if not paths:
        neighbours = [file.name for file in sorted(path.parent.glob("*")) if file.suffix in DATA_SUFFIXES]
        advice = suggestion(path.name, neighbours) if neighbours else ""
        raise NightcastError(f"No data file found at {path}. {advice}".strip())
    return [
        DataFile(path, str(path.relative_to(folder) if path.is_relative_to(folder) else path))
        for path in sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path))
    ]


def would_find(pattern: str, folder: Path, path: Path) -> bool:
    """Say whether a source reads the resolved `path`, or would once it is written."""
    if path.match(os.path.normpath(Path(glob.escape(str(folder)), Path(pattern).expanduser()))):
        return True
    return any(
        path == match or (path.suffix.lower() in DATA_SUFFIXES and path.is_relative_to(match))
        for match in map(Path.resolve, _matches(pattern, folder))
    )


def _matches(pattern: str, folder: Path) -> list[Path]:
    expanded = Path(pattern).expanduser()
    found = glob.glob(str(expanded), root_dir=folder, recursive=True)  # noqa: PTH207 (Path.glob refuses absolute patterns)
    return [folder / expanded] if (folder / expanded).exists() else [folder / name for name in found]


def is_data_file(inside: PurePath) -> bool:
    """Judge a file by its path inside a folder. Writers mark temporary ones with a leading `.`, `_` or `~$`."""
    is_temporary = any(part.startswith((".", "_", "~$")) for part in inside.parts)
    return inside.suffix.lower() in DATA_SUFFIXES and not is_temporary


def _data_files_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and is_data_file(path.relative_to(folder))]
