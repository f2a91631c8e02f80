"""This module reads a sheet of an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from ..config.source import Source
from ..core.errors import NightcastError, suggestion
from .cells import as_text, on_one_line, write_cells
from .files import DataFile
from .headers import HEADER_LINES, matches

Sheet = Sequence[Sequence[object]]


def read_sheets(file: DataFile, only: str | None) -> dict[str, Sheet]:
    """Return the sheets by name. Empty rows are kept, so that messages number rows as the spreadsheet does."""
    try:
        with CalamineWorkbook.from_path(file.path) as book:
            if only and only not in book.sheet_names:
                raise NightcastError(f"{file.name} has no sheet '{only}'. {suggestion(only, book.sheet_names)}")
            names = [only] if only else book.sheet_names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except (CalamineError, OSError) as error:
        raise NightcastError(f"Cannot read {file.name}: {error}.") from None


def sheet_as_text(file: DataFile, source: Source, copy: Path) -> DataFile:
    """Write the source's `sheet`, or else the one that has its columns, to `copy` as text."""
    sheets = {name: rows for name, rows in read_sheets(file, source.sheet).items() if rows}
    if not sheets:
        raise NightcastError(f"{file.name} is empty.")
    found = {
        name: max(matches(map(as_text, row), source) for row in rows[:HEADER_LINES]) for name, rows in sheets.items()
    }
    best, *rivals = (name for name in sheets if found[name] == max(found.values()))
    if rivals and (source.names or found[best] == len(source.file_columns)):
        raise NightcastError(
            f"In {file.name}, the sheets '{best}' and '{rivals[0]}' could both be meant. "
            "Set the source's `sheet`, or list a source for each."
        )
    write_cells(([*map(on_one_line, row)] for row in sheets[best]), copy, source)
    return replace(file, path=copy, name=f"{file.name}, sheet '{best}'", is_copy=True)
