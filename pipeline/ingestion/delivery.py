"""This module loads the rows of a source's files as they were written, each traceable to its file and row."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..config.source import Source
from ..core.errors import NightcastError
from ..core.sql import Database
from ..store.snapshots import InferredFormats
from .copies import without_copies
from .files import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, DataFile
from .formats import CsvFile, ParquetFile
from .shaping import Shaped, of_each_file
from .workbooks import sheet_as_text

FILE_SHIFT = 40  # A position is a file's index in the high bits and a record's in the low ones.


class Delivery:
    """A delivery loads files into the table `raw`: `position`, `delivery`, then the columns as `c0`, `c1` and so on.

    Readers fall back on `inferred_formats` where the values leave a doubt, and add to it what they settle.
    """

    def __init__(
        self,
        database: Database,
        source: Source,
        files: Sequence[DataFile],
        inferred_formats: InferredFormats,
        scratch: Path,
        calendar_files: Sequence[DataFile] = (),
    ) -> None:
        self.database, self.source, self.inferred_formats = database, source, inferred_formats
        if calendar := source.calendar_source:
            (folder := scratch / "calendar").mkdir()
            Delivery(database, calendar, calendar_files, InferredFormats(), folder)
            database.execute("CREATE TABLE codes AS SELECT DISTINCT trim(c0::VARCHAR) AS code, c1 AS date FROM raw")
            database.execute("DROP TABLE raw")
        members = [member for file in files for member in _members(file, source, scratch)]
        self.files = [_open(member, source, scratch / str(index)) for index, member in enumerate(members)]
        self._shaped = [Shaped(file, member, source) for file, member in zip(self.files, members, strict=True)]
        self._load([member.delivery for member in members])
        if calendar:
            self._look_up_dates(str(source.time), calendar.path)
        self._types = {name: kind for name, kind, *_ in database.execute("DESCRIBE raw").fetchall()}

    def _load(self, deliveries: Sequence[int]) -> None:
        """Load the files of a layout together, and gather them by their types, since a huge union is slow to plan."""
        database, layouts, tables = self.database, dict[object, list[int]](), dict[str, str]()
        for index, shaped in enumerate(self._shaped):
            layouts.setdefault(shaped.layout, []).append(index)
        for indexes in layouts.values():
            alike = [self._shaped[index] for index in indexes]
            rows = database.sql(f"""
                SELECT {of_each_file([index << FILE_SHIFT for index in indexes])}::BIGINT + record AS position,
                    {of_each_file([deliveries[index] for index in indexes])}::BIGINT AS delivery,
                    * EXCLUDE (file, record)
                FROM ({alike[0].load(database, "fields", alike)})
            """)
            if (types := str(rows.types)) in tables:
                rows.insert_into(tables[types])
            else:
                rows.create(tables.setdefault(types, f"part{len(tables)}"))
            database.execute("DROP TABLE fields")
        first, *others = tables.values()
        if not others:
            database.execute(f"ALTER TABLE {first} RENAME TO raw")
            return
        database.execute(f"CREATE TABLE raw AS {_union([f'FROM {table}' for table in tables.values()])}")
        database.execute(";".join(f"DROP TABLE {table}" for table in tables.values()))

    def _look_up_dates(self, time: str, calendar: str) -> None:
        """Replace each code by its date. The row of a week's code is repeated for each of its dates."""
        code = f"trim({self.column(time)}::VARCHAR)"
        problem = f"{{}} is not in {calendar}. Add it there."
        self.refuse_any(time, f"NOT EXISTS (FROM codes WHERE code = {code})", problem)
        self.database.execute(f"""
            CREATE OR REPLACE TABLE raw AS
            SELECT raw.* REPLACE (codes.date AS {self.column(time)}) FROM raw JOIN codes ON code = {code}
        """)

    def column(self, name: str) -> str:
        return f"c{self.source.columns.index(name)}"

    def is_text(self, name: str) -> bool:
        return self._types[self.column(name)] == "VARCHAR"

    def place(self, position: int) -> str:
        index, record = divmod(position, 1 << FILE_SHIFT)
        return self._shaped[index].place(record)

    def refuse(self, position: int, column: str, problem: str) -> NoReturn:
        index, record = divmod(position, 1 << FILE_SHIFT)
        heading = self._shaped[index].heading(record, column)
        if heading != column:
            problem += " If it holds no data, list the column under `ignore`."
        raise NightcastError(f"{self.place(position)}, column '{heading}': {problem}")

    def refuse_any(self, column: str, condition: str, problem: str) -> None:
        """Refuse the first row that meets an SQL condition. `{}` in `problem` stands for its value."""
        first = f"SELECT position, {self.column(column)}::VARCHAR FROM raw WHERE {condition} ORDER BY 1 LIMIT 1"
        if row := self.database.execute(first).fetchone():
            position, value = row
            self.refuse(position, column, problem.replace("{}", repr(value)))


def _members(file: DataFile, source: Source, scratch: Path) -> list[DataFile]:
    members = file.unpacked(scratch)
    return without_copies(members, source) if len(members) > 1 else members  # A lone file needs no digest.


def _open(file: DataFile, source: Source, stem: Path) -> CsvFile | ParquetFile:
    if file.suffix in PARQUET_SUFFIXES:
        return ParquetFile(file, source)
    if file.suffix in WORKBOOK_SUFFIXES:
        file = sheet_as_text(file, source, stem.with_suffix(".tsv"))
    return CsvFile(file, source, stem.with_suffix(".csv"))


def _union(queries: Sequence[str]) -> str:
    """Return a balanced tree of unions, since DuckDB limits the depth of a query."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    return f"({_union(queries[:half])}) UNION ALL ({_union(queries[half:])})"
