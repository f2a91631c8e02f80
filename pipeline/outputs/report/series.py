"""The recent history and the forecast of the series that a chart shows."""

from collections.abc import Callable

import numpy as np
import polars as pl

from ...config.project import Project
from ...stages.candidate.fans import shown_steps
from ...stages.candidate.stage import candidate_rows
from ...stages.panel.chunk import Chunk
from ...stages.panel.labels import key_columns, labelled
from ...stages.panel.stage import PANEL, chunk_files
from ...store.run import Run

BANDS = ("p10", "p50", "p90")


def times(run: Run) -> tuple[list[str], list[str]]:
    """The labels of the history that is shown, and of the forecast, on the local clock."""
    panel, cutoff = PANEL.output(run).summary, run.plan.cutoff
    before = np.arange(cutoff - min(shown_steps(panel.layout), panel.steps), cutoff) + 1
    labels = (
        run.plan.calendar.labels(p) for p in (before, cutoff + 1 + np.arange(panel.layout.gap, panel.layout.horizon))
    )
    clock = "%Y-%m-%d" + " %H:%M:%S" * run.plan.calendar.within_days
    past, future = (each.cast(str) if run.plan.calendar.numbered else each.dt.to_string(clock) for each in labels)
    return past.to_list(), future.to_list()


def title(project: Project) -> pl.Expr:
    parts = [pl.lit(f"{name} ") + pl.col("series").struct.field(name) for name in project.ids]
    parts += [pl.col("variable")] * (not parts or len(project.columns("target")) > 1)
    return pl.concat_str(parts, separator=", ").alias("title")


def histories(run: Run, narrow: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Keys, labels, `actual` and its `size`. `narrow` cuts each chunk's rows down, which bounds the memory."""
    return pl.concat(narrow(_recent(file.load())) for file in chunk_files(PANEL.output(run), kept=()))


def _recent(chunk: Chunk) -> pl.DataFrame:
    recent = chunk.target[:, -shown_steps(chunk.layout) :]
    return labelled(chunk).with_columns(actual=recent, size=np.nansum(np.abs(recent), axis=1))


def with_forecasts(run: Run, series: pl.DataFrame) -> pl.DataFrame:
    """Adds the `title`, and a list for each of `BANDS`. They are null for a series that was not forecast."""
    keys = key_columns(run.project)
    rows = candidate_rows(run).join(series.lazy().select(keys), on=keys, how="semi")
    bands = rows.group_by(keys).agg(pl.col(BANDS).sort_by("timestamp")).collect()
    return series.join(bands, on=keys, how="left", maintain_order="left").with_columns(title(run.project))
