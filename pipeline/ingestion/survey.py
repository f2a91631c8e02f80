"""Finding the tables in the files and databases that the user names."""

import glob
import os
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from ..core.errors import NightcastError
from .cells import as_text
from .databases import source_files, table_names
from .files import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, DataFile, find_files
from .formats import lines_of, reading_parquet
from .headers import HEADER_LINES
from .hints import OF_EVERY_TABLE, Hints, reader
from .layout import Grid, Layout, find_layout, split_lines
from .workbooks import read_sheets

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".sqlite", ".sqlite3", ".db")


@dataclass(frozen=True)
class Table:
    """Files that are laid out alike."""

    paths: tuple[str, ...]  # what the project's sources will name
    files: tuple[DataFile, ...]
    reading: dict[str, Any]  # the sources' settings that say how to read them
    layout: Layout

    @property
    def label(self) -> str:
        part = self.reading.get("sheet") or self.reading.get("table")
        return ":".join(filter(None, [self.paths[0].rpartition("/")[2], part]))


def survey(data: Sequence[str], hints: Hints, store: Path, scratch: Path) -> list[Table]:
    alike: dict[str, list[Table]] = {}
    for argument in data:
        for table in _tables(argument, hints, store, scratch):
            alike.setdefault(repr((table.reading, table.layout)), []).append(table)
    return [_together(tables, data, store) for tables in alike.values()]


def _tables(argument: str, hints: Hints, store: Path, scratch: Path) -> Iterator[Table]:
    reading = hints.given(*OF_EVERY_TABLE)
    if "://" not in argument and not argument.lower().endswith(DATABASE_SUFFIXES):
        reading = {key: value for key, value in reading.items() if key not in ("query", "password_env", "sheet")}
        for file in find_files(argument, Path.cwd(), store):
            first = file.unpacked(scratch)[0]
            for settings, grid in _grids(first, reader(path=argument, **reading).encoding, hints.sheet):
                layout = find_layout(grid, hints.time)
                yield Table((os.path.normpath(file.path),), (file,), reading | settings, layout)
        return
    path = argument if "://" in argument else os.path.normpath(Path(argument).expanduser().absolute())
    names = hints.table or ([] if hints.query else table_names(reader(path=path, **reading, query="-"), scratch))
    if len(names) != 1 and not (hints.table or hints.query):
        raise NightcastError(
            f"Choose from {argument} with --table or --query. It has: {', '.join(names[:40]) or 'no table'}."
        )
    for settings in [reading | {"table": name} for name in names] or [reading]:
        (folder := scratch / str(len(list(scratch.iterdir())))).mkdir()
        (file,) = source_files(reader(path=path, **settings), Path.cwd(), store, folder, "UTC")
        ((_, grid),) = _grids(file, "utf-8", None)
        yield Table((path,), (file,), settings, find_layout(grid, hints.time))


def _grids(file: DataFile, encoding: str, sheet: str | None) -> Iterator[tuple[dict[str, str], Grid]]:
    """The top rows of each table in a file."""
    if file.suffix in WORKBOOK_SUFFIXES:
        sheets = {name: rows for name, rows in read_sheets(file, sheet).items() if rows}
        for name, rows in sheets.items():
            grid = [[as_text(cell).replace("\n", " ") for cell in row] for row in rows[:HEADER_LINES]]
            yield {"sheet": name} if sheet or len(sheets) > 1 else {}, grid
    elif file.suffix in PARQUET_SUFFIXES:
        with reading_parquet(file), pq.ParquetFile(file.path) as parquet:
            top = islice(parquet.iter_batches(HEADER_LINES), 1)
            records = [file.partitions | record for batch in top for record in batch.to_pylist()]
        if records:
            yield {}, [list(records[0]), *([*map(as_text, record.values())] for record in records)]
    else:
        with lines_of(file, encoding) as (lines, _):
            yield {}, split_lines(lines)


def _together(tables: Sequence[Table], data: Sequence[str], store: Path) -> Table:
    """One folder or glob for all the files if there is one, so that tomorrow's file is read too."""
    paths = tuple(dict.fromkeys(table.paths[0] for table in tables))
    files = tuple({table.files[0].path: table.files[0] for table in tables}.values())
    if not files[0].is_copy:
        first, prefix = Path(paths[0]), os.path.commonprefix([Path(path).name for path in paths])  # noqa: RUF071 (names)
        beside = Path(
            glob.escape(str(first.parent)), f"{glob.escape(prefix.rstrip(string.digits + '-_'))}*{first.suffix}"
        )
        patterns = [os.path.normpath(Path(given).expanduser().absolute()) for given in data if "://" not in given]
        patterns = [pattern for pattern in patterns if not store.is_relative_to(pattern)]  # exports will go there too
        for pattern in [*patterns, *[str(beside)] * (len(paths) > 1 and first.with_suffix("") != first)]:
            if {os.path.normpath(file.path) for file in find_files(pattern, Path.cwd(), store)} == set(paths):
                return replace(tables[0], paths=(pattern,), files=files)
    return replace(tables[0], paths=paths, files=files)
