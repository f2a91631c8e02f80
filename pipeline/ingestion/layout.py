"""This module infers from a table's top rows what its columns are called, and which of them hold the time."""

import re
from calendar import month_name
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from ..config.source import Source
from .date_formats import counts_years, is_date, is_period, is_serial_date
from .headers import FEWEST_PERIOD_COLUMNS, Grid, filled_rows, first_data_row, folded
from .numbers import MISSING_WORDS

# A column of period numbers may have one of these names, each of which suggests a frequency.
PERIODS = {"date": "D", "day": "D", "week": "W", "month": "MS", "quarter": "QS", "year": "YS"}
PERIODS |= dict.fromkeys(("period", "time", "step", "t"), "D")
WEEKS_IN_A_MONTH = 6
CLOCK = re.compile(r"(?i)\d\d?(:\d\d(:\d\d)?( ?[AP]M)?|\.\d\d\.\d\d)")


@dataclass(frozen=True)
class TableLayout:
    names: tuple[str, ...]
    skip_rows: int | None  # This is set only if no single row names every column.
    time: tuple[str, ...]  # The time column comes first, then those that complete it.
    periods: tuple[str, ...]  # A wide table has one of these columns for each period.
    top: dict[str, list[str]] = field(default_factory=dict, repr=False)  # These are each column's first values.

    @property
    def junk(self) -> list[str]:
        """Return the headers that are only blanks or stray separators, as a spreadsheet leaves them."""
        return [name for name in dict.fromkeys(self.names) if not any(map(str.isalnum, name))]


def words(name: str) -> list[str]:
    """Return the lower-case words of a name such as `WeeklySales`, `weekly_sales` or `Weekly sales (EUR)`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def mentions(name: str, vocabulary: Collection[str]) -> bool:
    return any(word in vocabulary for word in words(name))


def find_layout(grid: Grid, source: Source, time: str | None) -> TableLayout:
    """Infer the layout from a table's top rows. `time` names the time column, if the user has done so."""
    filled, start = filled_rows(grid, source), first_data_row(grid, source)
    rows = [grid[number] for number in filled if number >= start]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else max(map(len, grid))
    columns = [[row[i].strip() for row in rows if i < len(row) and not _is_blank(row[i])] for i in range(width)]
    above = [[*map(str.strip, grid[number]), *[""] * width][:width] for number in filled if number < start]
    used = [name for name, cells in zip(above[-1] if above else [""] * width, columns, strict=True) if cells]
    is_plain = above and all(used) and len({*map(folded, used)}) == len(used)
    names = tuple(above[-1]) if is_plain else _names(above, width)
    by_name = {name: cells for name, cells in zip(names, columns, strict=True) if name}
    times = _time_columns(by_name, time)
    by_year = [*map(words, times)] == [["year"]]
    periods = tuple(filter(_is_month, names)) if by_year else _finest([*filter(is_period, names)])
    if (times and not by_year) or len(periods) < FEWEST_PERIOD_COLUMNS:
        periods = ()
    if not (times or periods) and counts_years(columns[0]) and all(map(is_period, columns[0])):
        # Under a plain header that does not call them years, they may as well be the numbers of shops.
        times = () if is_plain and all(map(str.isdigit, columns[0])) else names[:1]
    return TableLayout(names, None if is_plain else start, times, periods, by_name)


def _finest(periods: list[str]) -> tuple[str, ...]:
    """Keep the finest kind of period, since quarters and years among months are their totals."""
    within_years = [name for name in periods if len(name) > len("2024")]
    return tuple([name for name in within_years if "q" not in name.lower()] or within_years or periods)


def _is_blank(cell: str) -> bool:
    return cell.strip().lower() in MISSING_WORDS


def _is_month(name: str) -> bool:
    return len(name) >= 3 and any(month.lower().startswith(name.lower()) for month in month_name)


def _names(above: Grid, width: int) -> tuple[str, ...]:
    """Name each column by its lowest header cell that no other column has, or else by all of its header cells."""
    rows = [row for row in above if sum(map(bool, row)) > 1 or row is above[-1]]
    names: list[str] = []
    for index in range(width):
        cells = [row[index] for row in rows if row[index]]
        own = [row[index] for row in rows if not _is_blank(row[index]) and row.count(row[index]) == 1]
        # Above a lone series, the rows below its title hold units and release dates.
        name = own[0 if width == 2 else -1] if own else " ".join(cells)
        names.append(name if name and folded(name) not in map(folded, names) else f"column{index + 1}")
    return tuple(names)


def _time_columns(columns: dict[str, list[str]], given: str | None) -> tuple[str, ...]:
    def called(*wanted: str) -> list[str]:
        return [name for word in wanted for name in columns if words(name) == [word] and columns[name]]

    dates = [name for name, cells in columns.items() if cells and sum(map(is_date, cells)) >= 0.8 * len(cells)]
    dates.sort(key=lambda name: not {"date", "time", "timestamp", "datetime"} & {*words(name)})
    hours = [name for name, cells in columns.items() if _holds_hours(name, cells)]
    named = [name for name in columns if given and folded(name) == folded(given)]
    if candidates := named or dates:
        time = candidates[0]
        clocks = [name for name, cells in columns.items() if cells and all(map(CLOCK.fullmatch, cells))]
        has_clock = any(re.search(r":(?!00)|[1-9]:|[12]0:", cell) for cell in columns[time])
        parts = [name for name in clocks or hours if name != time]
        return (time, parts[0]) if parts and not has_clock else (time,)
    if (year := called("year")) and (month := called("month")) and (day := called("day")):
        return year[0], month[0], day[0], *hours[:1], *(called("minute")[:1] if hours else ())
    weeks = [name for name in called("week") if all(map(str.isdigit, columns[name]))]
    weeks = [name for name in weeks if not called("month") or max(map(int, columns[name])) > WEEKS_IN_A_MONTH]
    if year and (within := weeks or called("month", "quarter")):
        return year[0], within[0]
    numbers = [name for name in called(*PERIODS) if all(map(str.isdigit, columns[name]))]
    serials = [name for name, cells in columns.items() if cells and all(map(is_serial_date, cells))]
    return (*(name for name in serials if PERIODS.keys() & words(name)), *numbers)[:1]


def _holds_hours(name: str, cells: list[str]) -> bool:
    """Say whether a column has the hour of the day. If it has all 24, a name such as `h` or `hora` will do."""
    if not cells or not all(re.fullmatch(r"\d\d?(\.0)?", cell) and float(cell) <= 24 for cell in cells):
        return False
    return words(name)[:1] in (["hour"], ["hr"]) or (name[0] in "hH" and {*map(float, cells)} == {*range(24)})
