"""The outputs of the stages, kept by fingerprint so that no work is done twice."""

import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ClassVar, Self, TypeVar

import polars as pl
from pydantic import BaseModel, Field

from ..core.fingerprint import fingerprint
from .manifest import Manifest
from .store import Store

SUMMARY, MANIFEST = "summary.json", "manifest.json"
BLOCK_BYTES = 2**20

AnyOutput = TypeVar("AnyOutput", bound="Output")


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
    def exists(cls, cache: Path, key: str) -> bool:
        return (cache / cls.name / key).exists()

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


def checksums(folder: Path) -> dict[str, int]:
    """Return the CRC-32 of each file in an output's folder but the manifest, by its relative path."""
    files = (path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    return {path.relative_to(folder).as_posix(): _crc32(path) for path in files}


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def scan_parts(folder: Path, pattern: str) -> pl.LazyFrame:
    """Read the files that the chunks wrote, in order, as one table."""
    return pl.scan_parquet(sorted(folder.glob(pattern)), glob=False, hive_partitioning=False)


def key_of(kind: type[Output], inputs: object) -> str:
    return fingerprint(kind.name, kind.version, inputs)


def cached(store: Store, kind: type[AnyOutput], inputs: object, write: Callable[[Path], AnyOutput]) -> AnyOutput:
    """Return the output for `inputs`. Unless it exists, `write` makes it and puts its files in the given folder."""
    key = key_of(kind, inputs)
    if kind.exists(store.cache, key):
        return kind.open(store.cache, key)
    with store.scratch() as folder:
        output = write(folder)
        if not output.is_reusable:  # Under another key, no later run finds it.
            key = fingerprint(key, output)
        (folder / SUMMARY).write_text(output.model_dump_json(indent=1), "utf-8")
        manifest = OutputManifest(fingerprint=key, uses=tuple(output.uses), checksums=checksums(folder))
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), "utf-8")
        if not kind.exists(store.cache, key):
            with store.committing(store.cache / kind.name / key) as staged:
                folder.rename(staged)
    return kind.open(store.cache, key)


def prune_cache(store: Store, wanted: set[str]) -> None:
    """Remove every output but the `wanted` ones and those that they use."""
    folders, kept = list(store.cache.glob("*/*")), set(wanted)
    for folder in folders:
        if folder.name in wanted:
            kept.update(OutputManifest.model_validate_json((folder / MANIFEST).read_bytes()).uses)
    for folder in folders:
        if folder.name not in kept:
            store.discard(folder)
