"""The SQL of the views. It is worked out from the record index, so that no older file is opened for it."""

from datetime import UTC
from functools import partial

from ..config.source import Source
from ..core.sql import Database, identifier, literal, path_literal, read_parquet
from .columns import id_column, number_column
from .record_index import RecordIndex, Types
from .records import Record, list_records, records_of
from .scoring import ACCURACY, OVERRIDE_CHANGES, SCORING_BASELINES, UNSCORED_PERIODS, override_accuracy, scored_points
from .snapshots import Snapshot, by_period, current_rows, latest_known
from .store import Store
from .versions import FORECASTS, preference_of, shown_versions

LATEST_COLUMNS = "latest-columns.parquet"  # It has the columns of the newest forecast, and no rows.
LATEST_FILES = "latest_forecast_files()"
# A connection that lasts for one query need not look for a later forecast, so it puts this in that macro's place.
PINNED_FILES = f"TEMP MACRO {LATEST_FILES}"


def view_definitions(database: Database, index: RecordIndex, snapshot: Snapshot) -> dict[str, str]:
    """Return the SQL of each macro and view, by its kind and name."""
    store, views = index.store, {"observations": _observations(index.store, snapshot)}
    # As a macro, it can change each night without the views that call it.
    macros = {"MACRO last_ended_period()": str(_last_ended(snapshot))}
    indexed = index.views.get(FORECASTS, {})  # A run may publish while a reader makes its own views.
    forecasts = [record for record in list_records(store, FORECASTS) if record.path.name in indexed]
    if forecasts and SCORING_BASELINES in index.views:
        points = live_points(index, snapshot, "last_ended_period()")
        views["live_accuracy"] = f"SELECT as_of, kind, step, {ACCURACY} FROM {points} GROUP BY ALL"
        if OVERRIDE_CHANGES in index.views:
            views["override_accuracy"] = override_accuracy(index, points)
    published = {view: record.path for view, record in records_of(store, forecasts[-1]).items()} if forecasts else {}
    for view in index.views if forecasts else ():
        if view in (SCORING_BASELINES, UNSCORED_PERIODS, OVERRIDE_CHANGES):
            continue
        newest_file = published.get(view) or store.records / view / max(index.views[view], key=preference_of)
        newest = index.types(view, newest_file.name)
        if view == "windows":
            grid = _shown(index, view, _columns(newest, unpack=False), newest_only=True)
            views[view] = _lag_matrix(database, grid, newest, read_parquet(newest_file))
        elif view == "cleaned_periods":  # Each verdict covers the whole history, so the newest replaces the others.
            views[view] = _shown(index, view, _columns(newest), newest_only=True)
        else:
            every = _columns(index.types(view) | newest)
            views[view] = _shown(index, view, every)
        if view == FORECASTS:
            files = path_literal(store.root / LATEST_COLUMNS), path_literal(newest_file.parent, "*.parquet")
            macros[f"MACRO {LATEST_FILES}"] = f"[{', '.join(files)}]"
            macros[PINNED_FILES] = f"[{path_literal(newest_file)}]"
            views["latest_forecast"] = _latest_forecast(forecasts, newest)
            views["forecast_versions"] = f"SELECT {every} FROM {index.rows(view)} AS records"
    return macros | {f"VIEW {name}": query for name, query in views.items()}


def live_points(index: RecordIndex, snapshot: Snapshot, ended: str | None = None) -> str:
    """Return SQL for each published point that has an actual by now."""
    sources, rows = [table.source for table in snapshot.tables.values()], partial(_current_rows, index.store, snapshot)
    return scored_points(index, snapshot.calendar, sources, rows, ended or _last_ended(snapshot))


def _last_ended(snapshot: Snapshot) -> int:
    return snapshot.calendar.last_ended(snapshot.committed_at, UTC)


def _latest_forecast(forecasts: list[Record], types: Types) -> str:
    """Return SQL for the newest forecast, or for any that is published later.

    DuckDB passes over files by name only if it need not unite their columns, so it takes those from a file that each
    publication renews. The empty part keeps a connected client's columns after a new forecast has dropped one.
    """
    folder, newest = forecasts[-1].path.parent, forecasts[-1]
    replaced = (record.path for record in forecasts[:-1] if record.as_of == newest.as_of)
    wanted = [f"filename >= {literal(folder / str(newest.as_of))}", *(f"filename <> {literal(p)}" for p in replaced)]
    blanks = [f"NULL AS {identifier(path[0])}" for path in types if len(path) == 1]
    if ids := ", ".join(f"{identifier(path[1])} VARCHAR" for path in types if len(path) > 1):
        blanks.append(f"NULL::STRUCT({ids}) AS series")
    rows = f"""(
        FROM read_parquet({LATEST_FILES}, filename = true, hive_partitioning = false) WHERE {" AND ".join(wanted)}
        UNION ALL BY NAME SELECT {", ".join(blanks)} WHERE false)"""
    return _chosen_rows(shown_versions(f"{LATEST_FILES}[-1]", {}, "as_of", newest_only=True), rows, _columns(types))


def _columns(types: Types, unpack: bool = True) -> str:
    """Name and cast each column, since the files of other settings widen a glob's columns and types."""
    names = [identifier(path[1]) for path in types if len(path) > 1]
    ids = [f"records.series.{name} AS {name}" for name in names]
    if ids and not unpack:
        ids = [f"struct_pack({', '.join(f'{name} := records.series.{name}' for name in names)}) AS series"]
    ours = ((identifier(path[0]), kind) for path, kind in types.items() if len(path) == 1)
    # Coming first, ids keep their names if one of ours is the same.
    return ", ".join([*ids, *(f"try_cast(records.{name} AS {kind}) AS {name}" for name, kind in ours)])


def _shown(index: RecordIndex, view: str, columns: str, newest_only: bool = False) -> str:
    """Return SQL for the rows of each date's shown version."""
    return _chosen_rows(index.shown_versions(view, newest_only=newest_only), index.rows(view), columns)


def _chosen_rows(chosen: str, files: str, columns: str) -> str:
    """The choice is on the left, so its glob is listed first and the rows' glob holds whatever it chose."""
    return f"""
        SELECT {columns} FROM {chosen} AS chosen
        JOIN {files} AS records ON records.as_of = chosen.as_of AND records.version = chosen.version
        WHERE NOT records.withdrawn
    """


def view_column(column: str, ids: tuple[str, ...]) -> str:
    """Return what a view calls one of its own columns, which gets a suffix if an id has its name."""
    return f"{column}_1" if column in map(str.lower, ids) else column


def window_columns(lags: int, horizon: int) -> dict[int, str]:
    """Name the columns of the lag matrix, by their distance from t."""
    return {step: f"X(t{step:+})" if step else "X(t)" for step in range(1 - lags, horizon + 1)}


def _lag_matrix(database: Database, grid: str, types: Types, newest_file: str) -> str:
    """Return SQL that gathers each window from the stored series when it is read."""
    has_ids = any(len(path) > 1 for path in types)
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
    return by_period(latest_known(current_rows(store, snapshot.tables[source.label].key, source), source), source)


def _observations(store: Store, snapshot: Snapshot) -> str:
    """Return SQL for the observations as they stand now. Where sources overlap, the first listed wins."""
    sources = [table.source for table in snapshot.tables.values() if table.source.target]
    targets = dict.fromkeys(name for source in sources for name in source.target)
    tables = (_current_rows(store, snapshot, source) for source in sources)
    parts = (f"SELECT *, {rank} AS rank FROM {table}" for rank, table in enumerate(tables))
    columns = [f"{id_column(name)} AS {identifier(name)}" for name in sources[0].id] + ["timestamp"]
    columns += [f"arg_min({number_column(name)}, rank) AS {identifier(name)}" for name in targets]
    return f"SELECT {', '.join(columns)} FROM ({' UNION ALL BY NAME '.join(parts)}) GROUP BY ALL"
