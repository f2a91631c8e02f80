"""The formats in which dates are written, and the test of whether a cell is in one of them."""

import re
from calendar import month_abbr
from collections.abc import Sequence

# A hyphen in a format stands for any run of separators.
SEPARATORS = r"[-/.,\s]+"
DATE_FORMATS = (
    "%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%Y%m%d",
    "%d-%B-%Y", "%B-%d-%Y", "%d-%B-%y", "%B-%d-%y", "%Y-%B-%d",
)  # fmt: skip
MONTH_FORMATS = ("%Y-%m", "%m-%Y", "%B-%Y", "%Y-%B", "%B-%y", "%Y%m", "%Y")
QUARTER_PATTERNS = (r"(?i)^(?P<year>\d{4})-?Q#$", r"(?i)^Q#-?(?P<year>\d{4})$")  # `#` stands for the quarter.
SERIAL_FORMAT = "excel"  # This `time_format` counts days as spreadsheets do.
HOUR_AND_MINUTE = r"[T, ]+(?P<hour>\d{1,2}):(?P<minute>\d\d)"

MONTH_NAME = f"({'|'.join(month_abbr[1:])})[a-z]*"
FIELD_PATTERNS = {"%Y": r"\d{4}", "%y": r"\d\d?", "%m": r"\d\d?", "%d": r"\d\d?", "%B": MONTH_NAME}
# Without separators, only plausible values tell a date from an id.
COMPACT_FIELD_PATTERNS = {"%Y": r"(1[89]|20)\d\d", "%m": "(0[1-9]|1[0-2])", "%d": r"[0-3]\d"}


def _pattern(date_format: str) -> str:
    """Return a regular expression for the texts that have the shape of a format."""
    fields = re.findall("%.", date_format)
    if "-" not in date_format:
        return "".join(COMPACT_FIELD_PATTERNS[field] for field in fields)
    separator = SEPARATORS if "%B" in fields else "[-/.]"  # Numbers between commas or spaces are seldom a date.
    return separator.join(FIELD_PATTERNS[field] for field in fields)


ANY_FORMAT = re.compile("|".join(map(_pattern, DATE_FORMATS + MONTH_FORMATS)), re.IGNORECASE)


def is_period(cell: str) -> bool:
    """Say whether a cell has the shape of a date, month, quarter or year that a run reads.

    An impossible date such as 2023-02-29 counts too, so that it is refused by name rather than left out.
    """
    date = re.sub(f"(?i){HOUR_AND_MINUTE}.*", "", cell.strip())
    if re.fullmatch(r"\d+\.\d+", date):  # 2024.5 is far more often a number than a month.
        return False
    hyphenated = re.sub(SEPARATORS, "-", date)
    is_quarter = any(re.match(pattern.replace("#", "[1-4]"), hyphenated) for pattern in QUARTER_PATTERNS)
    return is_quarter or bool(ANY_FORMAT.fullmatch(date))


def is_date(cell: str) -> bool:
    """Say whether a cell is a period that could not as well be a count, as 2024 and 202401 could."""
    return is_period(cell) and not re.fullmatch(r"\d{1,6}", cell.strip())


def is_serial_date(cell: str) -> bool:
    """Say whether a cell could be a spreadsheet's number for a time between 1954 and 2064."""
    return bool(re.fullmatch(r"[2-5]\d{4}(\.\d+)?", cell.strip()))


def counts_years(cells: Sequence[str]) -> bool:
    """Say whether three of the cells in a row are years that follow each other."""
    years = [int(cell) if re.fullmatch(r"(1[89]|20)\d\d", cell.strip()) else 0 for cell in cells]
    return any(years[i : i + 3] == [year, year + 1, year + 2] for i, year in enumerate(years))
