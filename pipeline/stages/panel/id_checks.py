"""Notes on ids that are probably not what the user meant. They stay exact text all the same."""

from collections.abc import Iterator

from ...config.project import Project
from ...core.sql import Database, count
from ...store.snapshots import id_column


def id_notes(database: Database, project: Project, tables: dict[str, str]) -> Iterator[str]:
    """Yield the notes. `tables` names the table of each source, by its label."""
    for name in project.ids:
        column = id_column(name)
        alike = f"""
            SELECT min({column}) AS one, max({column}) AS other FROM series
            GROUP BY trim({column}, ' \t\u00a0') HAVING one <> other ORDER BY one LIMIT 1
        """
        if pair := database.execute(alike).fetchone():
            yield f"Ids in '{name}' such as {pair[0]!r} and {pair[1]!r} differ only by spaces, and count as different."
    for source in project.sources:
        if source.target or not source.id:
            continue
        table, ids = tables[source.label], ", ".join(map(id_column, source.id))
        example = database.execute(f"SELECT {ids} FROM {table} ORDER BY ALL LIMIT 1").fetchone()
        if example and not count(database, f"{table} SEMI JOIN (FROM series WHERE observations > 0) USING ({ids})"):
            yield (
                f"No id in {source.label}, such as {', '.join(map(repr, example))}, is that of a series with a "
                "history, so its covariates reach none. Ids must match exactly."
            )
