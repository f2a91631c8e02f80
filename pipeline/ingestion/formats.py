"""Reading one CSV or Parquet file as a table with a source's columns."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from nightcast.pipeline.errors import NightcastError, suggestion
from nightcast.pipeline.ingestion.files import DataFile
from nightcast.pipeline.project.source import Source
from nightcast.pipeline.sql import Database, identifier, literal, path_literal, read_parquet

DELIMITERS = ",;\t|"
HEADER_LINES = 50  # how far down a header is looked for


class CsvFile:
    """A delimited text file. The header is the first line that best matches the source's columns."""

    zone = None

    def __init__(self, file: DataFile, source: Source, copy: Path) -> None:
        self.name, self._copy = file.name, copy
        try:
            with (
                io.TextIOWrapper(pa.input_stream(str(file.path)), source.encoding) as text,
                copy.open("w", encoding="utf-8", newline="") as body,
            ):
                top = [line.lstrip("\ufeff") for line in islice(text, HEADER_LINES)]
                self._header_line, self.delimiter, self.header = _find_header(top, source, file.name)
                body.writelines("\n" if line.isspace() else line for line in chain(top[self._header_line :], text))
        except UnicodeError:
            raise NightcastError(
                f"{file.name} is not {source.encoding} text. Set the source's `encoding`, such as cp1252 or utf-16."
            ) from None
        except (OSError, csv.Error) as error:
            raise NightcastError(f"Cannot read {file.name}: {error}.") from None

    def load(self, database: Database, table: str, columns: Sequence[str]) -> None:
        selected = ", ".join(f"f{_position(name, self.header, self.name)} AS c{i}" for i, name in enumerate(columns))
        fields = ", ".join(f"f{i}: 'VARCHAR'" for i in range(len(self.header)))
        try:
            database.execute(f"""
                CREATE TABLE {table} AS SELECT {selected} FROM read_csv(
                    {path_literal(self._copy)}, auto_detect = false, header = false, columns = {{{fields}}},
                    delim = {literal(self.delimiter)}, quote = '"', escape = '"', new_line = '\\n')
            """)
        except duckdb.InvalidInputException as error:
            raise NightcastError(self._damage() or f"Cannot read {self.name}: {error}") from None

    def place(self, record: int) -> str:
        """Where a record is, counting lines as an editor does."""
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


class ParquetFile:
    delimiter = None

    def __init__(self, file: DataFile, source: Source) -> None:
        self.name, self._path = file.name, file.path
        try:
            schema = pq.read_schema(file.path)
        except (OSError, pa.ArrowInvalid) as error:
            raise NightcastError(f"Cannot read {file.name}: {error}") from None
        self.header = schema.names
        time = source.time and schema.types[_position(source.time, self.header, self.name)]
        self.zone: str | None = getattr(time, "tz", None)

    def load(self, database: Database, table: str, columns: Sequence[str]) -> None:
        names = [self.header[_position(name, self.header, self.name)] for name in columns]
        selected = ", ".join(f"{identifier(name)} AS c{i}" for i, name in enumerate(names))
        try:
            database.execute(f"CREATE TABLE {table} AS SELECT {selected} FROM {read_parquet(self._path)}")
        except duckdb.Error as error:
            raise NightcastError(f"Cannot read {self.name}: {error}") from None

    def place(self, record: int) -> str:
        return f"{self.name}, row {record + 1}"


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def _position(column: str, header: Sequence[str], file: str) -> int:
    """Where a column is. An exact name wins; otherwise letter case and stray spaces do not matter."""
    exact = [i for i, name in enumerate(header) if name == column]
    matches = exact or [i for i, name in enumerate(header) if _folded(name) == _folded(column)]
    if not matches:
        raise NightcastError(f"{file} has no column '{column}'. {suggestion(column, filter(None, header))}")
    if len(matches) > 1:
        raise NightcastError(f"{file} has {len(matches)} columns called '{column}'. Rename all but one.")
    return matches[0]


def _find_header(lines: Sequence[str], source: Source, file: str) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its names."""
    if not any(line.strip() for line in lines):
        raise NightcastError(f"{file} is empty.")
    if "\0" in lines[0]:
        raise UnicodeError
    wanted = set(map(_folded, source.columns))
    readings = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines, 1)
        for delimiter in DELIMITERS
    ]
    return max(readings, key=lambda reading: (len(wanted & set(map(_folded, reading[2]))), len(reading[2]) > 1))
