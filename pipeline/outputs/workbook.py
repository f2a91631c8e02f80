"""Writing a table as an Excel workbook."""

from datetime import date
from pathlib import Path

import polars as pl

from ..core.errors import NightcastError
from ..core.zones import with_zones_as_text

SHEET_ROWS = 1_048_575  # The header takes one more.
MOST_ROWS_TO_FIT = 10_000
FIRST_SAFE_DAY = date(1900, 3, 1)  # Excel has no dates before 1900, and counts a 29 February in that year.
FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss", pl.Duration: "[h]:mm:ss"}


def write_workbook(table: pl.LazyFrame, path: Path) -> None:
    """Write plain cells, since an Excel table refuses headers that differ only in case."""
    import xlsxwriter  # Most commands write no workbook.

    rows = with_zones_as_text(table.head(SHEET_ROWS + 1)).collect()  # Excel has no zones.
    if len(rows) > SHEET_ROWS:
        raise NightcastError(f"A sheet holds only {SHEET_ROWS:,} rows. Export to .csv or .parquet instead.")
    with xlsxwriter.Workbook(path, {"nan_inf_to_errors": True}) as workbook:
        sheet = workbook.add_worksheet()
        # Left to itself, the library would turn some text into formulas and links.
        sheet.add_write_handler(str, lambda sheet, row, column, *cell: sheet.write_string(row, column, *cell))
        sheet.write_row(0, 0, rows.columns, workbook.add_format({"bold": True}))
        for number, column in enumerate(rows):
            shown = next((shown for kind, shown in FORMATS.items() if column.dtype == kind), "General")
            sheet.write_column(1, number, map(_cell, column.to_list()), workbook.add_format({"num_format": shown}))
            sheet.set_column(number, number, max(len(shown), len(column.name)) + 3)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(rows), max(rows.width - 1, 0))
        if len(rows) < MOST_ROWS_TO_FIT:
            sheet.autofit()


def _cell(value: object) -> object:
    """Give as text what Excel cannot hold."""
    is_too_early = isinstance(value, date) and value.toordinal() < FIRST_SAFE_DAY.toordinal()
    return str(value) if is_too_early or isinstance(value, list | dict | bytes) else value
