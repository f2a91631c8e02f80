"""The Parquet files behind the views: one for each view, date, kind and version."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import polars as pl
from pydantic import Field

from .manifest import Manifest
from .point_in_time import Kind
from .store import Store, record_name

MANIFEST_KEY = "nightcast"
STAMPS = ("kind", "version", "reconstructed", "withdrawn")


class RecordManifest(Manifest):
    """Says where a record came from. It is kept in the file's own metadata, so that a record is one file."""

    seed: int
    moment: datetime
    snapshot: int
    settings: str
    reconstructed: bool = False
    outputs: dict[str, str] = Field(default_factory=dict)  # These are the keys of the stages' outputs, by name.


@dataclass(frozen=True)
class Record:
    as_of: date
    kind: str
    version: int
    path: Path

    @property
    def manifest(self) -> RecordManifest:
        with self.path.open("rb") as file:
            return RecordManifest.model_validate_json(pl.read_parquet_metadata(file)[MANIFEST_KEY])

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)


def list_records(store: Store, view: str) -> list[Record]:
    """List them in the views' order of preference, so that the last of a date is the one shown."""
    return [Record(*record_name(path), path) for path in store.record_files(view)]


def shown_records(store: Store, view: str) -> dict[date, Record]:
    return {record.as_of: record for record in list_records(store, view)}


def standing_publications(store: Store, as_of: date, kind: Kind) -> list[Record]:
    """Return the publications that a run could merely repeat.

    A live run continues the live ones before it. A backfill asks for its own date.
    """
    records = list_records(store, "forecasts")
    if kind == "live":
        return [record for record in records if record.kind == "live" and record.as_of <= as_of][-1:]
    return list({record.kind: record for record in records if record.as_of == as_of}.values())


def has_outputs(store: Store, manifest: RecordManifest) -> bool:
    """Whether the cache still holds the models and tensors behind a publication."""
    outputs = manifest.outputs
    return bool(outputs) and all((store.cache / name / key).exists() for name, key in outputs.items())


def add_record(
    store: Store, view: str, as_of: date, kind: str, manifest: RecordManifest, rows: pl.LazyFrame | None
) -> Record:
    """Add a version of a date to a view. Without `rows`, it withdraws what the date had."""
    same_date = [record for record in list_records(store, view) if record.as_of == as_of]
    version = 1 + max((record.version for record in same_date), default=0)
    if rows is None:
        rows = same_date[-1].scan().drop("as_of", *STAMPS).clear()
    if is_empty := rows.head(1).collect().is_empty():  # Views choose a version by its rows, so each needs one.
        rows = rows.clear(1)
    stamps = zip(STAMPS, (kind, version, manifest.reconstructed, is_empty), strict=True)
    path = store.records / view / f"{as_of}_{kind}_{version}.parquet"
    with store.committing(path) as staged:
        stamped = rows.select(pl.lit(as_of).alias("as_of"), pl.all(), *(pl.lit(v).alias(k) for k, v in stamps))
        stamped.sink_parquet(staged, metadata={MANIFEST_KEY: manifest.model_dump_json()})
    return Record(as_of, kind, version, path)


def prune_records(store: Store, view: str, kept_dates: set[date]) -> None:
    """Keep only the shown version of the kept dates."""
    kept = {record for as_of, record in shown_records(store, view).items() if as_of in kept_dates}
    # The last file stays in any case, since a view over no files cannot be read.
    for record in set(list_records(store, view)[:-1]) - kept:
        record.path.unlink()
