"""`catalog.duckdb`: views over the store's Parquet files, for any DuckDB client."""

from contextlib import suppress
from datetime import UTC
from functools import partial

import duckdb

from ..config.source import Source
from ..core.errors import NightcastError
from ..core.fingerprint import fingerprint
from ..core.sql import Database, identifier, literal, read_parquet
from .damage import set_aside_damaged_records
from .records import HIDDEN_STAMPS, records_of, shown_publications
from .scoring import ACCURACY, OVERRIDE_CHANGES, SCORING_BASELINES, UNSCORED_PERIODS, override_accuracy, scored_points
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
from .versions import FORECASTS, shown_versions

CATALOG_VERSION = 3  # Raise it when the views change, so that older catalogs are rebuilt.

Views = dict[str, str]
Types = dict[tuple[str, ...], str]


def update_catalog(store: Store) -> None:
    """Rebuild the catalog unless it is up to date. The caller holds the store's lock."""
    if not newest_snapshot(store) or _is_current(store):
        return
    set_aside_damaged_records(store)
    # It is replaced by rename, so that a connected client never blocks it.
    with store.committing(store.catalog) as staged, duckdb.connect() as database:
        # The oldest file format lets clients of older DuckDB versions connect.
        database.execute(f"ATTACH {literal(staged)} AS staged (STORAGE_VERSION 'v1.0.0'); USE staged")
        _create_views(database, store)


def refresh_catalog(store: Store) -> bool:
    """Update the catalog for a reader, who neither waits for a run nor needs to write. Say whether it is current."""
    if _is_current(store):
        return True
    if not newest_snapshot(store):
        return False
    with suppress(OSError), store.locked(wait=False):
        update_catalog(store)
        return True
    return False


def open_catalog(store: Store) -> Database:
    """Open a connection that cannot change the catalog. If that is out of date, the views are made in memory."""
    if not newest_snapshot(store):
        raise NightcastError(f"The store {store.root} is empty. Start with `nightcast run`.")
    if refresh_catalog(store):
        return _attach(store)
    database = duckdb.connect()
    _create_views(database, store)
    return database


def _attach(store: Store) -> Database:
    # Connecting by path would reuse any open instance of the file that this one replaced.
    database = duckdb.connect()
    database.execute(f"ATTACH {literal(store.catalog)} AS nightcast (READ_ONLY); USE nightcast")
    return database


def _is_current(store: Store) -> bool:
    """A catalog is not if it is missing or damaged, if the store has moved, or if a run was killed before it."""
    try:
        with _attach(store) as database:
            return database.execute("SELECT store_state()").fetchall() == [(_state(store),)]
    except (duckdb.Error, FileNotFoundError):  # A run may prune a record meanwhile.
        return False


def _state(store: Store) -> str:
    """Fingerprint all that the views are made from."""
    paths = sorted([*store.snapshots.glob("*"), *store.records.glob("*/*.parquet")])
    return fingerprint(CATALOG_VERSION, [(path, path.stat().st_mtime_ns) for path in paths])


def _create_views(database: Database, store: Store) -> None:
    for name, query in _views(database, store).items():
        database.execute(f"CREATE VIEW {name} AS {query}")
    database.execute(f"CREATE MACRO store_root() AS {literal(store.root)}")
    database.execute(f"CREATE MACRO store_state() AS {literal(_state(store))}")


def _views(database: Database, store: Store) -> Views:
    snapshot = newest_snapshot(store)
    views = {"observations": _observations(store, snapshot)} if snapshot else {}
    if not (publications := list(shown_publications(store).values())):
        return views
    if snapshot and SCORING_BASELINES in store.record_views:
        points = live_points(store, snapshot)
        views["live_accuracy"] = f"SELECT as_of, kind, step, {ACCURACY} FROM {points} GROUP BY ALL"
        if OVERRIDE_CHANGES in store.record_views:
            views["override_accuracy"] = override_accuracy(store, points)
    published = {view: record.path for view, record in records_of(store, publications[-1]).items()}
    for view in (
        view for view in store.record_views if view not in (SCORING_BASELINES, UNSCORED_PERIODS, OVERRIDE_CHANGES)
    ):
        files = read_parquet(store.records / view, "*.parquet")
        newest_file = read_parquet(published.get(view) or store.record_files(view)[-1])
        newest = _types(database, newest_file)
        if view == "windows":
            grid = _shown(store, view, _columns(newest, unpack=False), newest_only=True)
            views[view] = _lag_matrix(database, grid, newest_file)
            continue
        if view == "cleaned_periods":  # Each verdict covers the whole history, so the newest replaces the others.
            views[view] = _shown(store, view, _columns(newest), newest_only=True)
            continue
        every = _types(database, files) | newest
        views[view] = _shown(store, view, _columns(every))
        if view == FORECASTS:
            views["latest_forecast"] = _shown(store, view, _columns(newest), newest_only=True)
            views["forecast_versions"] = f"SELECT {_columns(every)} FROM {files} AS records"
    return views


def live_points(store: Store, snapshot: Snapshot) -> str:
    """Return SQL for each published point that has an actual by now."""
    sources = [table.source for table in snapshot.tables.values()]
    ended = snapshot.calendar.last_ended(snapshot.committed_at, UTC)
    return scored_points(store, snapshot.calendar, sources, partial(_current_rows, store, snapshot), ended)


def _types(database: Database, files: str) -> Types:
    """Return the type of each column, by its path. Ids are stored in the struct `series`."""
    relation = database.sql(f"FROM {files}")
    columns = zip(relation.columns, relation.types, strict=True)
    types = {name: kind for name, kind in columns if name not in HIDDEN_STAMPS}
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


def _shown(store: Store, view: str, columns: str, newest_only: bool = False) -> str:
    """Return SQL for the rows of each date's shown version.

    The choice is on the left, so its glob is listed first and the rows' glob holds whatever it chose.
    """
    chosen = shown_versions(store.records, view, newest_only=newest_only)
    files = read_parquet(store.records / view, "*.parquet")
    return f"""
        SELECT {columns} FROM {chosen} AS chosen
        JOIN {files} AS records ON records.as_of = chosen.as_of AND records.version = chosen.version
        WHERE NOT records.withdrawn
    """


def window_columns(lags: int, horizon: int) -> dict[int, str]:
    """Name the columns of the lag matrix, by their distance from t."""
    return {step: f"X(t{step:+})" if step else "X(t)" for step in range(1 - lags, horizon + 1)}


def _lag_matrix(database: Database, grid: str, newest_file: str) -> str:
    """Return SQL that gathers each window from the stored series when it is read."""
    has_ids = "series" in database.sql(grid).columns
    ((lags, horizon),) = database.execute(f"SELECT lags, horizon FROM {newest_file} LIMIT 1").fetchall()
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
