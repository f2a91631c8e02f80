"""Keep a user's query from writing files, which DuckDB allows even on a read-only database."""

import re

import duckdb

from .errors import NightcastError
from .sql import Database

# With the catalog read-only and the settings locked, these change only the connection. MULTI is a PIVOT.
HARMLESS = {"SELECT", "MULTI", "CREATE", "SET", "CALL", "PRAGMA"}
EXPLAIN = r"^explain (analy[sz]e )?(\( (analy[sz]e|format)[^)]*\) )?"
# A SELECT can hold these: a COPY in a WITH clause, and the functions that start a log file.
WRITING = r"\bcopy\b.*\bto\b|\benable_(logging|profiling)\b"


def require_read_only(database: Database, sql: str) -> None:
    """Refuse SQL that could write, and lock the settings, of which some name files to write."""
    database.execute("SET allowed_configs = ['TimeZone']; SET lock_configuration = true")
    for statement in database.extract_statements(sql):
        outline = _outline(statement.query)
        if statement.type.name == "EXPLAIN":  # EXPLAIN ANALYZE runs its statement.
            is_harmless = bool(re.match(rf"{EXPLAIN}(select|from|with)\b", outline))
        else:
            is_harmless = statement.type.name in HARMLESS
        if not is_harmless or re.search(WRITING, outline):
            raise NightcastError("A query may only read. To write a file, use `export`.")


def _outline(sql: str) -> str:
    """Return the words and signs of a statement, without its comments and what it quotes."""
    encoded = sql.encode()  # The tokens' places count bytes.
    tokens = (re.match(rb"\w+|.", encoded[place:]) for place, _ in duckdb.tokenize(sql))
    return b" ".join(token[0] for token in tokens if token).decode().lower()
