"""The series and values that one run may see, in SQL."""

from pathlib import Path

import polars as pl

from ...config.project import Project
from ...config.source import Role, Source
from ...core.booleans import FLAG_WORDS
from ...core.errors import NightcastError
from ...core.history import EXACT_FLOATS, Covariate
from ...core.sql import Database, count, literal
from ...ingestion.numbers import MISSING
from ...store.columns import id_column, number_column, period_columns, text_column, value_columns
from ...store.point_in_time import PointInTime
from ...store.store import Store
from .id_checks import id_notes
from .series import SeriesTables, same_ids

MOST_ID_CATEGORIES = 5000


class PointInTimeQuery:
    """Reads the sources as they stood at one point in time."""

    def __init__(
        self, database: Database, project: Project, store: Store, point: PointInTime, cutoff: int, steps: range
    ) -> None:
        self.steps = steps
        self._database, self._project, self._store, self._cutoff = database, project, store, cutoff
        self._tables = {source.label: f"source{index}" for index, source in enumerate(project.sources)}
        for source in project.sources:
            columns, rows = ", ".join(period_columns(source) + value_columns(source)), point.rows(store, source)
            database.execute(f"CREATE TABLE {self._tables[source.label]} AS SELECT {columns} FROM {rows}")
        self.respelt = SeriesTables(database, project, self._tables, cutoff, steps.stop).make()
        self._has_successions = count(database, "successions") > 0
        self.notes = list(id_notes(database, project, self._tables))
        self.series = count(database, "series")
        # The length is that of the series to which a typical observation belongs.
        ((self.first_period, self.observations, self.typical_length),) = database.execute(f"""
            SELECT min(first_period), sum(observations)::BIGINT, min(length) FILTER (share >= 0.5) FROM (
                SELECT *, {cutoff} + 1 - first_period AS length,
                    sum(observations) OVER (ORDER BY first_period DESC) / sum(observations) OVER () AS share
                FROM series WHERE observations > 0)
        """).fetchall()

    def covariates(self, role: Role, held_out: int = 0) -> tuple[Covariate, ...]:
        return tuple(self._covariate(name, role, held_out) for name in self._project.columns(role))

    def id_covariates(self) -> tuple[Covariate, ...]:
        """Parts of a compound id, such as the shop, say which series are alike."""
        if len(self._project.ids) < 2:
            return ()
        covariates = []
        for name in self._project.ids:
            values = self._distinct(f"SELECT {id_column(name)} FROM series")
            if len(values) <= MOST_ID_CATEGORIES:
                covariates.append(Covariate(name=name, categories=values))
        return tuple(covariates)

    def write_series(self, folder: Path, chunk_size: int) -> None:
        self._write("FROM series", folder, chunk_size)

    def write_values(self, source: Source, covariates: dict[str, Covariate], folder: Path, chunk_size: int) -> None:
        """Write a source's values by chunk: `row`, `period` and each as `v<position in the source>`."""
        self._write(self._values(source, self._tables[source.label], covariates), folder, chunk_size)

    def write_vintage(
        self,
        source: Source,
        covariates: dict[str, Covariate],
        then: PointInTime,
        origin: int,
        folder: Path,
        chunk_size: int,
    ) -> None:
        """Write the same for the horizon after `origin`, as the source stood `then`."""
        horizon = f"period BETWEEN {origin + 1} AND {origin + self.steps.stop}"
        rows = f"(FROM {then.rows(self._store, source)} WHERE {horizon})"
        self._write(self._values(source, rows, covariates), folder, chunk_size)

    def _last_period(self, role: Role) -> int:
        return self._cutoff + self.steps.stop if role == "known" else self._cutoff

    def _covariate(self, name: str, role: Role, held_out: int) -> Covariate:
        sources = [source for source in self._project.sources if name in source.covariates]
        fill = next((given for source in sources if isinstance(given := source.fill.get(name), str)), None)
        where = "true" if role == "static" else f"period <= {self._last_period(role)}"
        early = "true" if role == "static" else f"period <= {self._cutoff - held_out}"
        columns = f"{number_column(name)}, {text_column(name)}, {early} AS early"
        rows = " UNION ALL ".join(
            f"SELECT {columns} FROM {self._tables[source.label]} WHERE {where}" for source in sources
        )
        # Long codes would be rounded as numbers, and groups would merge.
        is_grouping = any(name in level for level in self._project.totals)
        is_code = is_grouping and count(self._database, f"({rows}) WHERE abs({number_column(name)}) > {EXACT_FLOATS}")
        if is_code or self._is_category(name, rows):
            if any(source.rules(name) for source in sources):
                raise NightcastError(f"The column '{name}' is a category, so its `fill` must be one value.")
            rows = f"SELECT DISTINCT * FROM ({rows})"
            seen = self._distinct(f"SELECT {category_of(name)} FROM ({rows}) WHERE early")
            if fill is not None and fill not in seen:
                seen += (fill,)
            late = sorted({*self._distinct(f"SELECT {category_of(name)} FROM ({rows})")} - {*seen})
            code = None if fill is None else seen.index(fill)
            return Covariate(name=name, categories=(*seen, *late), late=len(late), fill=code)
        try:
            return Covariate(name=name, fill=None if fill is None else float(FLAG_WORDS.get(fill.lower(), fill)))
        except ValueError:
            raise NightcastError(
                f"The column '{name}' holds numbers, so its `fill` cannot be '{fill}' unless it is `categorical`."
            ) from None

    def _is_category(self, name: str, rows: str) -> bool:
        """The rows before the backtest decide, if they have any values, so that later ones cannot sway screening."""
        text = text_column(name)
        ((early_word, early_numbers, word),) = self._database.execute(f"""
            SELECT min({text}) FILTER (early AND lower({text}) NOT IN {MISSING}),
                count({number_column(name)}) FILTER (early),
                coalesce(min({text}) FILTER (lower({text}) NOT IN {MISSING}), min({text}))
            FROM ({rows})
        """).fetchall()
        if early_word or not early_numbers:
            return word is not None
        if word:
            self.notes.append(
                f"The column '{name}' holds only numbers in the data that models first train on, so words such as "
                f"{word!r} count as missing. If it is a category, list it under `categorical`."
            )
        return False

    def _distinct(self, query: str) -> tuple[str, ...]:
        values = self._database.execute(f"SELECT DISTINCT v FROM ({query}) t(v) WHERE v IS NOT NULL ORDER BY v")
        return tuple(value for (value,) in values.fetchall())

    def _values(self, source: Source, rows: str, covariates: dict[str, Covariate]) -> str:
        columns, joins = ["row", "period" if source.time else "0 AS period"], []
        for index, name in enumerate(source.values):
            value = number_column(name)
            if name in covariates and (categories := covariates[name].categories):
                self._database.register(f"codes{index}", pl.DataFrame({"category": categories}).with_row_index("code"))
                joins.append(f"LEFT JOIN codes{index} ON codes{index}.category = {category_of(name)}")
                value = f"codes{index}.code"
            if self._has_successions:
                value = _inherited(value, name, source)
            columns.append(f"{value}::{'DOUBLE' if name in source.target else 'FLOAT'} AS v{index}")
        joins.append(f"JOIN lineage ON {same_ids(source.id, 'lineage', 'given')}")
        values = f"SELECT {', '.join(columns)} FROM {rows} AS given {' '.join(joins)}"
        if not self._has_successions:
            return values
        # A predecessor's last sales count as its successor's.
        is_held = "coalesce(period < replaced, true)" if source.target else "true"
        return f"{values} WHERE {is_held} GROUP BY ALL"

    def _write(self, query: str, folder: Path, chunk_size: int) -> None:
        rows = f"SELECT *, row // {chunk_size} AS chunk FROM ({query})"
        self._database.execute(f"COPY ({rows}) TO {literal(folder)} (FORMAT parquet, PARTITION_BY chunk)")


def _inherited(value: str, name: str, source: Source) -> str:
    """Combine a series' value with its predecessors'. Targets add up, and covariates fill gaps up to the succession."""
    if name in source.target:
        return f"sum({value})"
    may_inherit = "period < succeeded" if source.time and name not in source.static else "false"
    return f"(arg_max({value}, (holder = row, since)) FILTER (holder = row OR {may_inherit}))"


def category_of(name: str) -> str:
    """In a column of categories, a number is one more category, spelt without a trailing `.0`."""
    return f"coalesce({text_column(name)}, regexp_replace({number_column(name)}::VARCHAR, '\\.0$', ''))"
