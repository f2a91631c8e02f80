"""This module finds the tables in the files and databases that the user names."""

import glob
import os
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pydantic import ValidationError

from ..config.place import is_bucket
from ..config.source import Source
from ..core.errors import NightcastError
from ..core.settings import first_problem
from ..store.store import Store
from .buckets import list_objects
from .cells import as_text, on_one_line
from .copies import without_copies
from .databases import copy_from_database, table_names
from .downloads import download
from .files import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, DataFile, find_files
from .formats import lines_of, reading_parquet
from .headers import HEADER_LINES, Grid, split_lines
from .layout import TableLayout, find_layout
from .workbooks import read_sheets

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".sqlite", ".sqlite3", ".db")


@dataclass(frozen=True)
class DetectedTable:
    """A detected table is a group of files that are laid out alike."""

    paths: tuple[str, ...]  # The project's sources will name these.
    files: tuple[DataFile, ...]
    reading: dict[str, Any]  # These source settings say how to read the files.
    layout: TableLayout
    calendar_files: tuple[DataFile, ...] = ()

    @property
    def label(self) -> str:
        part = self.reading.get("sheet") or self.reading.get("table")
        return ":".join(filter(None, [self.paths[0].rpartition("/")[2], part]))


def source_without_roles(**settings: Any) -> Source:
    """Return a source that says how to read a table whose columns have no roles yet."""
    try:
        source = Source.model_validate({"time": "time", "target": "target"} | settings)
    except ValidationError as error:
        raise NightcastError(first_problem(error)) from None
    return source.model_copy(update={"time": None, "target": ()})


def survey(
    data: Sequence[str],
    store: Path,
    scratch: Path,
    reading: dict[str, Any] | None = None,
    time: str | None = None,
    database_tables: Sequence[str] = (),
) -> list[DetectedTable]:
    """Return the tables in `data`. The last three arguments are what the user has said about them, if anything."""
    alike: dict[str, list[DetectedTable]] = {}
    for argument in data:
        if not is_bucket(argument) and ("://" in argument or argument.lower().endswith(DATABASE_SUFFIXES)):
            found = _tables_in_database(argument, scratch, reading or {}, time, database_tables)
        else:
            found = _tables_in_files(argument, store, scratch, reading or {}, time)
        for table in found:
            alike.setdefault(repr((table.reading, table.layout)), []).append(table)
    return [_together(tables, data, store) for tables in alike.values()]


def _tables_in_files(
    pattern: str, store: Path, scratch: Path, reading: dict[str, Any], time: str | None
) -> Iterator[DetectedTable]:
    sheet = reading.get("sheet")
    reading = {key: value for key, value in reading.items() if key not in ("query", "password_env", "sheet")}
    remote = is_bucket(pattern)
    for file in download(pattern, Store(scratch / "objects")) if remote else find_files(pattern, Path.cwd(), store):
        source = source_without_roles(path=pattern, **reading)
        for settings, grid in _grids(file.unpacked(scratch)[0], source, sheet):
            layout = find_layout(grid, source, time)
            yield DetectedTable(
                (file.name if remote else os.path.normpath(file.path),), (file,), reading | settings, layout
            )


def _tables_in_database(
    address: str, scratch: Path, reading: dict[str, Any], time: str | None, names: Sequence[str]
) -> Iterator[DetectedTable]:
    path = address if "://" in address else os.path.normpath(Path(address).expanduser().absolute())
    if not names and "query" not in reading:
        names = table_names(source_without_roles(path=path, **reading, query="-"), scratch)
        if len(names) != 1:
            raise NightcastError(
                f"Choose from {address} with --table or --query. It has: {', '.join(names[:40]) or 'no table'}."
            )
    for settings in [reading | {"table": name} for name in names] or [reading]:
        folder = scratch / str(len(list(scratch.iterdir())))
        folder.mkdir()
        source = source_without_roles(path=path, **settings)
        file = copy_from_database(source, Path.cwd(), folder, "UTC")
        ((_, grid),) = _grids(file, source, None)
        yield DetectedTable((path,), (file,), settings, find_layout(grid, source, time))


def _grids(file: DataFile, source: Source, sheet: str | None) -> Iterator[tuple[dict[str, str], Grid]]:
    """Yield the top rows of each table in a file, with the settings that select that table."""
    if file.suffix in WORKBOOK_SUFFIXES:
        sheets = {name: rows for name, rows in read_sheets(file, sheet).items() if rows}
        for name, rows in sheets.items():
            grid = [[as_text(on_one_line(cell)) for cell in row] for row in rows[:HEADER_LINES]]
            yield {"sheet": name} if sheet or len(sheets) > 1 else {}, grid
    elif file.suffix in PARQUET_SUFFIXES:
        with reading_parquet(file), pq.ParquetFile(file.path) as parquet:
            top = next(parquet.iter_batches(HEADER_LINES), None)
            records = [] if top is None else [file.partitions | record for record in top.to_pylist()]
        if records:
            yield {}, [list(records[0]), *([*map(as_text, record.values())] for record in records)]
    else:
        with lines_of(file, source.encoding) as (lines, _):
            yield {}, split_lines(lines, source)[1]


def _together(tables: Sequence[DetectedTable], data: Sequence[str], store: Path) -> DetectedTable:
    """Merge tables, under one folder or glob if one names just their files, so that tomorrow's file is read too."""
    paths = tuple(dict.fromkeys(table.paths[0] for table in tables))
    files = tuple({table.files[0].path: table.files[0] for table in tables}.values())
    if len(files) > 1:
        by_folders = source_without_roles(path=paths[0]).model_copy(update={"id": tables[0].layout.names})
        files = tuple(without_copies(list(files), by_folders))
    if is_bucket(paths[0]):
        for pattern in filter(is_bucket, data):
            if {each.address for each in list_objects(pattern)} == set(paths):
                return replace(tables[0], paths=(pattern,), files=files)
    elif not files[0].is_copy:
        first, prefix = Path(paths[0]), os.path.commonprefix([Path(path).name for path in paths])  # noqa: RUF071 (names)
        beside = Path(
            glob.escape(str(first.parent)), f"{glob.escape(prefix.rstrip(string.digits + '-_'))}*{first.suffix}"
        )
        patterns = [os.path.normpath(Path(given).expanduser().absolute()) for given in data if "://" not in given]
        patterns = [pattern for pattern in patterns if not store.is_relative_to(pattern)]  # Exports will go there too.
        if len(paths) > 1 and first.suffix:
            patterns.append(str(beside))
        for pattern in patterns:
            if {os.path.normpath(file.path) for file in find_files(pattern, Path.cwd(), store)} == set(paths):
                return replace(tables[0], paths=(pattern,), files=files)
    originals = tuple(dict.fromkeys(table.paths[0] for table in tables if table.files[0] in files))
    return replace(tables[0], paths=originals, files=files)
