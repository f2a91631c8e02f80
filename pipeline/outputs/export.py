"""Writing a table to a file that other programs open."""

import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from ..core.errors import NightcastError
from ..core.zones import with_zones_as_text
from .workbook import write_workbook

Writer = Callable[[pl.LazyFrame, Path], None]

# A spreadsheet runs a CSV cell that starts like this as a formula, unless it is a plain number.
FORMULA = r"^[=+\-@\t\r]"
NUMBER = r"^[+-]?\d+(\.\d+)?$"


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
