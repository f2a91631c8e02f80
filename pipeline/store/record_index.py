"""What each record file holds, so that a night opens only the files that are new or that it needs."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple, Self

import duckdb
import polars as pl
from pydantic import TypeAdapter

from ..core.sql import Database, path_literal, read_parquet
from .records import HIDDEN_STAMPS, read_manifest
from .store import Store
from .versions import FORECASTS, record_name, shown_versions

INDEX = "record-index.json"

Types = dict[tuple[str, ...], str]  # The keys are the columns' paths, since ids are stored in the struct `series`.
Schema = tuple[tuple[tuple[str, ...], str], ...]


class Entry(NamedTuple):
    modified: int
    schema: int  # This is its position among the index's schemas.
    publication: int | None
    last_period: int | None


STORED = TypeAdapter(tuple[dict[str, dict[str, Entry]], list[Schema]])


@dataclass(frozen=True)
class RecordIndex:
    """An entry for each file, by view and name. It can always be made again from the files."""

    store: Store
    views: dict[str, dict[str, Entry]]
    schemas: list[Schema]

    @classmethod
    def read(cls, store: Store) -> Self:
        with suppress(FileNotFoundError, ValueError):
            return cls(store, *STORED.validate_json((store.root / INDEX).read_bytes()))
        return cls(store, {}, [])

    def save(self) -> None:
        self.store.write_text(self.store.root / INDEX, STORED.dump_json((self.views, self.schemas)).decode())

    @property
    def is_current(self) -> bool:
        known = {view: {name: entry.modified for name, entry in files.items()} for view, files in self.views.items()}
        return known == _modification_times(self.store)

    def updated(self, database: Database, just_written: bool = False) -> tuple[Self, list[Path]]:
        """Return an index of the files that are there now, and the files that are damaged.

        A file that has changed is read in full. So is one that has appeared, unless the caller has `just_written` it.
        """
        saved = self.store.root / INDEX
        checked = saved.stat().st_mtime_ns if saved.exists() and not just_written else math.inf
        index, damaged = type(self)(self.store, {}, list(self.schemas)), []
        for view, files in _modification_times(self.store).items():
            known = self.views.get(view, {})
            for name, modified in files.items():
                if not (entry := known.get(name)) or entry.modified != modified:
                    path = self.store.records / view / name
                    if not (entry := index._entry(database, path, modified, bool(entry) or modified > checked)):
                        damaged.append(path)
                        continue
                index.views.setdefault(view, {})[name] = entry
        return index, damaged

    def _entry(self, database: Database, path: Path, modified: int, in_full: bool) -> Entry | None:
        try:
            publication, relation = read_manifest(path).publication, database.sql(f"FROM {read_parquet(path)}")
            if in_full:
                relation.aggregate("max(hash(COLUMNS(*)))").fetchall()
            last_period = relation.max("period").fetchall()[0][0] if "period" in relation.columns else None
        except duckdb.OutOfMemoryException:
            raise
        except (duckdb.Error, pl.exceptions.PolarsError, FileNotFoundError, KeyError, ValueError):
            return None
        if (schema := _schema(relation)) not in self.schemas:
            self.schemas.append(schema)
        return Entry(modified, self.schemas.index(schema), publication, last_period)

    def types(self, view: str, name: str | None = None) -> Types:
        """Return the columns of one of a view's files, or of them all."""
        entries = [self.views[view][name]] if name else self.views[view].values()
        schemas = (self.schemas[number] for number in dict.fromkeys(entry.schema for entry in entries))
        types = dict(column for schema in schemas for column in schema)
        return dict(sorted(types.items(), key=lambda column: len(column[0]) == 1))

    def rows(self, view: str, first_period: int | None = None) -> str:
        """Return SQL for the rows of all a view's files, or only of those that reach a period."""
        folder = self.store.records / view
        if first_period is None:
            return read_parquet(folder, "*.parquet")
        entries = self.views[view]
        names = [name for name, (*_, last) in entries.items() if last is None or last >= first_period]
        return read_parquet([folder / name for name in names or [max(entries)]])  # DuckDB needs at least one.

    def shown_versions(self, view: str, apart: str = "as_of", newest_only: bool = False) -> str:
        """Return SQL for the `as_of`, `kind` and `version` that a view shows, for each value of the columns `apart`."""
        renumbered = {} if view == FORECASTS else self._renumbered(view)
        return shown_versions(path_literal(self.store.records / FORECASTS, "*.parquet"), renumbered, apart, newest_only)

    def _renumbered(self, view: str) -> dict[str, int]:
        """Release 0.1 numbered each view's records apart, so its forecasts are shown with the last of that age."""

        def oldest(view: str) -> dict[str, tuple[date, str, int]]:
            files = self.views.get(view, {})
            return {name: record_name(name) for name, entry in files.items() if entry.publication is None}

        last = {(as_of, kind): version for as_of, kind, version in sorted(oldest(view).values())}
        own = ((name, version, last.get((as_of, kind))) for name, (as_of, kind, version) in oldest(FORECASTS).items())
        return {name: number for name, version, number in own if number and number != version}


def _modification_times(store: Store) -> dict[str, dict[str, int]]:
    times = dict[str, dict[str, int]]()
    for folder in sorted(store.records.glob("*/")):
        with os.scandir(folder) as files:
            for file in sorted(files, key=lambda file: file.name):
                if file.name.endswith(".parquet"):
                    try:
                        times.setdefault(folder.name, {})[file.name] = _changed_at(file.stat())
                    except FileNotFoundError:  # A run may prune a record meanwhile.
                        continue
    return times


def _changed_at(status: os.stat_result) -> int:
    """A restore or a repair tool may keep a file's modification time, but cannot set its change time."""
    return max(status.st_mtime_ns, status.st_ctime_ns)


def _schema(relation: duckdb.DuckDBPyRelation) -> Schema:
    columns = zip(relation.columns, relation.types, strict=True)
    types = {name: kind for name, kind in columns if name not in HIDDEN_STAMPS}
    ids = types.pop("series").children if "series" in types else []
    return *((("series", name), "VARCHAR") for name, _ in ids), *(((name,), str(kind)) for name, kind in types.items())
