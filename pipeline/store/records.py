"""The Parquet files behind the views: one for each view, date, kind and version."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import polars as pl

from .catalog import rebuild_catalog
from .manifest import Manifest
from .point_in_time import Kind
from .run import Run
from .store import Store, record_name

MANIFEST_KEY = "nightcast"
STAMPS = ("kind", "version", "reconstructed", "withdrawn")


class RecordManifest(Manifest):
    """Kept in the file's own metadata, so that a record is one file."""

    moment: datetime
    snapshot: int
    settings: str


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

    @property
    def is_withdrawn(self) -> bool:
        first = pl.scan_parquet(self.path, glob=False, hive_partitioning=False).head(1)
        return first.select(pl.col("withdrawn").any()).collect().item()


def list_records(store: Store, view: str) -> list[Record]:
    """In the views' order of preference, so that the last of a date is the one shown."""
    return [Record(*record_name(path), path) for path in store.record_files(view)]


def standing_publication(store: Store, as_of: date, kind: Kind, fingerprint: str) -> Record | None:
    """The publication that a run with this fingerprint would only repeat.

    A live run continues the live ones before it. A backfill asks for its own date.
    """
    records = list_records(store, "forecasts")
    if kind == "live":
        rivals = [record for record in records if record.kind == "live" and record.as_of <= as_of][-1:]
    else:
        rivals = list({record.kind: record for record in records if record.as_of == as_of}.values())
    return next((record for record in rivals if record.manifest.fingerprint == fingerprint), None)


def add_record(run: Run, view: str, rows: pl.LazyFrame) -> Record | None:
    """Add the run's rows to a view as a new version, unless the run has nothing new."""
    if run.plan.unchanged_since:
        return None
    return _add_to_view(run, view, rows)


def add_to_publication(run: Run, view: str, rows: pl.LazyFrame) -> None:
    """Add rows that are worked out after the run's forecast was published, if it is the one that its date shows."""
    shown = [record for record in list_records(run.store, "forecasts") if record.as_of == run.as_of][-1:]
    if shown and shown[0].manifest.fingerprint == run.plan.fingerprint:
        _add_to_view(run, view, rows)


def _add_to_view(run: Run, view: str, rows: pl.LazyFrame) -> Record:
    newest = list_records(run.store, view)[-1:]
    record = _add_version(run, view, rows, withdrawn=False)
    if view == "forecasts":
        _withdraw_leftovers(run)
    if not newest or newest[0].manifest.settings != run.plan.settings:  # or else the view's glob finds it
        rebuild_catalog(run.store)
    return record


def _withdraw_leftovers(run: Run) -> None:
    """Where the run has added nothing to a view, an earlier run's rows must not pass for its own."""
    for view in run.store.record_views:
        for earlier in [record for record in list_records(run.store, view) if record.as_of == run.as_of][-1:]:
            # Views choose a version by its rows, so even an empty one needs a row.
            blank = pl.scan_parquet(earlier.path, glob=False, hive_partitioning=False).drop("as_of", *STAMPS).clear(1)
            _add_version(run, view, blank, withdrawn=True)


def _add_version(run: Run, view: str, rows: pl.LazyFrame, withdrawn: bool) -> Record:
    """The run's version of a view. It is written only if it is not there yet."""
    plan = run.plan
    same_date = [record for record in list_records(run.store, view) if record.as_of == run.as_of]
    for latest in [record for record in same_date if record.kind == plan.kind][-1:]:
        if latest.manifest.fingerprint == plan.fingerprint and (withdrawn or not latest.is_withdrawn):
            return latest
    version = 1 + max((record.version for record in same_date), default=0)
    path = run.store.records / view / f"{run.as_of}_{plan.kind}_{version}.parquet"
    manifest = RecordManifest(seed=run.project.seed, **plan.model_dump())
    stamps = zip(STAMPS, (plan.kind, version, plan.reconstructed, withdrawn), strict=True)
    with run.store.committing(path) as staged:
        stamped = rows.select(pl.lit(run.as_of).alias("as_of"), pl.all(), *(pl.lit(v).alias(k) for k, v in stamps))
        stamped.sink_parquet(staged, metadata={MANIFEST_KEY: manifest.model_dump_json()})
    return Record(run.as_of, plan.kind, version, path)


def scan_parts(folder: Path, pattern: str) -> pl.LazyFrame:
    """The files that a stage's chunks wrote, in order, as one table."""
    return pl.scan_parquet(sorted(folder.glob(pattern)), glob=False, hive_partitioning=False)


def prune_records(store: Store, view: str, kept_dates: set[str]) -> None:
    """For the bulky views that are a cache: keep only the shown version of the kept dates."""
    records = list_records(store, view)
    shown = {record.as_of: record for record in records if record.as_of.isoformat() in kept_dates}
    # The last file stays in any case, since a view over no files cannot be read.
    for record in set(records[:-1]) - set(shown.values()):
        record.path.unlink()
