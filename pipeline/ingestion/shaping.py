"""This module reshapes a file's fields, however they are laid out, into a long table of the source's columns."""

from collections.abc import Sequence
from typing import Any, Self

from ..config.source import Source
from ..core.errors import NightcastError
from ..core.sql import Database, literal
from .files import DataFile
from .formats import CsvFile, ParquetFile
from .headers import folded, position

PARTS_AFTER_A_YEAR = ("month", "day", "hour", "minute")
ZERO_DECIMALS = literal(r"[.,]0+$")


class Shaped:
    """This presents one file as a long table. A `record` counts its rows or, if it is wide, its target cells."""

    def __init__(self, file: CsvFile | ParquetFile, member: DataFile, source: Source) -> None:
        self.file, self._source = file, source
        self._constants = {name: value for name, value in member.partitions.items() if name not in file.header}
        if source.file_id:
            self._constants[source.file_id] = member.stem
        if source.sheet_id:
            self._constants[source.sheet_id] = str(source.sheet)
        named = (name for name in source.file_columns if name not in self._constants)
        self._fields = {name: position(name, file.header, file.name) for name in named}
        ignored = {*map(folded, source.ignore)}
        others = (
            i for i, name in enumerate(file.header) if i not in self._fields.values() and folded(name) not in ignored
        )
        self._wide = list(others) if source.wide else []
        if source.wide and not self._wide:
            raise NightcastError(f"{file.name} has no columns left whose headers could give '{source.wide}'.")

    @property
    def layout(self) -> object:
        """Files that have the same one can be loaded together."""
        return self.file.layout, tuple(self._constants)

    def load(self, database: Database, table: str, alike: Sequence[Self]) -> str:
        """Load files of this layout, and return SQL for `file`, `record` and the source's columns as `c0` and so on."""
        self._load_fields(database, table, alike)
        starts = dict(database.execute(f"SELECT file, min(rowid) FROM {table} GROUP BY file").fetchall())
        row = f"(rowid - {of_each_file([starts.get(file, 0) for file in range(len(alike))])})"
        source, rows = self._source, f"(SELECT {row} AS record, * FROM {table})"
        cells = {name: of_each_file([literal(each._constants[name]) for each in alike]) for name in self._constants}
        cells |= {name: f"f{field}" for name, field in self._fields.items()}
        if source.wide:
            cells |= {source.wide: "heading", source.target[0]: "cell"}
            rows = f"""(
                FROM (
                    SELECT {row} * {len(self._wide)} + unnest(range({len(self._wide)})) AS record, *,
                        unnest([{", ".join(literal(self.file.header[i].strip()) for i in self._wide)}]) AS heading,
                        unnest([{", ".join(f"f{i}::VARCHAR" for i in self._wide)}]) AS cell
                    FROM {table})
                WHERE trim(cell) <> '')"""
        filled = " OR ".join(f"trim({cells[name]}::VARCHAR) <> ''" for name in cells if name not in self._constants)
        if source.time and source.time_parts:
            for name in source.time_parts:
                if folded(name) == "quarter":
                    cells[name] = f"'Q' || ltrim(trim({cells[name]}::VARCHAR), 'Qq')"  # 2020 1 would be January.
            cells[source.time] = _joined_time(cells[source.time], [cells[name] for name in source.time_parts])
        if source.missing:
            for name in source.values + source.lifecycle:
                cells[name] = _unless_missing(cells[name], source.missing)
        columns = ", ".join(f"{cells[name]} AS c{index}" for index, name in enumerate(source.columns))
        wanted = [
            f"NOT coalesce(trim({cells[name]}::VARCHAR), '') GLOB {literal(pattern)}"
            for name, patterns in source.ignore_rows.items()
            for pattern in patterns
        ]
        return f"SELECT file, record, {columns} FROM {rows} WHERE {' AND '.join([f'({filled})', *wanted])}"

    def _load_fields(self, database: Database, table: str, alike: Sequence[Self]) -> None:
        files: list[Any] = [each.file for each in alike]
        fields = [*self._fields.values(), *self._wide]
        try:
            self.file.load(database, table, fields, files)
        except NightcastError:
            for file in files:  # Loaded alone, the one that is at fault names itself.
                file.load(database, table, fields, [file])
                database.execute(f"DROP TABLE {table}")
            raise

    def place(self, record: int) -> str:
        return self.file.place(record // max(len(self._wide), 1))

    def heading(self, record: int, column: str) -> str:
        """Return what the file itself calls the place of a value."""
        if self._wide and column in (self._source.wide, *self._source.target):
            return self.file.header[self._wide[record % len(self._wide)]]
        return column


def of_each_file(values: Sequence[object]) -> str:
    """Return SQL that gives a row the value of its `file`."""
    return str(values[0]) if len(set(values)) == 1 else f"[{', '.join(map(str, values))}][file + 1]"


def _joined_time(first: str, parts: list[str]) -> str:
    """Return SQL that joins a year to a month and a day, and a date to a time such as 18, 18.30 or 18:30."""
    date = f"regexp_replace(trim({first}::VARCHAR), ' 00:00:00$', '')"
    texts, parts = [], [f"regexp_replace(trim({part}::VARCHAR), '\\.0$', '')" for part in parts]
    if len(parts) == len(PARTS_AFTER_A_YEAR):
        parts[-2:] = [f"({parts[-2]} || ':' || lpad({parts[-1]}, 2, '0'))"]
    for index, part in enumerate(parts):
        clock = f"if(regexp_full_match({part}, '\\d\\d?'), {part} || ':00', replace({part}, '.', ':'))"
        is_of_the_date = f"length({date}) = 4 AND {index} < {PARTS_AFTER_A_YEAR.index('hour')}"
        texts.append(f"if({is_of_the_date} OR {part} LIKE '%:%', {part}, {clock})")
    return " || ' ' || ".join([date, *texts])


def _unless_missing(cell: str, marks: tuple[str, ...]) -> str:
    listed = ", ".join(f"regexp_replace({literal(mark)}, {ZERO_DECIMALS}, '')" for mark in marks)
    return f"if(regexp_replace(trim({cell}::VARCHAR), {ZERO_DECIMALS}, '') IN ({listed}), NULL, {cell})"
