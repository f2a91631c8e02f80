"""Typed cells of a sheet or a query are written as text here, so that every table is read in one way."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path

from ..config.source import Source

LARGEST_WHOLE = 1e16  # A float beyond this no longer holds every digit.


def write_cells(rows: Iterable[Sequence[object]], path: Path, source: Source) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerows([as_text(cell, source.decimal or ".") for cell in row] for row in rows)


def as_text(cell: object, decimal: str = ".") -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < LARGEST_WHOLE:
        return str(int(cell))  # A sheet has no whole numbers, and an id must not gain a `.0`.
    if isinstance(cell, float | Decimal):
        # With a fourth digit, 1.234 cannot pass for thousands beside text that has decimal commas.
        return re.sub(r"\.\d{3}$", r"\g<0>0", str(cell)).replace(".", decimal)
    if isinstance(cell, datetime) and not cell.tzinfo and cell.time() == time():
        return str(cell.date())
    return "" if cell is None else str(cell)


def on_one_line(cell: object) -> object:
    """Replace the line breaks in a sheet's cell, so that each of its rows is one line of text."""
    return " ".join(cell.splitlines()) if isinstance(cell, str) else cell
