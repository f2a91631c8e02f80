"""Finding a file's header, and a source's columns in it."""

import csv
import re
from collections.abc import Iterable, Sequence

from ..config.source import Source
from ..core.errors import NightcastError, suggestion

DELIMITERS = ",;\t|"
HEADER_LINES = 50  # how far down a header is looked for
TOTAL = r"(?i)(grand |sub)?(totals?|sum)( \d{4})?:?"


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def is_total(cell: str) -> bool:
    return bool(re.fullmatch(TOTAL, cell.strip()))


def fields_of(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def matches(names: Iterable[str], source: Source) -> int:
    """How many of the source's columns are among the names."""
    return len({*map(folded, source.file_columns)} & {*map(folded, names)})


def position(column: str, header: Sequence[str], file: str) -> int:
    """Where a column is. An exact name wins; otherwise letter case and stray spaces do not matter."""
    exact = [i for i, name in enumerate(header) if name == column]
    found = exact or [i for i, name in enumerate(header) if folded(name) == folded(column)]
    if not found:
        raise NightcastError(f"{file} has no column '{column}'. {suggestion(column, filter(None, header))}")
    if len(found) > 1:
        raise NightcastError(f"{file} has {len(found)} columns called '{column}'. Rename all but one.")
    return found[0]


def find_header(lines: Sequence[str], source: Source) -> tuple[int, str, list[str]]:
    """How many lines lie above the rows, the delimiter, and the names of the columns."""
    readings = [
        (number, delimiter, fields_of(line, delimiter))
        for number, line in enumerate(lines, 1)
        for delimiter in DELIMITERS
        if number > (source.skip_rows or 0) and line.strip()
    ]
    if not source.names:
        best = max(readings, key=lambda reading: (matches(reading[2], source), len(reading[2]) > 1), default=None)
        return best or (len(lines), ",", [])
    number, delimiter, cells = max(
        readings[: len(DELIMITERS)],
        key=lambda reading: (len(reading[2]) == len(source.names), len(reading[2])),
        default=(len(lines) + 1, ",", []),
    )
    is_header = source.skip_rows is None and _is_header(dict(zip(source.names, cells, strict=False)), source)
    return number - 1 + is_header, delimiter, list(source.names)


def _is_header(row: dict[str, str], source: Source) -> bool:
    """Where columns go by position, a file may still begin with names of its own."""
    if source.time in row:
        return bool(re.fullmatch(r"\D+", row[source.time]))
    return all(folded(name) == folded(cell) for name, cell in row.items())
