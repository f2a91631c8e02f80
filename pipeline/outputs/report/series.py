"""The recent history and the forecast of the series that a chart shows."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from ...stages.candidate.fans import shown_steps
from ...stages.cleaning.chunk import CleanChunk
from ...stages.cleaning.output import CleanPanel
from ...stages.panel.labels import labelled
from ...stages.publish.publication import PublishedRun
from .periods import shown_periods

FORECAST = ("mean", "p10", "p50", "p90")


def title(panel: CleanPanel) -> pl.Expr:
    parts = [pl.lit(f"{name} ") + pl.col("series").struct.field(name) for name in panel.ids]
    if not parts or len(panel.layout.variables) > 1:
        parts.append(pl.col("variable"))
    return pl.concat_str(parts, separator=", ").alias("title")


def histories(published: PublishedRun, narrow: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Read each series' keys, labels, history and `size`. `narrow` cuts each chunk down, which bounds memory."""
    return pl.concat(narrow(_recent(file.load())) for file in published.panel.chunk_files(kept=()))


def _recent(chunk: CleanChunk) -> pl.DataFrame:
    """`actual` is `recorded` without what was masked. `reasons` goes on through the forecast."""
    shown = slice(-shown_steps(chunk.layout), None)
    actual, (past, future) = chunk.believed[:, shown], np.split(chunk.reasons_at(), [chunk.steps], axis=1)
    return labelled(chunk).with_columns(
        actual=actual,
        recorded=chunk.own[:, shown],
        reasons=np.hstack([past[:, shown], future[:, chunk.layout.gap :]]),
        size=np.nansum(np.abs(actual), axis=1),
    )


def at_every_step(panel: CleanPanel, rows: pl.LazyFrame, keys: list[str], columns: Sequence[str]) -> pl.DataFrame:
    """Gather each column into a list over the forecast's steps, with a null where there is no row."""
    steps = panel.calendar.labels(shown_periods(panel)[1]).to_frame().lazy()
    grid = rows.select(keys).unique().join(steps, how="cross").join(rows, on=[*keys, "timestamp"], how="left")
    return grid.group_by(keys).agg(pl.col(columns).sort_by("timestamp")).collect()


def with_forecasts(published: PublishedRun, series: pl.DataFrame) -> pl.DataFrame:
    """Add the `title`, and a list for each of `FORECAST`. They are null for a series that has no rows at all."""
    keys = published.panel.key_columns
    rows = published.candidate.rows().join(series.lazy().select(keys), on=keys, how="semi")
    lists = at_every_step(published.panel, rows, keys, FORECAST)
    return series.join(lists, on=keys, how="left", maintain_order="left").with_columns(title(published.panel))
