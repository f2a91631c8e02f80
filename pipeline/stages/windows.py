"""The windows stage: the tensors that models train on, with each series stored once.

Copying out every window would multiply memory by the window's length. Instead a mask marks where
complete windows lie, and both the `windows` view and the networks gather them when they need them.
"""

from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

from ..core.history import Flags
from ..store.cache import Output, Stage
from ..store.records import add_record, scan_parts
from ..store.run import Run
from .panel.chunk import Chunk, ChunkFile
from .panel.sizing import history_values
from .panel.stage import PANEL, chunk_files

TRAINING_VALUES = 40_000_000  # past this, global models train on an even sample of the series


class Windows(BaseModel):
    series: int
    complete: int


WINDOWS = Stage("windows", 1, Windows)


def complete_windows(observed: Flags, lags: int, horizon: int) -> Flags:
    """Whether step t of each row has all of X(t - lags + 1) to X(t + horizon)."""
    length, complete = lags + horizon, np.zeros_like(observed)
    counts = np.pad(observed.cumsum(axis=1, dtype=np.int32), [(0, 0), (1, 0)])
    if length <= observed.shape[1]:
        complete[:, lags - 1 : observed.shape[1] - horizon] = counts[:, length:] - counts[:, :-length] == length
    return complete


def training_file(run: Run, kept: tuple[str, ...]) -> ChunkFile:
    return ChunkFile(WINDOWS.output(run).folder, 0, PANEL.output(run).summary.layout, kept)


def build_windows(run: Run) -> Output[Windows]:
    panel, lags = PANEL.output(run), run.project.lags
    layout, variables = panel.summary.layout, len(panel.summary.layout.variables)

    def write(folder: Path) -> Windows:
        most = min(TRAINING_VALUES / history_values(layout, panel.summary.steps), run.project.sampled_series)
        sample = Chunk.concatenate([file.load() for file in chunk_files(panel, most=most)])
        sample.save(folder / ChunkFile(folder, 0, layout).name)

        observed = ~np.isnan(sample.target)
        complete = complete_windows(observed, lags, layout.horizon)
        rows, steps = np.nonzero(observed)
        labels = run.plan.calendar.labels(panel.summary.first_period + np.arange(panel.summary.steps))
        grid = sample.keys[rows].with_columns(
            timestamp=labels[steps],
            value=pl.Series(sample.target[observed], dtype=pl.Float64),
            complete=complete[observed],
            lags=lags,
            horizon=layout.horizon,
        )
        grid.write_parquet(folder / "grid.parquet")
        return Windows(series=len(sample.keys) // variables, complete=int(complete.sum()))

    windows = WINDOWS.build(run, (panel.summary.digest, lags, run.project.sampled_series), write)
    add_record(run, "windows", scan_parts(windows.folder, "grid.parquet"))
    return windows
