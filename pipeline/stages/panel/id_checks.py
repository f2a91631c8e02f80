"""Notes on ids that are probably not what the user meant. They stay exact text all the same."""

from collections.abc import Iterator

from ...config.project import Project
from ...core.errors import counted
from ...core.sql import Database, count
from ...store.columns import id_column, text_column


def id_notes(database: Database, project: Project, tables: dict[str, str]) -> Iterator[str]:
    """Yield the notes. `tables` names the table of each source, by its label."""
    for name in project.ids:
        column = id_column(name)
        alike = f"""
            SELECT min({column}) AS one, max({column}) AS other FROM series WHERE replaced IS NULL
            GROUP BY trim({column}, ' \t\u00a0') HAVING one <> other ORDER BY one LIMIT 1
        """
        if pair := database.execute(alike).fetchone():
            yield f"Ids in '{name}' such as {pair[0]!r} and {pair[1]!r} differ only by spaces, and count as different."
    for source in project.sources:
        if not source.id:
            continue
        ids = ", ".join(map(id_column, source.id))
        listed = f"(SELECT DISTINCT {ids} FROM {tables[source.label]})"
        unseen = f"{listed} ANTI JOIN (FROM series WHERE observations > 0) USING ({ids})"
        if not source.target and count(database, unseen) == count(database, listed) > 0:
            yield (
                f"No id in {source.label}, such as {_example(database, unseen)}, is that of a series with a "
                "history, so its covariates reach none. Ids must match exactly."
            )
        elif idle := count(database, unused := f"{listed} ANTI JOIN series USING ({ids})"):
            yield (
                f"There is no forecast for {counted(idle, 'id')} in {source.label}, such as "
                f"{_example(database, unused)}, with no observation, no plan for the horizon and no launch in it."
            )
        if source.replaces:
            earlier = text_column(source.replaces)
            unmatched = f"""(
                SELECT {earlier} FROM {tables[source.label]} WHERE {earlier} IS NOT NULL
                EXCEPT SELECT {id_column(source.id[-1])} FROM series)"""
            if unknown := count(database, unmatched):
                yield (
                    f"'{source.replaces}' in {source.label} names {counted(unknown, 'id')} of no series, such as "
                    f"{_example(database, unmatched)}, so nothing is inherited."
                )


def _example(database: Database, rows: str) -> str:
    return ", ".join(map(repr, database.execute(f"FROM {rows} ORDER BY ALL LIMIT 1").fetchall()[0]))
