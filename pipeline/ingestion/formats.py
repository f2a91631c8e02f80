"""This module reads CSV and Parquet files as a table of fields: `f0`, `f1` and so on.

Files with the same `layout` are loaded in one query, whose column `file` gives each row's place among them.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Self

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from ..config.source import Source
from ..core.errors import NightcastError
from ..core.sql import Database, identifier, literal, path_literal, read_parquet
from ..core.zones import named_zone
from .files import DataFile
from .headers import HEADER_LINES, fields_of, find_header, is_total, position


@contextmanager
def lines_of(file: DataFile, encoding: str) -> Iterator[tuple[list[str], Iterable[str]]]:
    """Open a text file as its top lines, in which the header lies, and the rest."""
    try:
        with io.TextIOWrapper(pa.input_stream(str(file.path)), "utf-8" if file.is_copy else encoding) as text:
            top = [line.lstrip("\ufeff") for line in islice(text, HEADER_LINES)]
            if not any(line.strip() for line in top):
                raise NightcastError(f"{file.name} is empty.")
            if "\0" in top[0]:
                raise UnicodeError
            yield top, text
    except UnicodeError:
        raise NightcastError(
            f"{file.name} is not {encoding} text. Set the source's `encoding`, such as cp1252 or utf-16."
        ) from None
    except (OSError, csv.Error) as error:
        raise NightcastError(f"Cannot read {file.name}: {error}.") from None


class CsvFile:
    """This reads a delimited text file, whose rows it first copies as UTF-8 with one kind of line end."""

    zone = None
    footer_rows = 0

    def __init__(self, file: DataFile, source: Source, copy: Path) -> None:
        self.name, self._copy = file.name, copy
        with lines_of(file, source.encoding) as (top, rest), copy.open("w", encoding="utf-8", newline="") as body:
            self._header_line, self.delimiter, self.header = find_header(top, source)
            lines: Iterable[str] = chain(top[self._header_line :], rest)
            if source.footer and source.time:
                time = None if source.wide == source.time else position(source.time, self.header, self.name)
                lines = self._without_footer(lines, time)
            body.writelines("\n" if line.isspace() else line for line in lines)
        self.layout: object = self.delimiter, tuple(self.header)

    def _without_footer(self, lines: Iterable[str], time: int | None) -> Iterator[str]:
        last = deque[str]()
        for line in lines:
            last.append(line)
            if len(last) > HEADER_LINES:
                yield last.popleft()
        while last and not _is_row(cells := fields_of(last[-1], self.delimiter), time):
            self.footer_rows += any(re.search(r"\w", cell) for cell in cells)
            last.pop()
        yield from last

    def load(self, database: Database, table: str, fields: Collection[int], alike: Sequence[Self]) -> None:
        types = ", ".join(f"f{i}: 'VARCHAR'" for i in range(len(self.header)))
        try:
            database.execute(f"""
                CREATE TABLE {table} AS SELECT {", ".join(f"f{i}" for i in fields)}, file_index::INT AS file
                FROM read_csv(
                    [{", ".join(path_literal(file._copy) for file in alike)}], auto_detect = false, header = false,
                    columns = {{{types}}}, delim = {literal(self.delimiter)}, quote = '"', escape = '"',
                    new_line = '\\n')
            """)
        except duckdb.InvalidInputException as error:
            raise NightcastError(self._damage() or f"Cannot read {self.name}: {error}") from None

    def place(self, record: int) -> str:
        """Say where a record is, counting lines as an editor does."""
        return f"{self.name}, row {next(islice(self._records(), record, None))[0]}"

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        with self._copy.open(encoding="utf-8", newline="") as body:
            reader = csv.reader(body, delimiter=self.delimiter, strict=True)
            line = self._header_line + 1
            try:
                for fields in reader:
                    if fields or len(self.header) == 1:
                        yield line, fields
                    line = self._header_line + reader.line_num + 1
            except csv.Error:
                raise NightcastError(f"{self.name}, row {line}: a quote is misplaced or not closed.") from None

    def _damage(self) -> str | None:
        width = len(self.header)
        for line, fields in self._records():
            if len(fields) < width or any(fields[width:]):
                return f"{self.name}, row {line}: expected {width} fields, as in the header, but found {len(fields)}."
        return None


def _is_row(cells: Sequence[str], time: int | None) -> bool:
    """Say whether cells are data rather than a total or a note. `time` is None where the headers give the time."""
    if time is None:
        filled = [cell for cell in cells if cell.strip()]
        return len(filled) > 1 and not is_total(filled[0])
    return len(cells) > max(time, 1) and bool(re.search(r"\d", cells[time])) and not is_total(cells[time])


class ParquetFile:
    delimiter = None
    footer_rows = 0

    def __init__(self, file: DataFile, source: Source) -> None:
        self.name, self._path = file.name, file.path
        with reading_parquet(file):
            schema = pq.read_schema(file.path)
        self._stored_names, self.header = schema.names, list(source.names[: len(schema.names)]) or schema.names
        is_stored = source.time in source.file_columns and source.time not in file.partitions
        time = schema.types[position(str(source.time), self.header, self.name)] if is_stored else None
        self.zone = named_zone(zone) if (zone := getattr(time, "tz", None)) else None
        # A column of this name hides DuckDB's own, so such a file is loaded alone.
        self.layout: object = self._path if "file_index" in map(str.lower, schema.names) else tuple(schema)

    def load(self, database: Database, table: str, fields: Collection[int], alike: Sequence[Self]) -> None:
        selected = ", ".join(f"{identifier(self._stored_names[i])} AS f{i}" for i in fields)
        file, rows = "file_index::INT" if len(alike) > 1 else "0", read_parquet([file._path for file in alike])
        try:
            database.execute(f"CREATE TABLE {table} AS SELECT {selected}, {file} AS file FROM {rows}")
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            raise NightcastError(f"Cannot read {self.name}: {error}") from None

    def place(self, record: int) -> str:
        return f"{self.name}, row {record + 1}"


@contextmanager
def reading_parquet(file: DataFile) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, pa.ArrowException) as error:
        raise NightcastError(f"Cannot read {file.name}: {error}") from None
