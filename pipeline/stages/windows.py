"""The windows stage: the tensors that models train on, with each series stored once.

Copying out every window would multiply memory by the window's length. Instead a mask marks where
complete windows lie, and both the `windows` view and the networks gather them when they need them.
"""

from pathlib import Path

import numpy as np
import polars as pl

from ..core.fingerprint import fingerprint
from ..core.history import Flags, Layout
from ..store.cache import Output
from ..store.run import Run
from .panel.chunk import Chunk, ChunkFile
from .panel.output import Panel
from .panel.sizing import history_values

GRID = "grid.parquet"
TRAINING_VALUES = 40_000_000  # past this, global models train on an even sample of the series


class Windows(Output):
    """The sample of series that models train on, and the rows behind the view `windows`."""

    name = "windows"
    version = 2

    layout: Layout
    series: int
    complete: int
    sample: str  # This fingerprints the sample, which `lags` does not change.

    @property
    def data_version(self) -> str:
        return self.sample

    def training_file(self, kept: tuple[str, ...]) -> ChunkFile:
        return ChunkFile(self.folder, 0, self.layout, kept)


def complete_windows(observed: Flags, lags: int, horizon: int) -> Flags:
    """Whether step t of each row has all of X(t - lags + 1) to X(t + horizon)."""
    length, complete = lags + horizon, np.zeros_like(observed)
    counts = np.pad(observed.cumsum(axis=1, dtype=np.int32), [(0, 0), (1, 0)])
    if length <= observed.shape[1]:
        complete[:, lags - 1 : observed.shape[1] - horizon] = counts[:, length:] - counts[:, :-length] == length
    return complete


def build_windows(run: Run, folder: Path, panel: Panel) -> Windows:
    layout, lags = panel.layout, run.project.lags
    most = min(TRAINING_VALUES / history_values(layout, panel.steps), run.project.sampled_series)
    sample = Chunk.concatenate([file.load() for file in panel.chunk_files(most=most)])
    sample.save(folder / ChunkFile(folder, 0, layout).name)

    observed = ~np.isnan(sample.target)
    complete = complete_windows(observed, lags, layout.horizon)
    rows, steps = np.nonzero(observed)
    labels = panel.calendar.labels(panel.first_period + np.arange(panel.steps))
    grid = sample.keys[rows].with_columns(
        timestamp=labels[steps],
        value=pl.Series(sample.target[observed], dtype=pl.Float64),
        complete=complete[observed],
        lags=lags,
        horizon=layout.horizon,
    )
    grid.write_parquet(folder / GRID)
    return Windows(
        layout=layout,
        series=len(sample.keys) // len(layout.variables),
        complete=int(complete.sum()),
        sample=fingerprint(panel.digest, min(most, panel.series)),
    )
