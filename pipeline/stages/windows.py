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
from .cleaning.chunk import CleanChunk, CleanFile
from .cleaning.output import CleanPanel
from .panel.sizing import history_values

GRID = "grid.parquet"
TRAINING_VALUES = 40_000_000  # Past this, global models train on an even sample of the series.


class Windows(Output):
    """The sample of series that models train on, and the rows behind the view `windows`."""

    name = "windows"
    version = 3

    layout: Layout
    series: int
    complete: int
    sample: str  # This fingerprints the sample, which `lags` does not change.

    @property
    def data_version(self) -> str:
        return self.sample

    def training_file(self, kept: tuple[str, ...]) -> CleanFile:
        return CleanFile(CleanChunk, self.folder, 0, self.layout, kept)


def complete_windows(observed: Flags, lags: int, horizon: int) -> Flags:
    """Whether step t of each row has all of X(t - lags + 1) to X(t + horizon)."""
    length, complete = lags + horizon, np.zeros_like(observed)
    counts = np.pad(observed.cumsum(axis=1, dtype=np.int32), [(0, 0), (1, 0)])
    if length <= observed.shape[1]:
        complete[:, lags - 1 : observed.shape[1] - horizon] = counts[:, length:] - counts[:, :-length] == length
    return complete


def build_windows(run: Run, folder: Path, panel: CleanPanel) -> Windows:
    layout, lags = panel.layout, run.project.lags
    most = min(TRAINING_VALUES / history_values(layout, panel.steps), run.project.sampled_series)
    sample = CleanChunk.concatenate([file.load() for file in panel.chunk_files(most=most)])
    sample.save(folder / CleanFile(CleanChunk, folder, 0, layout).name)

    values = sample.history().target
    observed = ~np.isnan(values)
    complete = complete_windows(observed, lags, layout.horizon)
    rows, steps = np.nonzero(observed)
    labels = panel.calendar.labels(panel.first_period + np.arange(panel.steps))
    grid = sample.keys[rows].with_columns(
        timestamp=labels[steps],
        value=pl.Series(values[observed], dtype=pl.Float64),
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
