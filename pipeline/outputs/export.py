"""Writing a table to a file that other programs open."""

import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from ..config.destination import Destination
from ..config.file import ProjectFile
from ..config.project import Project
from ..core.errors import NightcastError
from ..core.zones import with_zones_as_text
from ..ingestion.files import would_find
from .workbook import write_workbook

Writer = Callable[[pl.LazyFrame, Path], None]

# A spreadsheet runs a CSV cell that starts like this as a formula, unless it is a plain number.
FORMULA = r"^[=+\-@\t\r]"
NUMBER = r"^[+-]?\d+(\.\d+)?$"


def refuse_own_file(project: ProjectFile, path: Path) -> None:
    """Refuse a path that would replace what the project reads or keeps, or become one of its inputs."""
    resolved = path.resolve()
    if resolved == project.path or resolved.is_relative_to(project.store_root):
        raise NightcastError(f"Cannot write {path}: it is the project file or in its store. Export to another place.")
    for source in project.project.sources:
        if would_find(source.path, project.folder, resolved):
            raise NightcastError(f"Cannot write {path}: the source '{source.label}' reads it. Export to another place.")


def refuse_own_source(project: Project, destination: Destination, path: str) -> None:
    """Refuse a table or an object that one of the project's sources reads."""
    for source in project.sources:
        if source.is_in_bucket:
            from fsspec.utils import glob_translate  # It is slow to import.

            pattern = source.path.rstrip("/")
            reads_it = any(re.match(glob_translate(each), path) for each in (pattern, f"{pattern}/**"))
        else:
            reads_it = bool(source.table) and (source.path, source.table) == (path, destination.table)
        if reads_it:
            raise NightcastError(f"Cannot write {path}: the source '{source.label}' reads it. Export to another place.")


def writer_for(path: str) -> Writer:
    if (write := WRITERS.get(Path(path).suffix.lower())) is None:
        raise NightcastError(
            f"Cannot tell the format of {path}. End its name with {', '.join(WRITERS)}, or with / for a folder."
        )
    return write


def write_table(table: pl.LazyFrame, path: Path, make_folder: bool = False) -> None:
    """Write a table in the format of the file's suffix."""
    write = writer_for(str(path))
    with replacing(path, make_folder) as staged:
        write(table, staged)


@contextmanager
def replacing(path: Path, make_folder: bool = False) -> Iterator[Path]:
    """Give a path to write to, so that an existing file is replaced only by a whole new one."""
    if not (make_folder or path.parent.is_dir()):
        raise NightcastError(f"Cannot write {path}: there is no folder {path.parent}.")
    staged = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield staged
        staged.replace(path)
    except OSError as error:
        raise NightcastError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):  # It is gone once it has been renamed, or if it could not be made.
            staged.unlink()


def _write_csv(table: pl.LazyFrame, path: Path) -> None:
    text = pl.col(pl.String)
    risky = text.str.contains(FORMULA) & ~text.str.contains(NUMBER)
    table = table.with_columns(pl.when(risky).then(text.str.replace("^", "'")).otherwise(text))
    table = with_zones_as_text(table).rename(lambda name: "'" + name if re.match(FORMULA, name) else name)
    table.sink_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


WRITERS: dict[str, Writer] = {
    ".csv": _write_csv,
    ".parquet": lambda table, path: table.sink_parquet(path),
    ".xlsx": write_workbook,
}
