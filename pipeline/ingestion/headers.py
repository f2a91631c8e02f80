"""This module finds a file's delimiter and header, and a source's columns in it, for runs and `init` alike."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ..config.source import Source
from ..core.errors import NightcastError, suggestion
from .date_formats import counts_years, is_date, is_period

Grid = Sequence[Sequence[str]]
FEWEST_PERIOD_COLUMNS = 3
DELIMITERS = ",;\t|"
HEADER_LINES = 50  # A header is looked for only this far down.
TOTAL = r"(?i)(grand |sub)?(totals?|sum)( \d{4})?:?"


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def is_total(cell: str) -> bool:
    return bool(re.fullmatch(TOTAL, cell.strip()))


def fields_of(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def matches(names: Iterable[str], source: Source) -> int:
    """Count the source's columns that are among the names."""
    return len({*map(folded, source.file_columns)} & {*map(folded, names)})


def position(column: str, header: Sequence[str], file: str) -> int:
    """Return a column's index. An exact name wins; otherwise letter case and stray spaces do not matter."""
    exact = [i for i, name in enumerate(header) if name == column]
    found = exact or [i for i, name in enumerate(header) if folded(name) == folded(column)]
    if not found:
        raise NightcastError(f"{file} has no column '{column}'. {suggestion(column, filter(None, header))}")
    if len(found) > 1:
        raise NightcastError(f"{file} has {len(found)} columns called '{column}'. Rename all but one.")
    return found[0]


def find_header(lines: Sequence[str], source: Source) -> tuple[int, str, list[str]]:
    """Return how many lines lie above the data, the delimiter, and the names of the columns."""
    delimiter, grid = split_lines(lines, source)
    start, filled = first_data_row(grid, source), filled_rows(grid, source)
    if source.names or not filled:
        return start, delimiter, list(source.names)
    header = max((number for number in filled if number < start), default=filled[0])
    return header + 1, delimiter, list(grid[header])


def split_lines(lines: Sequence[str], source: Source) -> tuple[str, Grid]:
    """Split lines by the delimiter that best shows the source's columns, or else gives the most rows of one width."""
    grids = {delimiter: [fields_of(line, delimiter) for line in lines] for delimiter in DELIMITERS}

    def fit(delimiter: str) -> tuple[int, ...]:
        grid = grids[delimiter]
        rows = [grid[number] for number in filled_rows(grid, source)]
        if source.names:
            width = len(rows[0]) if rows else 0
            return width == len(source.names), width
        header_fit = max((_header_fit(row, source) for row in rows), default=(0, False))
        widths = Counter(len(row) for row in grid if len(row) > 1)
        evenness = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return *header_fit, *evenness

    best = max(DELIMITERS, key=fit)
    return best, grids[best]


def filled_rows(grid: Grid, source: Source) -> list[int]:
    """Return the indexes of the rows below `skip_rows` that are not blank."""
    return [number for number in range(source.skip_rows or 0, len(grid)) if any(map(str.strip, grid[number]))]


def first_data_row(grid: Grid, source: Source) -> int:
    """Return the index at which the data begins, by the source's columns if it names any, or else by the cells."""
    filled = filled_rows(grid, source)
    if not filled:
        return len(grid)
    if source.names:
        has_header = source.skip_rows is None and _is_header(grid[filled[0]], source)
        return filled[0] + 1 if has_header else filled[0]
    header = max(filled, key=lambda number: _header_fit(grid[number], source))
    if matches(grid[header], source):
        return header + 1
    return _infer_first_data_row(grid, filled)


def _header_fit(row: Sequence[str], source: Source) -> tuple[int, bool]:
    """Rank a row as the header. A title can repeat a column's name, but it has only one cell."""
    return matches(row, source), len(row) > 1


def _is_header(row: Sequence[str], source: Source) -> bool:
    """Say whether a file whose columns go by position begins with names of its own."""
    cells = dict(zip(source.names, row, strict=False))
    if source.time in cells:
        return bool(re.fullmatch(r"\D+", cells[source.time]))
    return all(folded(name) == folded(cell) for name, cell in cells.items())


def _infer_first_data_row(grid: Grid, filled: Sequence[int]) -> int:
    """Return the row in which a column of dates begins, or else the one below the first nearly full row."""
    dated = [{i for i, cell in enumerate(grid[number]) if is_date(cell)} for number in filled]
    if counts_years([grid[number][0] for number in filled]):
        dated = [own | {0} if is_period(grid[number][0]) else own for number, own in zip(filled, dated, strict=True)]
    steady = {i for i, count in Counter(i for row in dated for i in row).items() if count >= len(filled) / 2}
    for number, own, following in zip(filled, dated, [*dated[1:], steady], strict=True):
        if own & following & steady:
            return number
    cells = {number: [cell.strip() for cell in grid[number] if cell.strip()] for number in filled}
    most = max(map(len, cells.values()))
    first = next(number for number in filled if len(cells[number]) > most / 2)
    has_numbers = any(re.fullmatch(r"[-+]?\d[\d.,]*", cell) for cell in cells[first])
    is_data = has_numbers and sum(map(is_period, cells[first])) < FEWEST_PERIOD_COLUMNS
    return first if is_data else first + 1
