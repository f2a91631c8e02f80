"""The periods that the project rules out with `exclude`, or in with `cleaning.keep`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ...config.cleaning import Span
from ...core.date_limits import between
from ...core.history import Flags
from ..panel.chunk import Chunk
from ..panel.labels import label, labelled
from ..panel.output import Panel


def ruled_cells(panel: Panel, chunk: Chunk, spans: Sequence[Span]) -> Flags:
    """Mark the steps of each row that lie in any of the spans."""
    cells, periods = np.zeros(chunk.target.shape, bool), panel.first_period + np.arange(chunk.steps)
    for span in spans:
        cells |= ruled_rows(chunk, span)[:, None] & between(panel.calendar, periods, span.start, span.end)
    return cells


def ruled_rows(chunk: Chunk, span: Span) -> Flags:
    conditions = (pl.col(label(name)).is_in(values).fill_null(False) for name, values in span.where.items())
    return labelled(chunk).with_columns(chosen=pl.all_horizontal(True, *conditions))["chosen"].to_numpy()
