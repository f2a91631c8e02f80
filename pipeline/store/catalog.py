"""`catalog.duckdb`: views over the store's Parquet files, for any DuckDB client."""

from datetime import UTC
from functools import partial
from pathlib import Path

import duckdb

from ..config.source import Source
from ..core.errors import NightcastError
from ..core.sql import Database, identifier, literal, read_parquet
from .scoring import ACCURACY, SCORING_BASELINES, UNSCORED_PERIODS, scored_points
from .snapshots import (
    Snapshot,
    by_period,
    id_column,
    latest_known,
    newest_snapshot,
    number_column,
    table_rows,
)
from .store import Store
from .versions import shown_versions

Views = dict[str, str]
Types = dict[tuple[str, ...], str]


def rebuild_catalog(store: Store) -> None:
    """Replace the catalog by rename, so that a connected client never blocks it."""
    with store.committing(store.catalog) as staged, duckdb.connect() as database:
        # The oldest file format lets clients of older DuckDB versions connect.
        database.execute(f"ATTACH {literal(staged)} AS staged (STORAGE_VERSION 'v1.0.0'); USE staged")
        for name, query in _views(database, store).items():
            database.execute(f"CREATE VIEW {name} AS {query}")
        database.execute(f"CREATE MACRO store_root() AS {literal(store.root)}")


def open_catalog(store: Store) -> Database:
    """Open a read-only connection. The catalog is rebuilt first if the store has moved."""
    if not newest_snapshot(store):
        raise NightcastError(f"The store {store.root} is empty. Start with `nightcast run`.")
    if _catalog_root(store) != store.root:
        with store.locked():
            rebuild_catalog(store)
    return _attach(store)


def _attach(store: Store) -> Database:
    # Connecting by path would reuse any open instance of the file that this one replaced.
    database = duckdb.connect()
    database.execute(f"ATTACH {literal(store.catalog)} AS nightcast (READ_ONLY); USE nightcast")
    return database


def _catalog_root(store: Store) -> Path | None:
    if not store.catalog.exists():
        return None
    with _attach(store) as database:
        return Path(database.execute("SELECT store_root()").fetchall()[0][0])


def _views(database: Database, store: Store) -> Views:
    snapshot = newest_snapshot(store)
    views = {"observations": _observations(store, snapshot)} if snapshot else {}
    if snapshot and {SCORING_BASELINES, "forecasts"} <= set(store.record_views):
        sources = [table.source for table in snapshot.tables.values()]
        ended = snapshot.calendar.last_ended(snapshot.committed_at, UTC)
        points = scored_points(store, snapshot.calendar, sources, partial(_current_rows, store, snapshot), ended)
        views["live_accuracy"] = f"SELECT as_of, kind, step, {ACCURACY} FROM {points} GROUP BY ALL"
    for view in (view for view in store.record_views if view not in (SCORING_BASELINES, UNSCORED_PERIODS)):
        files = read_parquet(store.records / view, "*.parquet")
        newest = _types(database, read_parquet(store.record_files(view)[-1]))
        every = _types(database, files) | newest
        if view == "windows":
            views[view] = _lag_matrix(database, _shown(files, _columns(newest, unpack=False), newest_only=True))
            continue
        if view == "cleaned_periods":  # Each verdict covers the whole history, so the newest replaces the others.
            views[view] = _shown(files, _columns(newest), newest_only=True)
            continue
        views[view] = _shown(files, _columns(every))
        if view == "forecasts":
            views["latest_forecast"] = _shown(files, _columns(newest), newest_only=True)
            views["forecast_versions"] = f"SELECT {_columns(every)} FROM {files} AS records"
    return views


def _types(database: Database, files: str) -> Types:
    """Return the type of each column, by its path. Ids are stored in the struct `series`."""
    relation = database.sql(f"SELECT * EXCLUDE (withdrawn) FROM {files}")
    types = dict(zip(relation.columns, relation.types, strict=True))
    ids = types.pop("series").children if "series" in types else []
    return {("series", name): "VARCHAR" for name, _ in ids} | {(name,): str(kind) for name, kind in types.items()}


def _columns(types: Types, unpack: bool = True) -> str:
    """Name and cast each column, since the files of other settings widen a glob's columns and types."""
    names = [identifier(path[1]) for path in types if len(path) > 1]
    ids = [f"records.series.{name} AS {name}" for name in names]
    if ids and not unpack:
        ids = [f"struct_pack({', '.join(f'{name} := records.series.{name}' for name in names)}) AS series"]
    ours = ((identifier(path[0]), kind) for path, kind in types.items() if len(path) == 1)
    # Coming first, ids keep their names if one of ours is the same.
    return ", ".join([*ids, *(f"try_cast(records.{name} AS {kind}) AS {name}" for name, kind in ours)])


def _shown(files: str, columns: str, newest_only: bool = False) -> str:
    """Return SQL for the rows of each date's shown version.

    The choice is on the left, so its glob is listed first and the rows' glob holds whatever it chose.
    """
    chosen = f"(FROM {shown_versions(files)} ORDER BY as_of DESC LIMIT 1)" if newest_only else shown_versions(files)
    return f"""
        SELECT {columns} FROM {chosen} AS chosen
        JOIN {files} AS records ON records.as_of = chosen.as_of AND records.version = chosen.version
        WHERE NOT records.withdrawn
    """


def window_columns(lags: int, horizon: int) -> dict[int, str]:
    """Name the columns of the lag matrix, by their distance from t."""
    return {step: f"X(t{step:+})" if step else "X(t)" for step in range(1 - lags, horizon + 1)}


def _lag_matrix(database: Database, grid: str) -> str:
    """Return SQL that gathers each window from the stored series when it is read."""
    has_ids = "series" in database.sql(grid).columns
    ((lags, horizon),) = database.execute(f"SELECT lags, horizon FROM ({grid}) LIMIT 1").fetchall()
    steps = (
        f"lead(value, {step}) OVER in_order AS {identifier(name)}"
        for step, name in window_columns(lags, horizon).items()
    )
    ids, series = ("series.*,", "series,") if has_ids else ("", "")
    return f"""
        SELECT {ids} variable, as_of, timestamp, {", ".join(steps)} FROM ({grid})
        WINDOW in_order AS (PARTITION BY {series} variable ORDER BY timestamp) QUALIFY complete
    """


def _current_rows(store: Store, snapshot: Snapshot, source: Source) -> str:
    """Return SQL for a source's rows that takes in later snapshots too, for a client that stays connected."""
    return by_period(latest_known(table_rows(store, snapshot.tables[source.label].key, source), source), source)


def _observations(store: Store, snapshot: Snapshot) -> str:
    """Return SQL for the observations as they stand now. Where sources overlap, the first listed wins."""
    sources = [table.source for table in snapshot.tables.values() if table.source.target]
    targets = dict.fromkeys(name for source in sources for name in source.target)
    tables = (_current_rows(store, snapshot, source) for source in sources)
    parts = (f"SELECT *, {rank} AS rank FROM {table}" for rank, table in enumerate(tables))
    columns = [f"{id_column(name)} AS {identifier(name)}" for name in sources[0].id] + ["timestamp"]
    columns += [f"arg_min({number_column(name)}, rank) AS {identifier(name)}" for name in targets]
    return f"SELECT {', '.join(columns)} FROM ({' UNION ALL BY NAME '.join(parts)}) GROUP BY ALL"
