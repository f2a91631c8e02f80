"""What happened, as the project's sources have it today."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...evaluation.metrics import naive_error
from ...stages.cleaning.output import CleanPanel
from ...stages.graph import run_stages
from ...stages.panel.labels import labelled
from ...store.run import Run


def read_actuals(today: Run, first: int, last: int) -> pl.DataFrame:
    """Return the `actual` of each series and period from `first` to `last`, with the series' labels and `scale`.

    They come from the cleaned panel, as a backtest's do. So an absent row can be zero, and a period that is
    unfinished, out of stock, excluded or in doubt has none.
    """
    # Data that ended long ago has actuals, though a horizon from today would be too long.
    project = today.project.model_copy(update={"horizon_from": "cutoff"})
    panel = run_stages(replace(today, project=project), CleanPanel)[CleanPanel]
    periods = np.arange(max(first, panel.first_period), min(last, panel.cutoff) + 1)
    times = pl.DataFrame({"period": periods, "timestamp": panel.calendar.labels(periods)})
    parts = []
    for file in panel.chunk_files():
        chunk = file.load()
        series = labelled(chunk).drop("series", strict=False).with_columns(scale=naive_error(chunk.history()))
        rows = series.join(times, how="cross", maintain_order="left_right")
        parts.append(rows.with_columns(actual=chunk.believed[:, periods - panel.first_period].ravel()))
    return pl.concat(parts).fill_nan(None).drop_nulls("actual")
