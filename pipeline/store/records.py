"""The Parquet files behind the views: one for each view, date, kind and version.

A publication is the records of one version. Its record of `forecasts` is written last, and commits them all.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path

import polars as pl
from pydantic import Field

from .cache import is_whole
from .manifest import Manifest
from .point_in_time import Kind
from .store import Store, names_in
from .versions import FORECASTS, preference_of, record_name

MANIFEST_KEY = "nightcast"
HIDDEN_STAMPS = ("publication", "withdrawn")
STAMPS = ("as_of", "kind", "version", "reconstructed", "overridden", "restored_from", *HIDDEN_STAMPS)


class RecordManifest(Manifest):
    """Says where a record came from. It is kept in the file's own metadata, so that a record is one file."""

    seed: int
    moment: datetime
    snapshot: int
    settings: str
    reconstructed: bool = False
    outputs: dict[str, str] = Field(default_factory=dict)  # These are the keys of the stages' outputs, by name.
    publication: int | None = None  # This is the version of the forecast that the record goes with.
    overridden: dict[str, str] = Field(default_factory=dict)  # These checks had blocked it, and this is why.
    restored_from: int | None = None  # It repeats this version.
    taken_back: tuple[str, ...] = ()  # These are the fingerprints of the versions that the owner went back from.

    def stands_for(self, fingerprint: str) -> bool:
        """Whether a run with this fingerprint would only repeat it, or bring back what the owner took back."""
        return fingerprint in (self.fingerprint, *self.taken_back)


@dataclass(frozen=True)
class Record:
    as_of: date
    kind: str
    version: int
    path: Path

    @property
    def manifest(self) -> RecordManifest:
        return read_manifest(self.path)

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)

    def rows(self) -> pl.LazyFrame:
        """Read the rows as they were given to `add_records`."""
        return self.scan().filter(~pl.col("withdrawn")).drop(STAMPS, strict=False)


def read_manifest(path: Path) -> RecordManifest:
    with path.open("rb") as file:
        return RecordManifest.model_validate_json(pl.read_parquet_metadata(file)[MANIFEST_KEY])


def list_records(store: Store, view: str) -> list[Record]:
    """List them in the views' order of preference, so that the last of a date is the one shown."""
    return list(_sorted_records(store.records / view, tuple(names_in(store.records / view))))


@lru_cache(maxsize=16)
def _sorted_records(folder: Path, names: tuple[str, ...]) -> list[Record]:
    """A run asks for the same list a dozen times."""
    files = sorted((name for name in names if name.endswith(".parquet")), key=preference_of)
    return [Record(*record_name(name), folder / name) for name in files]


def _records_on(store: Store, as_of: date) -> list[Record]:
    """List a date's records of every view."""
    prefix, folders = f"{as_of}_", store.records.glob("*")
    paths = (folder / name for folder in folders for name in names_in(folder) if name.startswith(prefix))
    return [Record(*record_name(path.name), path) for path in paths if path.suffix == ".parquet"]


def shown_publications(store: Store) -> dict[date, Record]:
    """Return the record of `forecasts` that is shown for each date, oldest first."""
    return {record.as_of: record for record in list_records(store, FORECASTS)}


def records_of(store: Store, forecast: Record) -> dict[str, Record]:
    """Return the records of one publication, by view."""

    def origin(manifest: RecordManifest) -> tuple[int | None, str]:
        return manifest.publication, manifest.fingerprint  # The records of release 0.1 share only the second.

    wanted, records = origin(forecast.manifest), _records_on(store, forecast.as_of)
    records = sorted((record for record in records if record.kind == forecast.kind), key=lambda record: record.version)
    return {record.path.parent.name: record for record in records if origin(record.manifest) == wanted}


def standing_publications(store: Store, as_of: date, kind: Kind) -> list[Record]:
    """Return the publications that a run could merely repeat.

    A live run continues the live ones before it. A backfill asks for its own date.
    """
    records = list_records(store, FORECASTS)
    if kind == "live":
        return [record for record in records if record.kind == "live" and record.as_of <= as_of][-1:]
    return list({record.kind: record for record in records if record.as_of == as_of}.values())


def has_outputs(store: Store, manifest: RecordManifest) -> bool:
    """Whether the cache still holds the models and tensors behind a publication."""
    outputs = manifest.outputs
    return bool(outputs) and all(is_whole(store, name, key) for name, key in outputs.items())


def next_version(store: Store, as_of: date) -> int:
    """Pass over the number of an attempt that was never committed, so that its records are never shown."""
    return 1 + max((record.version for record in _records_on(store, as_of)), default=0)


def add_records(
    store: Store, as_of: date, kind: str, version: int, manifest: RecordManifest, views: Mapping[str, pl.LazyFrame]
) -> Record:
    """Write a version's records, and return the last. None is shown until that of `forecasts` is there."""
    stamps = {
        "kind": pl.lit(kind),
        "version": pl.lit(version),
        "reconstructed": pl.lit(manifest.reconstructed),
        "overridden": pl.lit(bool(manifest.overridden)),
        "restored_from": pl.lit(manifest.restored_from, pl.Int32),
        "publication": pl.lit(manifest.publication, pl.Int32),
    }
    for view in sorted(views, key=lambda view: view == FORECASTS):
        rows, path = views[view], store.records / view / f"{as_of}_{kind}_{version}.parquet"
        if is_empty := rows.head(1).collect().is_empty():  # Views choose a version by its rows, so each needs one.
            rows = rows.clear(1)
        stamped = rows.select(pl.lit(as_of).alias("as_of"), pl.all(), **stamps, withdrawn=pl.lit(is_empty))
        with store.committing(path) as staged:
            stamped.sink_parquet(staged, compression_level=1, metadata={MANIFEST_KEY: manifest.model_dump_json()})
    return Record(as_of, kind, version, path)


def prune_records(store: Store, view: str, kept: set[Record]) -> None:
    # The last file stays in any case, since a view over no files cannot be read.
    for record in set(list_records(store, view)[:-1]) - kept:
        record.path.unlink()
