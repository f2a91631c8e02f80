"""The recent history and the forecast of the series that a chart shows."""

from collections.abc import Callable

import numpy as np
import polars as pl

from ...core.zones import wall_clock
from ...stages.candidate.fans import shown_steps
from ...stages.cleaning.chunk import CleanChunk
from ...stages.cleaning.output import CleanPanel
from ...stages.panel.labels import labelled
from ...stages.publish.publication import PublishedRun

BANDS = ("p10", "p50", "p90")


def times(published: PublishedRun) -> tuple[list[str], list[str]]:
    """Return the labels of the history that is shown, and of the forecast, on the local clock."""
    panel, cutoff = published.panel, published.panel.cutoff
    before = np.arange(cutoff - min(shown_steps(panel.layout), panel.steps), cutoff) + 1
    labels = (
        wall_clock(published.panel.calendar.labels(p))
        for p in (before, cutoff + 1 + np.arange(panel.layout.gap, panel.layout.horizon))
    )
    clock = "%Y-%m-%d %H:%M:%S" if panel.calendar.within_days else "%Y-%m-%d"
    past, future = (
        each.cast(str) if published.panel.calendar.numbered else each.dt.to_string(clock) for each in labels
    )
    return past.to_list(), future.to_list()


def title(panel: CleanPanel) -> pl.Expr:
    parts = [pl.lit(f"{name} ") + pl.col("series").struct.field(name) for name in panel.ids]
    if not parts or len(panel.layout.variables) > 1:
        parts.append(pl.col("variable"))
    return pl.concat_str(parts, separator=", ").alias("title")


def histories(published: PublishedRun, narrow: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Read each series' keys, labels, `actual` and `size`. `narrow` cuts each chunk down, which bounds memory."""
    return pl.concat(narrow(_recent(file.load())) for file in published.panel.chunk_files(kept=()))


def _recent(chunk: CleanChunk) -> pl.DataFrame:
    recent = chunk.believed[:, -shown_steps(chunk.layout) :]
    return labelled(chunk).with_columns(actual=recent, size=np.nansum(np.abs(recent), axis=1))


def with_forecasts(published: PublishedRun, series: pl.DataFrame) -> pl.DataFrame:
    """Add the `title`, and a list for each of `BANDS`. They are null for a series that was not forecast."""
    keys = published.panel.key_columns
    rows = published.candidate.rows().join(series.lazy().select(keys), on=keys, how="semi")
    bands = rows.group_by(keys).agg(pl.col(BANDS).sort_by("timestamp")).collect()
    return series.join(bands, on=keys, how="left", maintain_order="left").with_columns(title(published.panel))
