"""The outputs of the stages, kept by fingerprint so that no work is done twice."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Self, TypeVar

import polars as pl
from pydantic import BaseModel, Field

from ..core.fingerprint import fingerprint
from .checksums import checksum
from .manifest import Manifest
from .store import Store

SUMMARY, MANIFEST = "summary.json", "manifest.json"

AnyOutput = TypeVar("AnyOutput", bound="Output")
logger = logging.getLogger(__name__)


class Output(BaseModel):
    """The result of a piece of work: these fields, and any files in its folder."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # Raise it when the same inputs would give another result.
    is_data: ClassVar[bool] = True  # An output that only records how a run went is no part of an asset's version.

    folder: Path = Field(Path(), exclude=True)

    @classmethod
    def open(cls, cache: Path, key: str) -> Self:
        folder = cache / cls.name / key
        return cls.model_validate_json((folder / SUMMARY).read_bytes()).model_copy(update={"folder": folder})

    @classmethod
    def exists(cls, store: Store, key: str) -> bool:
        return is_whole(store, cls.name, key)

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def data_version(self) -> str:
        """Work that reads this output is done again when this changes."""
        return self.key

    @property
    def asset_version(self) -> str:
        """What was made from this output is stale when this changes, both here and in Dagster."""
        return self.data_version

    @property
    def is_reusable(self) -> bool:
        """Whether it can stand for the same work in a later run."""
        return True

    @property
    def uses(self) -> Iterable[str]:
        """These are the keys of the other outputs that must be kept for as long as this one is."""
        return ()

    def other(self, kind: type[AnyOutput], key: str) -> AnyOutput:
        """Open one of the outputs that this one uses."""
        return kind.open(self.folder.parents[1], key)

    def has(self, pattern: str) -> bool:
        return any(self.folder.glob(pattern))

    def scan(self, pattern: str) -> pl.LazyFrame:
        return scan_parts(self.folder, pattern)


class OutputManifest(Manifest):
    uses: tuple[str, ...] = ()
    checksums: dict[str, int] = Field(default_factory=dict)


def is_whole(store: Store, name: str, key: str) -> bool:
    """Whether the cache holds an output and those that it uses, undamaged. If not, a run will make it again."""
    if not (manifest := _verified_manifest(store, store.cache / name / key)):
        return False
    if all((folder := _folder_of(store, used)) and _verified_manifest(store, folder) for used in manifest.uses):
        return True
    store.discard(store.cache / name / key)
    return False


def has_key(store: Store, key: str) -> bool:
    """Whether the cache holds the output with this key whole, whatever its type."""
    folder = _folder_of(store, key)
    return folder is not None and is_whole(store, folder.parent.name, key)


def _folder_of(store: Store, key: str) -> Path | None:
    return next(store.cache.glob(f"*/{key}"), None)


def _verified_manifest(store: Store, folder: Path) -> OutputManifest | None:
    """Return None for an output that is missing, or that was damaged and is now removed."""
    if not folder.exists():
        return None
    with suppress(FileNotFoundError):
        manifest = _read_manifest(folder)
        if manifest and all(checksum(folder / name) == crc for name, crc in manifest.checksums.items()):
            return manifest
    logger.warning("Warning: %s is damaged. It is removed from the cache, and a run makes it again.", folder)
    store.discard(folder)
    return None


def _read_manifest(folder: Path) -> OutputManifest | None:
    with suppress(FileNotFoundError, ValueError):
        return OutputManifest.model_validate_json((folder / MANIFEST).read_bytes())
    return None


def _checksums(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}


def scan_parts(folder: Path, pattern: str) -> pl.LazyFrame:
    """Read the files that the chunks wrote, in order, as one table."""
    return pl.scan_parquet(sorted(folder.glob(pattern)), glob=False, hive_partitioning=False)


def key_of(kind: type[Output], inputs: object) -> str:
    return fingerprint(kind.name, kind.version, inputs)


def cached(store: Store, kind: type[AnyOutput], inputs: object, write: Callable[[Path], AnyOutput]) -> AnyOutput:
    """Return the output for `inputs`. Unless it exists, `write` makes it and puts its files in the given folder."""
    key = key_of(kind, inputs)
    if kind.exists(store, key):
        return kind.open(store.cache, key)
    with store.scratch() as folder:
        output = write(folder)
        if not output.is_reusable:  # Under another key, no later run finds it.
            key = fingerprint(key, output)
        (folder / SUMMARY).write_text(output.model_dump_json(indent=1), "utf-8")
        manifest = OutputManifest(fingerprint=key, uses=tuple(output.uses), checksums=_checksums(folder))
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), "utf-8")
        if not kind.exists(store, key):
            with store.committing(store.cache / kind.name / key) as staged:
                folder.rename(staged)
    return kind.open(store.cache, key)


def prune_cache(store: Store, wanted: set[str]) -> None:
    """Remove every output but the `wanted` ones and those that they use."""
    folders, kept = list(store.cache.glob("*/*")), set(wanted)
    for folder in folders:
        if folder.name in wanted and (manifest := _read_manifest(folder)):
            kept.update(manifest.uses)
    for folder in folders:
        if folder.name not in kept:
            store.discard(folder)
