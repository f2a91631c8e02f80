"""Which series exist, when each trades, and which follows which.

A series needs an observation, a plan for the horizon or a launch date. A row in a static table is not enough.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel

from ...config.project import Project
from ...config.source import Source
from ...core.errors import NightcastError
from ...core.sql import Database
from ...store.columns import id_column, number_column, text_column


class Respelling(BaseModel, frozen=True):
    """From this period on, some series have an id that differs only in case, spaces or leading zeros."""

    period: int
    series: int
    old: tuple[str, ...]
    new: tuple[str, ...]


def same_ids(names: tuple[str, ...], one: str, other: str) -> str:
    """Return the SQL condition that two tables' rows agree in these id columns."""
    return " AND ".join(f"{one}.{column} = {other}.{column}" for column in map(id_column, names)) or "true"


@dataclass(frozen=True)
class SeriesTables:
    """Makes two tables from the sources', which `tables` names by label.

    `series` has `row`, the id columns, `first_period`, `observations` and the periods of `LIFECYCLE`.
    `lineage` has, for each `row`, the ids of each `holder` of its values: itself and its predecessors.
    """

    database: Database
    project: Project
    tables: dict[str, str]
    cutoff: int
    horizon: int

    def make(self) -> tuple[Respelling, ...]:
        self._make_delivered()
        for source in self.project.sources:
            if source.launch:
                self._add_launches(source, number_column(source.launch))
        self._make_series()
        self._make_successions()
        self._make_lineage()
        respelt = self.database.execute(f"""
            SELECT period, count(*), arg_min([{self._ids("old.")}]::VARCHAR[], old.row),
                arg_min([{self._ids("new.")}]::VARCHAR[], old.row)
            FROM successions JOIN series AS new ON new.row = successor JOIN series AS old ON old.row = predecessor
            WHERE is_respelt GROUP BY period ORDER BY period
        """).fetchall()
        return tuple(Respelling(period=period, series=count, old=old, new=new) for period, count, old, new in respelt)

    def _ids(self, prefix: str = "") -> str:
        return ", ".join(prefix + id_column(name) for name in self.project.ids)

    def _make_delivered(self) -> None:
        """Find the series that have an observation or a plan."""
        ids, parts = [id_column(name) for name in self.project.ids], []
        for source in self.project.sources:
            if source.time and len(source.id) == len(ids):
                plans = [*map(number_column, source.known), *map(text_column, source.known)]
                seen = f"if({_any_of(*map(number_column, source.target))} AND period <= {self.cutoff}, period, NULL)"
                planned = f"if({_any_of(*plans)} AND period - {self.cutoff} BETWEEN 1 AND {self.horizon}, period, NULL)"
                columns = ", ".join([*ids, f"{seen} AS seen", f"{planned} AS planned"])
                parts.append(f"SELECT {columns} FROM {self.tables[source.label]}")
        self.database.execute(f"""
            CREATE TABLE found AS
            SELECT {", ".join([*ids, "min(seen) AS first_period"])}, max(seen) AS last_period,
                count(seen) AS observations, if(count(seen) = 0, min(planned), NULL) AS first_planned
            FROM ({" UNION ALL ".join(parts)}) WHERE coalesce(seen, planned) IS NOT NULL GROUP BY ALL
        """)

    def _add_launches(self, source: Source, launch: str) -> None:
        """Add the series of each id that is new and launches about now.

        A product is launched in the shops of its predecessor or, if it has none, in all that still trade.
        """
        others = [name for name in self.project.ids if name not in source.id]
        columns = [f"{'found' if name in others else 'given'}.{id_column(name)}" for name in self.project.ids]
        outlets = f"found.last_period > {self.cutoff - self.horizon}" if others else "true"
        follows = f"EXISTS (FROM found WHERE {_is_predecessor(source, 'found')})" if source.replaces else "false"
        if source.replaces and others:
            outlets = f"if(follows, {_is_predecessor(source, 'found')}, {outlets})"
        self.database.execute(f"""
            INSERT INTO found BY NAME SELECT DISTINCT {", ".join(columns)}, 0 AS observations
            FROM (
                SELECT *, {follows} AS follows
                FROM {self.tables[source.label]} AS given ANTI JOIN found ON {same_ids(source.id, "given", "found")}
                WHERE {launch} - {self.cutoff} BETWEEN {1 - self.horizon} AND {self.horizon}) AS given
            JOIN (SELECT {", ".join([*self._outlet_columns(source, others), "max(last_period) AS last_period"])}
                FROM found GROUP BY ALL) AS found ON {outlets}
        """)

    def _outlet_columns(self, source: Source, others: list[str]) -> list[str]:
        return [id_column(name) for name in (self.project.ids if source.replaces and others else others)]

    def _make_series(self) -> None:
        """Number the series. A shop's dates and a product's both apply, so the later launch and earlier end count."""
        launches, ends, joins = ["NULL"], ["NULL"], []
        for source in (source for source in self.project.sources if source.lifecycle_dates):
            table = self.tables[source.label]
            joins.append(f"LEFT JOIN {table} ON {same_ids(source.id, table, 'found')}")
            launches += [f"{table}.{number_column(source.launch)}"] if source.launch else []
            ends += [f"{table}.{number_column(source.end)}"] if source.end else []
        ids = [f"found.{id_column(name)}" for name in self.project.ids]
        order = ", ".join(f"try_cast({column} AS DOUBLE), {column}" for column in ids) or "1"
        self.database.execute(f"""
            CREATE TABLE series AS SELECT row_number() OVER (ORDER BY {order}) - 1 AS row, found.*,
                coalesce(greatest({", ".join(launches)}), first_planned)::BIGINT AS launch,
                least({", ".join(ends)})::BIGINT AS last, NULL::BIGINT AS replaced, NULL::BIGINT AS succeeded
            FROM found {" ".join(joins)}
        """)

    def _make_successions(self) -> None:
        """Pair each series with the one that it replaces, and find the period in which it takes over."""
        self.database.execute(f"""
            CREATE TABLE successions AS
            SELECT successor, arg_min(predecessor, (is_respelt, predecessor)) AS predecessor,
                bool_and(is_respelt) AS is_respelt,
                min(coalesce(first_period, greatest(launch, {self.cutoff + 1}))) AS period
            FROM ({" UNION ALL ".join(self._pairs())}) AS pairs(successor, predecessor, is_respelt)
            JOIN series ON row = successor WHERE successor <> predecessor GROUP BY successor;
            UPDATE series SET succeeded = period FROM successions WHERE row = successor;
            UPDATE series SET replaced = period
            FROM (SELECT predecessor, min(period) AS period FROM successions GROUP BY ALL) WHERE row = predecessor
        """)

    def _pairs(self) -> Iterator[str]:
        """Yield SQL for the rows of each successor and predecessor, and whether only their spelling links them."""
        for source in (source for source in self.project.sources if source.replaces):
            others = tuple(name for name in self.project.ids if name not in source.id)
            yield f"""
                SELECT new.row, old.row, false FROM {self.tables[source.label]} AS given
                JOIN series AS new ON {same_ids(source.id, "new", "given")}
                JOIN series AS old ON {_is_predecessor(source, "old")} AND {same_ids(others, "old", "new")}
            """
        # An export that changes how it writes ids ends each series just as its double begins.
        spellings = ", ".join(_plain(id_column(name)) for name in self.project.ids) or "1"
        yield f"""
            SELECT row, lag(row) OVER alike, true FROM series WHERE observations > 0
            WINDOW alike AS (PARTITION BY {spellings} ORDER BY first_period, row)
            QUALIFY first_period - lag(last_period) OVER alike BETWEEN 1 AND {self.horizon}
        """

    def _make_lineage(self) -> None:
        """Follow each series back through its predecessors."""
        ids = "".join(f", holders.{id_column(name)}" for name in self.project.ids)
        self.database.execute(f"""
            CREATE TABLE lineage AS
            WITH RECURSIVE line(row, holder) AS (
                SELECT row, row FROM series
                UNION SELECT row, predecessor FROM line JOIN successions ON successor = holder)
            SELECT line.row, holder, heirs.succeeded, heirs.replaced, holders.first_period AS since {ids}
            FROM line JOIN series AS heirs USING (row) JOIN series AS holders ON holders.row = holder
        """)
        circle = "lineage JOIN successions ON successor = holder AND predecessor = row"
        if found := self.database.execute(f"SELECT {self._ids() or 1} FROM {circle} ORDER BY ALL").fetchone():
            raise NightcastError(f"Under `replaces`, {', '.join(map(repr, found))} is its own predecessor.")


def _any_of(*columns: str) -> str:
    return f"({' OR '.join(f'{column} IS NOT NULL' for column in columns) or 'false'})"


def _is_predecessor(source: Source, table: str) -> str:
    """Return the SQL condition that a row has the ids which the source's row `given` replaces."""
    earlier = f"{table}.{id_column(source.id[-1])} = given.{text_column(str(source.replaces))}"
    return f"{earlier} AND {same_ids(source.id[:-1], table, 'given')}"


def _plain(column: str) -> str:
    return f"ltrim(lower(trim({column}, ' \t\u00a0')), '0')"
