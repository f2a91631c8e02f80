"""Converting users' pandas, Polars and Arrow frames to Polars and back. pandas is imported only by the user."""

import sys
from typing import Any, TypeAlias

import polars as pl
import pyarrow as pa

from ..pipeline.core.errors import NightcastError
from ..pipeline.core.zones import named_zone

Frame: TypeAlias = Any  # This is a frame of pandas, Polars or Arrow.


def is_frame(given: object) -> bool:
    return isinstance(given, pl.DataFrame | pl.LazyFrame | pa.Table | pa.RecordBatch) or _is_pandas(given)


def to_polars(frame: Frame) -> pl.DataFrame:
    if not is_frame(frame):
        raise NightcastError(f"Expected a frame of pandas, Polars or Arrow, but got a {type(frame).__name__}.")
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    try:
        table = _from_pandas(frame) if _is_pandas(frame) else pa.table(frame)
        return pl.DataFrame(table.cast(pa.schema(map(_with_named_zone, table.schema))))
    except (pa.ArrowException, pl.exceptions.PolarsError, ValueError) as error:
        raise NightcastError(f"Cannot read the frame: {'. '.join(map(str, error.args))}") from None


def like(original: Frame, table: pl.DataFrame) -> Frame:
    """Return a table as a frame of the library that `original` is of."""
    if _is_pandas(original):
        return table.to_pandas()
    return table if isinstance(original, pl.DataFrame | pl.LazyFrame) else table.to_arrow()


def _is_pandas(given: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(given, pandas.DataFrame | pandas.Series)


def _from_pandas(frame: Frame) -> pa.Table:
    """Make columns of an index that has names or times, and times of periods."""
    pandas = sys.modules["pandas"]
    frame = pandas.DataFrame(frame)
    if isinstance(frame.index, pandas.DatetimeIndex | pandas.PeriodIndex) and frame.index.name is None:
        frame = frame.rename_axis("timestamp")
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    frame = frame.rename(columns=str)
    periods = [name for name, kind in frame.dtypes.items() if isinstance(kind, pandas.PeriodDtype)]
    return pa.Table.from_pandas(
        frame.assign(**{name: frame[name].dt.start_time for name in periods}), preserve_index=False
    )


def _with_named_zone(field: pa.Field) -> pa.Field:
    zone = getattr(field.type, "tz", None)
    return field.with_type(pa.timestamp(field.type.unit, named_zone(zone))) if zone else field
